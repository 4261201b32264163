#!/usr/bin/env python3
"""Runs jobs far larger than a budget of 128 MiB, and checks their results and peak resident size.

At full scale the sort needs about 35 GB of free disk. The cases of Parquet need pyarrow.
"""

import gzip
import json
import math
import os
import random
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from harness import parser, require, working_folder

GB = 10**9
MIB = 1 << 20
BUDGET = "128MiB"
MOST_RESIDENT = 176 * MIB
MOST_RESIDENT_FOR_FOLDERS = 200 * MIB
MOST_OPEN_FILES = 64

MAPPER = '[mapper]\nuse = "std.fields"\nwith = { key = [1], value = [2], delimiter = "\\t" }\n'
OUTPUT = '[output]\npath = "out"\n'


class Table:
    """Lines of 100 bytes, one for each pair of a head and a tail. The key is a head and the start
    of a tail, so the lines can be had in order without sorting them."""

    def __init__(self, size: float, rng: random.Random) -> None:
        side = math.isqrt(int(size) // 100)
        self.rng = rng
        self.heads = [b"%05x" % n for n in rng.sample(range(16**5), side)]
        starts = rng.sample(range(16**5), side)
        self.tails = [b"%05x\t%s\n" % (n, rng.randbytes(44).hex().encode()) for n in starts]

    def shuffled(self) -> Iterator[bytes]:
        for tail in self.tails:
            turn = self.rng.randrange(len(self.heads))
            yield tail.join(self.heads[turn:] + self.heads[:turn]) + tail

    def in_order(self) -> Iterator[bytes]:
        tails = sorted(self.tails)
        return (head + head.join(tails) for head in sorted(self.heads))

    def as_values(self, before: bytes, afters: Iterable[bytes] = (b"",)) -> Iterator[bytes]:
        """Every pair as one field after `before`, once for each of `afters`."""
        values = [tail[:-1].replace(b"\t", b"-") for tail in self.tails]
        ends = [value + after + b"\n" for value in values for after in afters]
        return (before + head + (before + head).join(ends) for head in self.heads)


@dataclass
class Case:
    """One job, in a folder of its own."""

    partita: Path
    folder: Path
    scale: float
    rng: random.Random
    most_resident: int = MOST_RESIDENT
    budget: str = BUDGET
    peak: int = 0
    seconds: float = 0

    def write(self, name: str, pieces: Iterable[bytes]) -> None:
        with (self.folder / name).open("wb") as file:
            file.writelines(pieces)

    def run(self, job: str, *flags: str, status: int = 0) -> str:
        (self.folder / "job.toml").write_text(job + MAPPER + OUTPUT)
        return self.measure("run", "job.toml", *flags, status=status)

    def measure(self, *arguments: str, status: int = 0) -> str:
        """Gives standard error. The peak is the worker's plus the supervisor's."""
        command = [str(self.partita.resolve()), *arguments, "--memory", self.budget]
        started, supervisor = time.monotonic(), 0
        with (self.folder / "stderr").open("w+") as stderr:
            process = subprocess.Popen(command, cwd=self.folder, stderr=stderr)
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                high = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                supervisor = int(high[1]) if high else supervisor
                time.sleep(0.01)
            stderr.seek(0)
            said = stderr.read()
        self.seconds = time.monotonic() - started
        # The kernel gives the greater of the two processes' peaks, in KiB.
        self.peak = (ended[2].ru_maxrss + supervisor) * 1024
        process.returncode = os.waitstatus_to_exitcode(ended[1])
        require(process.returncode == status, f"status {process.returncode}: {said}")
        return said

    def expect(self, part_count: int, pieces: Iterable[bytes]) -> None:
        """The part files, concatenated, must be these bytes."""
        parts = sorted((self.folder / "out").glob("part-*"))
        require(len(parts) == part_count, f"{len(parts)} part files")
        with subprocess.Popen(["cat", *parts], stdout=subprocess.PIPE) as cat:
            assert cat.stdout
            require(all(cat.stdout.read(len(piece)) == piece for piece in pieces), "the result is wrong")
            require(not cat.stdout.read(1), "the result is too long")


def sort(case: Case, size: int, reducers: int, flags: Iterable[str] = ()) -> None:
    table = Table(size * case.scale, case.rng)
    case.write("in.txt", table.shuffled())
    case.run(
        f'reducers = {reducers}\n[input]\npaths = ["in.txt"]\n[partitioner]\nuse = "std.range"\n', *flags
    )
    case.expect(reducers, table.in_order())


def one_key(case: Case) -> None:
    table = Table(GB * case.scale, case.rng)
    case.write("in.txt", table.as_values(b"key\t"))
    case.run('[input]\npaths = ["in.txt"]\n')
    case.expect(1, table.as_values(b"key\t"))


def join(case: Case, large_side: str) -> None:
    table = Table(GB * case.scale, case.rng)
    case.write("large.txt", table.as_values(b"key\t"))
    case.write("small.txt", [b"key\tx\nkey\ty\n"])
    left, right = ("large", "small") if large_side == "left" else ("small", "large")
    inputs = f'[[input]]\npaths = ["{left}.txt"]\n[[input]]\npaths = ["{right}.txt"]\n'
    case.run(inputs + '[reducer]\nuse = "std.join"\n')
    if large_side == "left":
        case.expect(1, table.as_values(b"key\t", [b"\tx", b"\ty"]))
    else:
        case.expect(1, (piece for start in (b"key\tx\t", b"key\ty\t") for piece in table.as_values(start)))


def long_line(case: Case, name: str) -> None:
    piece = gzip.compress(b"x" * MIB) if name.endswith(".gz") else b"x" * MIB
    # However small the scale, the line must pass the default limit of 64 MiB.
    case.write(name, [piece] * max(200, int(2 * GB * case.scale) // MIB))
    said = case.run(f'[input]\npaths = ["{name}"]\n', status=1)
    require("max_record_size" in said and name in said, f"it said: {said}")
    require(set(os.listdir(case.folder)) == {name, "job.toml", "stderr"}, "it left files behind")


def unnest(case: Case) -> None:
    # Every element has its row's long text to compute from.
    case.write("in.jsonl", [b'{"text":"%s","list":%r}\n' % (b"x" * MIB, list(range(600)))])
    mapper = """columns = ["unnest(list) AS e", "length(text || 'y') AS n"], key = [], value = ["n"]"""
    (case.folder / "job.toml").write_text(f"reducer = 'std.sum'\nmapper.with = {{ {mapper} }}\n")
    case.measure("run", "job.toml", "--input", "in.jsonl", "-o", "out")
    case.expect(1, [b'{"n":%d}\n' % (600 * (MIB + 1))])


def folders(case: Case, source: str, result: str) -> None:
    # However small the scale, there must be more folders than open files.
    count = max(2 * MOST_OPEN_FILES, int(20_000 * case.scale))
    table = ["--shops", str(count), "--seed", str(case.rng.getrandbits(32))]
    shops = [sys.executable, str(Path(__file__).resolve().with_name("shops.py")), *table]
    subprocess.run([*shops, "write", source], cwd=case.folder, check=True)
    case.most_resident = MOST_RESIDENT_FOR_FOLDERS
    case.measure("split", f"in.{source}", "--by", "shop", "--format", result, "-o", "out")
    subprocess.run([*shops, "check", result], cwd=case.folder, check=True)


def copy(case: Case, shape: str, flags: Iterable[str] = ()) -> None:
    shapes = [sys.executable, str(Path(__file__).resolve().with_name("shapes.py"))]
    subprocess.run([*shapes, "write", shape, str(case.scale)], cwd=case.folder, check=True)
    case.most_resident = MOST_RESIDENT_FOR_FOLDERS
    said = case.measure("split", "in.parquet", *flags, "-o", "out")
    require("spills    none" in said, f"it has spilled: {said}")
    subprocess.run([*shapes, "check", shape, str(case.scale)], cwd=case.folder, check=True)


def clustered(case: Case) -> None:
    shapes = [sys.executable, str(Path(__file__).resolve().with_name("shapes.py"))]
    subprocess.run([*shapes, "write", "points", str(case.scale)], cwd=case.folder, check=True)
    case.most_resident = MOST_RESIDENT_FOR_FOLDERS
    case.measure("split", "in.parquet", "--cluster-by", "x,y", "--max-size", "32MiB", "-o", "out")
    subprocess.run([*shapes, "check", "points", str(case.scale)], cwd=case.folder, check=True)


def sparse(case: Case) -> None:
    count = max(20_000, int(400_000 * case.scale))
    members = [case.rng.sample(range(5000), 5) for _ in range(count)]
    records = (",".join(f'"member_{each}":{row}' for each in own) for row, own in enumerate(members))
    case.write("in.jsonl", (f"{{{record}}}\n".encode() for record in records))
    case.most_resident = MOST_RESIDENT_FOR_FOLDERS
    case.measure("split", "in.jsonl", "--format", "parquet", "-o", "out")
    sizes = [(case.folder / name).stat().st_size for name in ("out/part-r-00000.parquet", "in.jsonl")]
    require(sizes[0] < sizes[1], f"the result has {sizes[0]} bytes, and the input {sizes[1]}")
    column = [
        "--set",
        "mapper.with.value=['member_7']",
        "--where",
        "member_7 >= 0",
        "--format",
        "csv",
        "-o",
        "-",
    ]
    found = subprocess.check_output([case.partita.resolve(), "-q", "split", "out", *column], cwd=case.folder)
    expected = [b"%d" % row for row, own in enumerate(members) if 7 in own]
    require(found.split()[1:] == expected, "the result is wrong")


def json_array(case: Case) -> None:
    def record(number: int) -> bytes:
        return b'{"id":%d,"text":"%s"}' % (number, b"],{" * 30)

    def pieces(mark: bytes, start: int) -> Iterator[bytes]:
        starts = range(start, count, 10_000)
        return (b"".join(mark + record(n) for n in range(own, min(own + 10_000, count))) for own in starts)

    count = int(2 * GB * case.scale) // len(record(10**7))
    case.write("in.json", chain([b"[", record(0)], pieces(b",", 1), [b"]"]))
    case.measure("split", "in.json", "-o", "out")
    case.expect(1, chain([record(0)], pieces(b"\n", 1), [b"\n"]))


def in_place(case: Case, table_format: str) -> None:
    """Writes a table, upserts a third as many rows, deletes and clusters. Its peak is the greatest of the four."""
    count, peaks = int(60_000_000 * case.scale) // 6 * 6, []
    case.budget, case.most_resident = "256MiB", 320 * MIB
    shapes = [sys.executable, str(Path(__file__).resolve().with_name("shapes.py"))]

    def step(*arguments: str) -> dict[str, int]:
        case.measure(*arguments, "--report", "report.json")
        peaks.append(case.peak)
        print(f"  {arguments[0]:18} {case.peak / MIB:6.1f} MiB {case.seconds:7.1f} s", flush=True)
        return json.loads((case.folder / "report.json").read_text())

    subprocess.run([*shapes, "keyed", "0", str(count), "1"], cwd=case.folder, check=True)
    step("split", "in.parquet", "--by", "year", "--format", table_format, "-o", "out")
    subprocess.run([*shapes, "keyed", str(count // 2), str(count // 2 * 3), "3"], cwd=case.folder, check=True)
    upsert = step("split", "in.parquet", "--upsert", "id", "-o", "out")
    require([upsert["rows_inserted"], upsert["rows_updated"]] == [count // 6] * 2, f"the upsert: {upsert}")
    deleted = step("delete", "out", "--where", "id < 600")["rows_deleted"]
    left = step("compact", "out", "--cluster-by", "x,y", "--max-size", "128MiB")["records_out"]
    require([deleted, left] == [600, count // 6 * 7 - 600], f"it has deleted {deleted}, and left {left}")
    case.peak = max(peaks)


CASES: dict[str, Callable[[Case], None]] = {
    "sort": partial(sort, size=10 * GB, reducers=8),
    "one-key": one_key,
    "join-left": partial(join, large_side="left"),
    "join-right": partial(join, large_side="right"),
    "many-reducers": partial(sort, size=GB, reducers=5000),
    "many-threads": partial(sort, size=GB, reducers=8, flags=["--threads", "32"]),
    "long-line": partial(long_line, name="in.txt"),
    "long-line-gzip": partial(long_line, name="in.txt.gz"),
    "unnest": unnest,
    "folders-csv": partial(folders, source="csv", result="csv"),
    "folders-parquet": partial(folders, source="csv", result="parquet"),
    "folders-from-parquet": partial(folders, source="parquet", result="parquet"),
    **{shape: partial(copy, shape=shape) for shape in ("wide", "long-values", "equal-rows")},
    "uneven-folders": partial(copy, shape="uneven-folders", flags=["--by", "k", "--max-rows", "100"]),
    "clustered": clustered,
    "sparse": sparse,
    "json-array": json_array,
    **{f"change-{name}": partial(in_place, table_format=name) for name in ("parquet", "delta")},
}


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--scale", type=float, default=1, help="multiplies the size of every input")
    flags.add_argument("--case", action="append", choices=CASES, help="run only this one (repeatable)")
    args = flags.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (MOST_OPEN_FILES, MOST_OPEN_FILES))
    too_large = []
    for name in args.case or CASES:
        with working_folder(args.temp) as folder:
            case = Case(args.partita, folder, args.scale, random.Random(args.seed))
            CASES[name](case)
        print(f"{name:20} {case.peak / MIB:6.1f} MiB {case.seconds:7.1f} s", flush=True)
        if case.peak > case.most_resident:
            too_large.append(f"{name} is over {case.most_resident // MIB} MiB")
    if too_large:
        sys.exit("; ".join(too_large))


if __name__ == "__main__":
    main()
