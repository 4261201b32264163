#!/usr/bin/env python3
"""Makes runs with tiny channels fail at random points, and checks that each stops cleanly."""

import errno
import os
import random
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import in_place
from harness import (
    CRAMPED,
    REPOSITORY,
    Run,
    files,
    parser,
    records,
    repeat,
    require,
    require_no_leftovers,
    working_folder,
)

JOB = """
reducers = {reducers}
[input]
paths = ["in.txt"]
split_size = {split_size}
[mapper]
use = "std.fields"
with = {{ key = [1], value = [2] }}
[partitioner]
use = "std.prefix"
with = {{ prefixes = ["k1", "k", "illegal"] }}
[reducer]
use = "{reducer}"
[output]
path = "out"
{output}
"""
OUTPUTS = ["", "compress = 'zstd'", "by_key = true"]
# For each role, a record that makes it fail, and what the error must say.
POISONS = {
    "mapper": ("k1\n", "line"),
    "partitioner": ("illegal 1\n", "Illegal partition"),
    "reducer": ("k{key} poison\n", "poison"),
}
KINDS = [*POISONS, "read or write", "read or write", "damaged spill", "interrupt"]


@dataclass
class Trial:
    """One job, first run to its end and then made to fail."""

    partita: Path
    shim: Path
    folder: Path
    rng: random.Random

    def check(self, kind: str) -> str | None:
        rng = self.rng
        lines = records(rng, rng.randint(2000, 6000))
        reducer = "std.sum" if kind == "reducer" else rng.choice(["std.identity", "std.last", "std.sum"])
        reducers = 2 if kind in ("partitioner", "reducer", "damaged spill") else rng.choice([0, 1, 2, 9])
        split_size = rng.choice([2000, 30_000, 1 << 20])
        job = JOB.format(
            reducers=reducers, split_size=split_size, reducer=reducer, output=rng.choice(OUTPUTS)
        )
        if reducers == 0:
            job = job[: job.index("[partitioner]")] + job[job.index("[output]") :]
        (self.folder / "job.toml").write_text(job)
        (self.folder / "in.txt").write_text("".join(lines))
        flags = ["--overwrite", "--threads", str(rng.randint(1, 8))]
        if kind == "damaged spill" or rng.random() < 0.5:
            flags.append("--no-combine")

        log = self.shim.with_name("calls")
        log.write_text("")
        env = {**CRAMPED, "LD_PRELOAD": str(self.shim), "SHIM_LOG": str(log)}
        if kind == "damaged spill":
            env |= {"SHIM_ROOT": str(self.folder), "SHIM_CALLS": "write", "SHIM_PATH": "(deleted)"}
        else:
            env |= {"SHIM_ROOT": str(self.folder), "SHIM_CALLS": "read,write,sync"}
        started = time.monotonic()
        Run(self.partita, self.folder, flags, env).succeed()
        duration = time.monotonic() - started
        new = files(self.folder / "out")
        (self.folder / "out/_rejected").write_text("only the old result has this file")
        old = files(self.folder / "out")

        statuses, words = [1], ""
        if kind in POISONS:
            poison, words = POISONS[kind]
            lines.insert(rng.randrange(len(lines)), poison.format(key=rng.randrange(40)))
            (self.folder / "in.txt").write_text("".join(lines))
        elif kind == "interrupt":
            statuses = [-signal.SIGTERM]
        else:
            calls = len(log.read_text().splitlines())
            require(calls > 0, "the job did not spill")
            cause = rng.choice([errno.EIO, errno.ENOSPC])
            action, words = (
                ("flip", "damaged") if kind == "damaged spill" else (str(cause), os.strerror(cause))
            )
            env |= {"SHIM_AT": str(rng.randint(1, calls)), "SHIM_DO": action}

        run = Run(self.partita, self.folder, flags, env)
        if kind == "interrupt":
            run.signal_after(rng.uniform(0, duration), signal.SIGTERM)
        status = run.wait()
        require_no_leftovers(self.folder)
        found = files(self.folder / "out")
        fault = next((call for call in log.read_text().splitlines() if call.startswith("!")), "")
        # How many calls a run makes depends on timing, and the lock file's text is only a hint.
        was_harmless = kind not in POISONS and (not fault or fault.endswith("/lock"))
        if was_harmless and found == new and (status == 0 or kind == "interrupt"):
            return None
        if fault.endswith("job.toml"):
            statuses = [2]
        require(status in statuses and words in run.stderr, f"{kind} {fault}: status {status}: {run.stderr}")
        require(found == old, f"{kind} {fault}: the old result was changed")
        return f"stopped cleanly: {kind}"


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--count", type=int, default=1000, help="how many runs to make fail")
    args = flags.parse_args()
    with working_folder(args.temp) as tools:
        shim = tools / "shim.so"
        source = REPOSITORY / "tests/e2e/output/shim.c"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, source, "-ldl"], check=True)
        repeat(args, lambda folder, rng: Trial(args.partita, shim, folder, rng).check(rng.choice(KINDS)))
        repeat(args, lambda folder, rng: in_place.trial(args.partita, folder, rng, shim))


if __name__ == "__main__":
    main()
