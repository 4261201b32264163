"""What the stress scripts share: their flags, a working folder, and runs of the real binary."""

import argparse
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
# After this many seconds, a run of a small job counts as a hang.
PATIENCE = 60
# Makes a small job spill, and its channels fill.
CRAMPED = {"PARTITA_TINY_BUDGET": "20000"}

Files = dict[str, bytes]


class Failure(Exception):
    """Partita broke a promise."""


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    binary = REPOSITORY / "target/release/partita"
    flags.add_argument("--partita", type=Path, default=binary, help="the binary (default: the release build)")
    flags.add_argument("--temp", type=Path, help="where to work (default: the system's temporary folder)")
    flags.add_argument("--seed", type=int, default=1)
    return flags


@contextmanager
def working_folder(parent: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="partita-stress-", dir=parent) as folder:
        yield Path(folder).resolve()


def repeat(args: argparse.Namespace, trial: Callable[[Path, random.Random], str | None]) -> None:
    """Runs trials with rising seeds until `args.count` have an outcome, and prints the outcomes.
    A trial has none if its run ended before the fault came."""
    outcomes: Counter[str] = Counter()
    for seed in range(args.seed, args.seed + 10 * args.count + 20):
        with working_folder(args.temp) as folder:
            try:
                outcome = trial(folder, random.Random(seed))
            except Exception as error:
                error.add_note(f"to repeat its choices: --seed {seed} --count 1")
                raise
        outcomes.update([outcome] if outcome else [])
        if outcomes.total() == args.count:
            break
    require(outcomes.total() == args.count, "hardly any fault came in time")
    for outcome, count in outcomes.most_common():
        print(f"{count:5} {outcome}")


def files(folder: Path) -> Files | None:
    """Every file below a folder, hidden ones too; None if there is no such folder."""
    if not folder.exists():
        return None
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def require_no_leftovers(folder: Path) -> None:
    leftovers = set(os.listdir(folder)) - {"in.txt", "job.toml", "out"}
    require(not leftovers, f"left behind: {leftovers}")


def records(rng: random.Random, count: int) -> list[str]:
    """Lines of a key, a number and filler."""
    return [f"k{rng.randrange(40)} {rng.randrange(1000)} {rng.randbytes(30).hex()}\n" for _ in range(count)]


class Run:
    """A command of Partita's in a folder, in a process group of its own."""

    def __init__(
        self,
        partita: Path,
        folder: Path,
        flags: Sequence[str],
        env: Mapping[str, str],
        command: Sequence[str] = ("run", "job.toml"),
    ) -> None:
        self.process = subprocess.Popen(
            [partita.resolve(), *command, *flags],
            cwd=folder,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.stderr = ""

    def workers(self) -> list[int]:
        """The other processes of its group."""
        members = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(ProcessLookupError):
                if pid != self.process.pid == os.getpgid(pid):
                    members.append(pid)
        return members

    def signal_after(self, seconds: float, number: signal.Signals, whom: str = "supervisor") -> None:
        time.sleep(seconds)
        # The process has not been waited for, so its id is still its own.
        targets = {"supervisor": [self.process.pid], "group": [-self.process.pid]}.get(whom) or self.workers()
        for target in targets:
            with suppress(ProcessLookupError):
                os.kill(target, number)

    def wait(self) -> int:
        """The status, negative for a signal. Standard error ends only when no worker lives on."""
        try:
            self.stderr = self.process.communicate(timeout=PATIENCE)[1].decode()
        except subprocess.TimeoutExpired:
            who = "the run" if self.process.poll() is None else "a worker"
            os.killpg(self.process.pid, signal.SIGKILL)
            raise Failure(f"{who} was still there after {PATIENCE} s") from None
        return self.process.returncode

    def succeed(self) -> None:
        require(self.wait() == 0, f"a run that should succeed said: {self.stderr}")
