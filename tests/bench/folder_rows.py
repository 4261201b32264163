"""Prints how many rows each folder of a split lineitem has, and a checksum of them: folder_rows.py FOLDER."""

import json
import sys
from pathlib import Path

import duckdb
import tpch


def main(output: Path) -> None:
    first = next(path for path in output.glob("*=*/*"))
    column = first.parent.name.partition("=")[0]
    types = {name: kind for name, kind in tpch.DATASET.items() if name != column}
    options = "hive_partitioning = true, hive_types_autocast = false"
    if first.suffix == ".csv":
        table = f"read_csv($1, columns = {types}, header = true, auto_detect = false, {options})"
    else:
        table = f"read_parquet($1, {options})"
    row = ", ".join(f"{name}::{kind}" for name, kind in types.items())
    query = f"SELECT {column}, count(*), sum(hash({row})) FROM {table} GROUP BY ALL"
    folders = duckdb.execute(query, [f"{output}/*=*/*"]).fetchall()
    print(json.dumps({name: (count, checksum) for name, count, checksum in folders}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
