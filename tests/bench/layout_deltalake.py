"""Z-orders a table with deltalake, and prints its seconds: layout_deltalake.py COLUMNS INPUT OUTPUT BYTES."""

import os
import shutil
import sys
import time
from pathlib import Path

from deltalake import DeltaTable, WriterProperties, convert_to_deltalake


def main(columns: str, source: str, output: str, file_size: str) -> None:
    # Making a Delta table of the input is not part of the job.
    linked = Path(output, "input.parquet")
    os.link(source, linked)
    convert_to_deltalake(output)
    properties = WriterProperties(compression="ZSTD", compression_level=1)
    started = time.perf_counter()
    DeltaTable(output).optimize.z_order(
        columns.split(","), target_size=int(file_size), writer_properties=properties
    )
    print(time.perf_counter() - started)
    linked.unlink()
    shutil.rmtree(Path(output, "_delta_log"))


if __name__ == "__main__":
    main(*sys.argv[1:])
