"""Times Polars' partitioned write of a frame: frame_polars.py COLUMN INPUT OUTPUT."""

import sys
import time

import polars as pl

if __name__ == "__main__":
    column, source, output = sys.argv[1:]
    frame = pl.read_parquet(source)
    started = time.perf_counter()
    folders = pl.PartitionBy(output, key=column, include_key=False)
    frame.lazy().sink_parquet(
        folders, compression="zstd", compression_level=1, mkdir=True, maintain_order=False
    )
    print(time.perf_counter() - started)
