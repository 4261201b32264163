#!/usr/bin/env python3
"""Kills runs at random moments, and checks that the old or the new result is whole.

It needs pyarrow.
"""

import random
import shutil
import signal
import time
from functools import partial
from pathlib import Path

import changes
import in_place
from harness import CRAMPED, Run, files, parser, records, repeat, require, require_no_leftovers

JOB = """
reducers = {reducers}
[input]
paths = ["in.txt"]
split_size = "16KiB"
[mapper]
use = "std.fields"
with = {{ key = [1] }}
[output]
path = "out"
{output}
"""
OUTPUTS = ["", "sync = false", "compress = 'gzip'", "by_key = true"]


def trial(partita: Path, folder: Path, rng: random.Random) -> str | None:
    """Kills one run, and tells which result it left."""
    out = folder / "out"
    (folder / "job.toml").write_text(JOB.format(reducers=rng.choice([0, 1, 5]), output=rng.choice(OUTPUTS)))
    flags = ["--threads", str(rng.randint(1, 4))]

    (folder / "in.txt").write_text("".join(records(rng, 2000)))
    started = time.monotonic()
    Run(partita, folder, flags, CRAMPED).succeed()
    duration = time.monotonic() - started
    if rng.random() < 0.5:
        flags.append("--overwrite")
    else:
        shutil.rmtree(out)
    old = files(out)

    (folder / "in.txt").write_text("".join(records(rng, 2000)))
    run = Run(partita, folder, flags, CRAMPED)
    run.signal_after(rng.uniform(0, duration), signal.SIGKILL, rng.choice(["supervisor", "group", "worker"]))
    status = run.wait()
    found = files(out)

    Run(partita, folder, ["--overwrite"], {}).succeed()
    require_no_leftovers(folder)
    new = files(out)
    require(found in (old, new), f"a partial result: {sorted(found or ())}")
    allowed = [-signal.SIGKILL, 0 if found == new else 1]
    require(status in allowed, f"status {status} with the {'new' if found == new else 'old'} result")
    if status == 0:
        return None
    return "killed, leaving " + ("the new result" if found == new else "the old result" if old else "none")


TRIALS = {"write": trial, "change": changes.trial, "in-place": in_place.trial}


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--count", type=int, default=200, help="how many runs to kill in each case")
    flags.add_argument("--case", action="append", choices=TRIALS, help="run only this one (repeatable)")
    args = flags.parse_args()
    for name in args.case or TRIALS:
        repeat(args, partial(TRIALS[name], args.partita))


if __name__ == "__main__":
    main()
