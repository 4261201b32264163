"""Readers take the first file's schema, so an append that widens a type must leave all files alike."""

from datetime import datetime
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from compare import parquet_files, same, same_rows
from peers import READERS
from samples import NESTED, random_table

FIRST = """id,city,rain,count,code,at,late
0,Oslo,0,1,12,2020-01-02,
1,Rome,3,,34,,
"""
SECOND = """id,city,rain,count,code,at,late,added
2,Rome,0.06,12345678901234567890,007,2020-01-03 04:05:06,5,x
3,Turin,,-2,,2020-01-04 00:00:00,,
"""
BOTH = pa.table(
    {
        "id": range(4),
        "city": ["Oslo", "Rome", "Rome", "Turin"],
        "rain": [0.0, 3.0, 0.06, None],
        "count": [Decimal(1), None, Decimal(12345678901234567890), Decimal(-2)],
        "code": ["12", "34", "007", None],
        "at": [datetime(2020, 1, 2), None, datetime(2020, 1, 3, 4, 5, 6), datetime(2020, 1, 4)],
        "late": [None, None, 5, None],
        "added": [None, None, "x", None],
    }
)


def all_read(result, table):
    first, *others = parquet_files(result)
    for file in others:
        same(f"the schema of {file}", pq.read_schema(file), pq.read_schema(first))
    for reader, read in READERS.items():
        same_rows(reader, read(result), table)


def from_text(layout, mode, ids, case):
    for text, flags in [(FIRST, []), (SECOND, [mode, "--type", "code=string"])]:
        (case.folder / "in.csv").write_text(text)
        result = case.split(case.folder / "in.csv", "--format", "parquet", *layout, *flags)
    all_read(result, BOTH.take(ids))


def from_parquet(case):
    """The nested columns do not change, but must survive the rewriting of their files."""
    narrow = {"n": pa.int16(), "real": pa.float32(), "price": pa.decimal128(5, 1), "at": pa.timestamp("ms")}
    wide = {"n": pa.int64(), "real": pa.float64(), "price": pa.decimal128(22, 3), "at": pa.timestamp("us")}
    first = random_table("first", narrow | NESTED, 50)
    second = random_table("second", wide | NESTED, 100).slice(50)
    for table, flags in [(first, []), (second, ["--append"])]:
        pq.write_table(table, case.folder / "in.parquet")
        result = case.split(case.folder / "in.parquet", *flags)
    # A float widens as it is spelled: 0.1 stays 0.1, where a cast would give 0.10000000149011612.
    first = first.set_column(first.column_names.index("real"), "real", first["real"].cast(pa.string()))
    all_read(result, pa.concat_tables([first.cast(second.schema), second]))


def checks():
    yield "text, one folder", partial(from_text, [], "--append", [0, 1, 2, 3])
    yield "text, Hive folders", partial(from_text, ["--by", "city"], "--append", [0, 1, 2, 3])
    yield "text, replaced folders", partial(from_text, ["--by", "city"], "--replace-partitions", [0, 2, 3])
    yield "Parquet", from_parquet
