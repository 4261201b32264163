"""Writes or changes a table with deltalake, and prints its seconds: change_deltalake.py JOB INPUT TABLE [ARGUMENTS]."""

import sys
import time

import pyarrow.parquet as pq  # type: ignore[import-untyped]
from deltalake import DeltaTable, WriterProperties, write_deltalake

ZSTD = WriterProperties(compression="ZSTD", compression_level=1)


def main(job: str, source: str, table: str, *arguments: str) -> None:
    started = time.perf_counter()
    if job == "write":
        write_deltalake(table, pq.read_table(source), partition_by=["year"], writer_properties=ZSTD)
    elif job == "upsert":
        matches = " AND ".join(f"old.{name} = new.{name}" for name in arguments[0].split(","))
        merge = DeltaTable(table).merge(pq.read_table(source), matches, "new", "old", writer_properties=ZSTD)
        merge.when_matched_update_all().when_not_matched_insert_all().execute()
    elif job == "delete":
        DeltaTable(table).delete(arguments[0], writer_properties=ZSTD)
    else:
        columns, size = arguments[0].split(","), int(arguments[1])
        DeltaTable(table).optimize.z_order(columns, target_size=size, writer_properties=ZSTD)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
