"""Partita changes the Hive datasets of other programs, which then read them as before."""

from functools import partial

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from compare import same
from peers import READERS, duck, spark_frame

ROWS = pa.table(
    {"id": [1, 2, 3, 4], "v": [0.5, 1.5, None, 3.5], "city": ["San José", "San José", "a/b", "x"]}
)


def by_duckdb(folder):
    duck().from_arrow(ROWS).write_parquet(str(folder), partition_by=["city"])


WRITERS = {
    "DuckDB": by_duckdb,
    "pyarrow": lambda folder: pq.write_to_dataset(ROWS, folder, partition_cols=["city"]),
    "Polars": lambda folder: pl.from_arrow(ROWS).write_parquet(folder, partition_by="city"),
    "Spark": lambda folder: spark_frame(ROWS, folder.parent).write.partitionBy("city").parquet(str(folder)),
}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def adopted(write, case):
    out, source = case.folder / "out", case.folder / "new.csv"
    write(out)
    theirs = files(out)

    def send(rows, *flags):
        source.write_text(f"id,v,city\n{rows}")
        case.split(source, *flags)

    def expect(*expected):
        # Spark misreads what the others escape in a folder's name.
        for name in ["DuckDB", "Spark"] if write is WRITERS["Spark"] else ["DuckDB"]:
            found = READERS[name](out).select(["id", "city"]).to_pylist()
            same(name, sorted((row["id"], row["city"]) for row in found), list(expected))

    send("5,1,x\n", "--append")
    assert theirs.items() <= files(out).items(), "a file of theirs is lost"
    send("3,2,x\n", "--upsert", "id")
    case.partita("delete", out, "--where", "id = 1")
    case.partita("compact", out)
    expect((2, "San José"), (3, "x"), (4, "x"), (5, "x"))
    send("6,1,San José\n", "--replace-partitions")
    expect((3, "x"), (4, "x"), (5, "x"), (6, "San José"))


def checks():
    return [(f"a table of {name}", partial(adopted, write)) for name, write in WRITERS.items()]
