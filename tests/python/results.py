"""Reads what a run has left."""

import time
from pathlib import Path

import pyarrow.parquet as pq


def files(folder):
    paths = (path for path in sorted(Path(folder).rglob("[!_.]*")) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def table(folder):
    return pq.read_table(folder).sort_by("id")


def ids_by_partition(folder):
    paths = sorted(Path(folder).glob("part-*.parquet"))
    return {int(path.name[7:12]): sorted(pq.read_table(path)["id"].to_pylist()) for path in paths}


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
