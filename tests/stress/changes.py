"""Kills runs that change an earlier dataset, and then tries them again."""

import csv
import json
import random
import shutil
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet
from harness import CRAMPED, Files, Run, files, require, require_no_leftovers

JOB = """
reducers = {reducers}
[input]
paths = ["in.txt"]
format = "csv"
split_size = "16KiB"
[output]
path = "out"
format = "{format}"
partition_by = ["day"]
{output}
"""
OUTPUTS = ["", "sync = false", "max_rows = 25"]
FLAGS = {
    "append": ["--append"],
    "batch": ["--append", "--batch", "latest"],
    "replace": ["--replace-partitions"],
    "rewrite": ["--append"],
}

# A row's day and its id, which no other row has.
Row = tuple[int, str]


def write_input(folder: Path, rng: random.Random, days: range, wider: bool = False) -> list[Row]:
    """Wider rows have a fraction where the others have an integer, and one more column."""
    rows = [(rng.choice(days), "r" + rng.randbytes(20).hex()) for _ in range(600)]
    header, end = ("day,id,amount,tax\n", ".5,1\n") if wider else ("day,id,amount\n", "\n")
    lines = (f"{day},{name},{rng.randrange(1000)}{end}" for day, name in rows)
    (folder / "in.txt").write_text(header + "".join(lines))
    return rows


def read_rows(out: Path) -> list[Row]:
    rows = []
    for path in out.glob("day=*/*"):
        if path.suffix == ".parquet":
            records = pyarrow.parquet.ParquetFile(path).read(use_threads=False).to_pylist()
        elif path.suffix == ".csv":
            records = list(csv.DictReader(path.read_text().splitlines()))
        else:
            records = [json.loads(line) for line in path.read_text().splitlines()]
        rows += [(int(path.parent.name.removeprefix("day=")), record["id"]) for record in records]
    return sorted(rows)


@dataclass
class Change:
    """A change that is ready to run, with the results before it and after it."""

    old: Files
    new: Files
    seconds: float


def rehearse(partita: Path, folder: Path, rng: random.Random, kind: str, flags: list[str]) -> Change:
    """Makes an old result of two batches, changes it undisturbed, and puts it back."""
    out, saved = folder / "out", folder / "saved"
    formats = ["parquet", "csv"] if kind == "rewrite" else ["parquet", "csv", "jsonl"]
    job = JOB.format(reducers=rng.choice([1, 3]), format=rng.choice(formats), output=rng.choice(OUTPUTS))
    (folder / "job.toml").write_text(job)
    first = write_input(folder, rng, range(12))
    Run(partita, folder, [], {}).succeed()
    latest = write_input(folder, rng, range(6, 18))
    Run(partita, folder, FLAGS["batch"], {}).succeed()
    old = files(out) or {}
    shutil.copytree(out, saved)

    added = write_input(folder, rng, range(10, 22), wider=kind == "rewrite")
    started = time.monotonic()
    Run(partita, folder, flags, CRAMPED).succeed()
    seconds = time.monotonic() - started
    new = files(out) or {}

    kept = first if kind == "batch" else first + latest
    if kind == "replace":
        days = {day for day, _ in added}
        kept = [(day, name) for day, name in kept if day not in days]
    require(read_rows(out) == sorted(kept + added), "an undisturbed run left the wrong rows")
    if kind == "rewrite":
        stale = [name for name in old if name.startswith("day=") and new.get(name) == old[name]]
        require(not stale, f"these lack the new column: {stale}")
    shutil.rmtree(out)
    saved.rename(out)
    return Change(old, new, seconds)


def trial(partita: Path, folder: Path, rng: random.Random) -> str | None:
    """Kills one change, and tells which result it left."""
    kind = rng.choice(list(FLAGS))
    flags = [*FLAGS[kind], "--threads", str(rng.randint(1, 4))]
    change = rehearse(partita, folder, rng, kind, flags)

    run = Run(partita, folder, flags, CRAMPED)
    # The commit comes last and is brief, so late moments are the likelier.
    moment = rng.triangular(0, 1.1, 0.9) * change.seconds
    run.signal_after(moment, signal.SIGKILL, rng.choice(["supervisor", "group", "worker"]))
    status = run.wait()
    found = files(folder / "out")
    require(found in (change.old, change.new), f"{kind} left a partial result: {sorted(found or ())}")
    left = "new" if found == change.new else "old"
    allowed = [-signal.SIGKILL, 0 if left == "new" else 1]
    require(status in allowed, f"{kind}: status {status} with the {left} result")

    retry = Run(partita, folder, flags, {})
    if left == "new" and FLAGS[kind] == ["--append"]:
        require(retry.wait() == 1 and "same rows" in retry.stderr, f"a second {kind} said: {retry.stderr}")
    else:
        retry.succeed()
    require(files(folder / "out") == change.new, f"{kind}, retried on the {left} result, gave other files")
    require_no_leftovers(folder)
    return None if status == 0 else f"{kind} killed, leaving the {left} result"
