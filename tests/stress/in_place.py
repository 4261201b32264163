"""Kills upserts, deletions and compactions, or fills their disk, and checks that the old or the new table is left."""

import errno
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import CRAMPED, Run, require, require_no_leftovers

SEND = ["split", "in.txt", "--input-format", "csv", "-o", "out"]
COMMANDS = {
    "append": [*SEND, "--append", "--batch", "latest"],
    "upsert": [*SEND, "--upsert", "id"],
    "delete": ["delete", "out", "--where", "amount < 300"],
    "compact": ["compact", "out", "--order-by", "amount"],
}


def write_input(folder: Path, rng: random.Random) -> None:
    lines = (f"{rng.randrange(8)},{rng.randrange(900)},{rng.randrange(1000)}\n" for _ in range(600))
    (folder / "in.txt").write_text("day,id,amount\n" + "".join(lines))


def rows(partita: Path, folder: Path) -> list[bytes]:
    command: list[str | Path] = [partita.resolve(), "-q", "split", "out", "--format", "csv", "-o", "-"]
    return sorted(subprocess.check_output(command, cwd=folder).splitlines())


def trial(partita: Path, folder: Path, rng: random.Random, shim: Path | None = None) -> str | None:
    """With a `shim`, one call finds the disk full. Else the run is killed."""
    kind, table_format = rng.choice(list(COMMANDS)), rng.choice(["parquet", "csv", "delta", "delta"])
    for flags in (["--by", "day", "--format", table_format], ["--append", "--batch", "latest"]):
        write_input(folder, rng)
        Run(partita, folder, flags, {}, SEND).succeed()
    write_input(folder, rng)
    old, command, env = rows(partita, folder), COMMANDS[kind], dict(CRAMPED)
    shutil.copytree(folder / "out", folder / "saved")
    if shim:
        shim.with_name("calls").write_text("")
        env |= {"LD_PRELOAD": str(shim), "SHIM_LOG": str(shim.with_name("calls"))}
        env |= {"SHIM_ROOT": str(folder), "SHIM_CALLS": "write,sync,rename,mkdir,link"}
    started = time.monotonic()
    Run(partita, folder, [], env, command).succeed()
    seconds, new = time.monotonic() - started, rows(partita, folder)
    shutil.rmtree(folder / "out")
    (folder / "saved").rename(folder / "out")

    if shim:
        calls = len(shim.with_name("calls").read_text().splitlines())
        env |= {"SHIM_AT": str(round(rng.triangular(1, calls, calls))), "SHIM_DO": str(errno.ENOSPC)}
    run = Run(partita, folder, [], env, command)
    if not shim:
        moment = rng.triangular(0, 1.1, 0.9) * seconds
        run.signal_after(moment, signal.SIGKILL, rng.choice(["supervisor", "group", "worker"]))
    status, found = run.wait(), rows(partita, folder)
    allowed = [new] if status == 0 else [old] if shim else [old, new]
    require(found in allowed, f"{kind} of {table_format} ended with {status} and other rows: {run.stderr}")
    Run(partita, folder, [], {}, command).succeed()
    require(rows(partita, folder) == new, f"{kind} of {table_format}, tried again, gave other rows")
    require_no_leftovers(folder)
    return None if status == 0 else f"{kind} of {table_format} was stopped"
