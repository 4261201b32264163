"""Writes tables of awkward shapes, and checks their copies: shapes.py write|check SHAPE SCALE.

`shapes.py keyed START END STEP` writes a table with those ids. Each shape gives its table, and the rows of a row group.
"""

import random
import sys
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

MIB = 1 << 20
FOLDERS = ds.HivePartitioning.discover(infer_dictionary=False)


def wide(scale):
    rng, rows = np.random.default_rng(1), max(10_000, int(100_000 * scale))
    return pa.table({f"c{column}": rng.random(rows, dtype=np.float32) for column in range(1000)}), 2000


def long_values(scale):
    rng = random.Random(1)
    values = [rng.randbytes(MIB // 2).hex() for _ in range(max(200, int(600 * scale)))]
    return pa.table({"id": range(len(values)), "text": values}), 10


def equal_rows(scale):
    rows = max(10_000_000, int(100_000_000 * scale))
    return pa.table({"key": np.full(rows, 7), "value": np.full(rows, 1.5)}), None


def uneven_folders(_scale):
    """One folder of long rows takes turns with many of short ones."""
    keys = [key for other in range(1, 61) for key in [0] * 100 + [other] * 100]
    return pa.table(
        {"text": ["x" * (1 if key else 80_000) for key in keys], "k": pa.array(keys, pa.int32())}
    ), 50


def points(scale):
    rng, rows = np.random.default_rng(1), max(4_000_000, int(40_000_000 * scale))
    return pa.table({"k": np.arange(rows), "x": rng.lognormal(size=rows), "y": rng.random(rows)}), 100_000


SHAPES = {
    "points": points,
    "wide": wide,
    "long-values": long_values,
    "equal-rows": equal_rows,
    "uneven-folders": uneven_folders,
}


def write_keyed(start, end, step):
    """Rows of about 35 bytes in Parquet, with these ids, in seven years."""
    rng = np.random.default_rng(start)
    with ExitStack() as stack:
        writer = None
        for first in range(start, end, 500_000 * step):
            ids = np.arange(first, min(first + 500_000 * step, end), step)
            doubles = {name: rng.random(len(ids)) for name in "wxyz"}
            table = pa.table({"id": ids, "year": rng.integers(1992, 1999, len(ids)), **doubles})
            writer = writer or stack.enter_context(pq.ParquetWriter("in.parquet", table.schema))
            writer.write_table(table, row_group_size=100_000)


def main():
    if sys.argv[1] == "keyed":
        write_keyed(*map(int, sys.argv[2:]))
        return
    action, shape, scale = sys.argv[1:]
    if action == "write":
        table, row_group = SHAPES[shape](float(scale))
        pq.write_table(table, "in.parquet", row_group_size=row_group)
        return
    found, expected = (pq.read_table(path, partitioning=FOLDERS) for path in ("out", "in.parquet"))
    if shape in ("uneven-folders", "points"):
        found, expected = (table.sort_by("k") for table in (found, expected))
    if not found.equals(expected):
        sys.exit("the result is wrong")


if __name__ == "__main__":
    main()
