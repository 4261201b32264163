#!/usr/bin/env python3
"""Holds Partita's files to DuckDB, pyarrow, Spark and Polars: each reads what the other writes."""

import argparse
import subprocess
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

import adoption
import appends
import arrow_ipc
import delta
import footers
import hive
import inference
import layouts
import parquet_in
import parquet_out
import row_groups
import text_formats

TOPICS = [
    text_formats,
    parquet_out,
    parquet_in,
    arrow_ipc,
    footers,
    inference,
    row_groups,
    hive,
    appends,
    layouts,
    adoption,
    delta,
]


@dataclass
class Case:
    """What a check is given: the program, and an empty folder."""

    program: Path
    folder: Path

    def partita(self, *arguments):
        command = [str(part) for part in (self.program, "-q", *arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60, check=False)
        assert done.returncode == 0, f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr}"
        return done.stdout

    def split(self, source, *flags, to="out"):
        self.partita("split", source, *flags, "-o", self.folder / to)
        return self.folder / to


def passes(name, check, case):
    started = time.monotonic()
    try:
        check(case)
    except Exception:  # noqa: BLE001 - A peer may raise anything, and the other checks should still run.
        print(f"FAILED {name}\n{traceback.format_exc()}", flush=True)
        return False
    print(f"ok     {name} ({time.monotonic() - started:.1f} s)", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("partita", type=Path)
    parser.add_argument("--only", default="", metavar="TEXT", help="run the checks whose names contain this")
    parser.add_argument("--keep", action="store_true", help="keep the files, and print where they are")
    options = parser.parse_args()
    checks = {f"{topic.__name__}: {name}": check for topic in TOPICS for name, check in topic.checks()}
    chosen = {name: check for name, check in checks.items() if options.only in name}
    if not chosen:
        parser.error(f"no check's name contains `{options.only}`")
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(tempfile.mkdtemp() if options.keep else scratch)
        for number, (name, check) in enumerate(chosen.items()):
            case = Case(options.partita.resolve(), root / str(number))
            case.folder.mkdir()
            failed += not passes(name, check, case)
            if options.keep:
                print(f"       {case.folder}")
    print(f"{len(chosen) - failed} of {len(chosen)} checks passed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
