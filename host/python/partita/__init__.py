"""Lays out tables in folders and files, with full control over which row lands where.

Each function runs the `partita` command of its name. A keyword is that command's flag, with `_` for `-`.
Each gives the run's report, and raises `Error` if the run fails.

    partita.split(frame, "out", by=["year"], format="parquet")
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ._command import Error, Report, execute
from ._flags import CompactFlags, DeleteFlags, Frame, Path, RunFlags, SplitFlags, VacuumFlags
from .plugin import Reject, function, mapper, partitioner

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Error",
    "Reject",
    "Report",
    "compact",
    "delete",
    "function",
    "mapper",
    "partitioner",
    "run",
    "split",
    "vacuum",
]


def split(input: Path | Iterable[Path] | Frame, output: Path, **flags: Unpack[SplitFlags]) -> Report:
    """Divides a table into folders and files. It is a path, paths, or anything with `__arrow_c_stream__`."""
    return execute("split", None, {"input": input, "output": output, **flags})


def run(job: Path, **flags: Unpack[RunFlags]) -> Report:
    """Runs a job file."""
    return execute("run", job, flags)


def delete(table: Path, where: str, **flags: Unpack[DeleteFlags]) -> Report:
    """Removes the rows for which a condition in SQL is true, in place."""
    return execute("delete", table, {"where": where, **flags})


def compact(table: Path, **flags: Unpack[CompactFlags]) -> Report:
    """Merges a table's small files, in place."""
    return execute("compact", table, flags)


def vacuum(table: Path, **flags: Unpack[VacuumFlags]) -> Report:
    """Removes the files that only old versions of a Delta table have."""
    return execute("vacuum", table, flags)
