"""Times `partita.split` of a frame: frame_partita.py COLUMN INPUT OUTPUT BINARY REPORT."""

import sys
import time
from pathlib import Path
from unittest.mock import patch

import polars as pl

sys.path.insert(0, str(Path(__file__).parents[2] / "host/python"))

import partita
import partita._frames  # No program's imports are timed.

if __name__ == "__main__":
    column, source, output, binary, report = sys.argv[1:]
    frame = pl.read_parquet(source)
    with patch("partita._command.executable", return_value=binary):
        started = time.perf_counter()
        partita.split(frame, output, by=column, format="parquet", set={"output.sync": False}, report=report)
        print(time.perf_counter() - started)
