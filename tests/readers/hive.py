"""Hive folders, both ways: every peer reads Partita's, and Partita reads every peer's."""

import json
from datetime import date
from functools import partial

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from compare import parquet_files, same, same_rows
from peers import READERS, duck, read_pyarrow, spark, spark_frame

AWKWARD = [
    None,
    "a b",
    " edge ",
    "a/b",
    "a=b",
    "50%",
    "%41",
    "12:30",
    "a+b",
    "北京",
    "NULL",
    "null",
    "NA",
    "a\\b#?*",
]


def table_of(places):
    """Two rows for each place, in two levels of folders."""
    ids = range(2 * len(places))
    return pa.table(
        {
            "id": ids,
            "note": [None if i % 3 == 0 else f"n{i}" for i in ids],
            "year": [[2020, -1, None][i % 3] for i in ids],
            "place": places * 2,
        }
    )


def written(case, table, *flags):
    pq.write_table(table, case.folder / "in.parquet")
    return case.split(case.folder / "in.parquet", *flags)


def peer_reads(reader, places, case):
    table = table_of(places)
    result = written(case, table, "--by", "year,place")
    same("the columns in a file", pq.read_schema(parquet_files(result)[0]).names, ["id", "note"])
    same_rows(reader, READERS[reader](result), table)


def kept_columns(case):
    table = table_of(AWKWARD)
    result = written(case, table, "--by", "year,place", "--keep-partition-columns")
    # pyarrow takes `year=2020` for an int32, and refuses the files' int64, so it must ignore the folders.
    same_rows("pyarrow", pq.read_table(result, partitioning=None), table)
    for reader in sorted(READERS.keys() - {"pyarrow"}):
        same_rows(reader, READERS[reader](result), table)


def typed_folders(case):
    table = pa.table({"id": range(3), "day": [date(2020, 2, 29), None, date(1969, 12, 31)]})
    result = written(case, table, "--by", "day")
    # pyarrow infers no dates from folders.
    for reader in sorted(READERS.keys() - {"pyarrow"}):
        same_rows(reader, READERS[reader](result), table)
    days = ds.partitioning(pa.schema([table.field("day")]), flavor="hive")
    same_rows("pyarrow", ds.dataset(result, partitioning=days).to_table(), table)


def text_folders(extension, case):
    table = table_of(AWKWARD)
    result = written(case, table, "--by", "year,place", "--format", extension)
    function = {"csv": "read_csv", "jsonl": "read_json"}[extension]
    same_rows("DuckDB", duck().sql(f"FROM {function}('{result}/**/*.{extension}')").to_arrow_table(), table)
    reader = spark().read.schema("id BIGINT, note STRING").option("header", True)
    same_rows("Spark", reader.format(extension.removesuffix("l")).load(str(result)).toArrow(), table)


def partita_reads(writer, places, case):
    table, source, by = table_of(places), case.folder / "in", ["year", "place"]
    if writer == "pyarrow":
        pq.write_to_dataset(table, source, partition_cols=by)
    elif writer == "DuckDB":
        duck().from_arrow(table).write_parquet(str(source), partition_by=by)
    elif writer == "Spark":
        spark_frame(table, case.folder).write.partitionBy(*by).parquet(str(source))
    else:
        import polars

        polars.from_arrow(table).write_parquet(source, partition_by=by)
    same_rows("as Parquet", read_pyarrow(case.split(source)), table)
    lines = case.partita("split", source, "--format", "jsonl", "-o", "-").splitlines()
    same_rows("as JSON Lines", pa.Table.from_pylist([json.loads(line) for line in lines]), table)


def checks():
    for peer in READERS:
        # Spark writes an empty string as a null, and refuses to read the folder `place=`.
        places = AWKWARD if peer == "Spark" else [*AWKWARD, ""]
        yield f"{peer} reads", partial(peer_reads, peer, places)
        yield f"{peer} writes", partial(partita_reads, peer, places)
    yield "kept columns", kept_columns
    yield "dates", typed_folders
    for extension in ("csv", "jsonl"):
        yield f"{extension} files", partial(text_folders, extension)
