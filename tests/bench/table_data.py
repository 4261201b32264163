"""The inputs that only the table jobs read. data.py makes them by name."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq  # type: ignore[import-untyped]
from deltalake import WriterProperties, write_deltalake
from generating import SHIP_MONTH, scaled, strings, tpchgen
from numpy.random import Generator

# A reader shares its work out by row groups, so even the table with the fewest rows needs several.
ROW_GROUP = 50_000


def names(rng: Generator, stem: str, count: int, rows: int) -> pl.Series:
    return pl.Series([f"{stem}{number:02}" for number in range(count)]).gather(rng.integers(count, size=rows))


def write_tpch(rng: Generator, scale: float, folder: Path) -> None:
    """The three tables of TPC-H's third query, and lineitem again in a folder for each month of shipping."""
    tpchgen("parquet", "lineitem,orders,customer", scale, folder)
    rows = pl.read_parquet(folder / "lineitem.parquet").with_columns(SHIP_MONTH)
    for (month,), part in rows.partition_by("l_shipmonth", as_dict=True, include_key=False).items():
        part.write_parquet(folder / f"months/l_shipmonth={month}/part.parquet", mkdir=True)


def write_changes(rng: Generator, scale: float, folder: Path) -> None:
    """lineitem with the year of shipping, a Delta table of it, and 1% of its rows with another quantity."""
    tpchgen("parquet", "lineitem", scale, folder)
    path = folder / "lineitem.parquet"
    rows = pl.read_parquet(path).with_columns(year=pl.col("l_shipdate").dt.year())
    rows.write_parquet(path, row_group_size=ROW_GROUP)
    zstd = WriterProperties(compression="ZSTD", compression_level=1)
    write_deltalake(folder / "table", pq.read_table(path), partition_by=["year"], writer_properties=zstd)
    updates = rows.filter(pl.Series(rng.random(len(rows)) < 0.01))
    updates.with_columns(pl.col("l_quantity").reverse()).write_parquet(folder / "updates.parquet")


def write_vectors(rng: Generator, scale: float, path: Path) -> None:
    """300,000 lists of 128 floats, under 16 labels."""
    rows = scaled(300_000, scale)
    vectors = pl.Series(rng.random((rows, 128), dtype=np.float32)).arr.to_list()
    table = pl.DataFrame({"id": np.arange(rows), "label": names(rng, "label", 16, rows), "vector": vectors})
    table.write_parquet(path, row_group_size=ROW_GROUP)


def write_embeddings(rng: Generator, scale: float, folder: Path) -> None:
    """300,000 lists of 128 floats, each near one of 64 centroids."""
    rows, centroids = scaled(300_000, scale), rng.standard_normal((64, 128), dtype=np.float32)
    vectors = centroids[rng.integers(64, size=rows)] + rng.standard_normal((rows, 128), dtype=np.float32) / 2
    table = pl.DataFrame({"id": np.arange(rows), "vector": pl.Series(vectors).arr.to_list()})
    table.write_parquet(folder / "rows.parquet", row_group_size=ROW_GROUP, mkdir=True)
    np.savetxt(folder / "centroids.csv", centroids, delimiter=",")


def write_readings(rng: Generator, scale: float, path: Path) -> None:
    """3 M rows of a time and eight doubles, from 100 devices."""
    rows = scaled(3_000_000, scale)
    times = np.datetime64("2024-03-01", "us") + np.cumsum(rng.integers(1, 1_000_000, rows))
    sensors = {f"sensor{number}": rng.random(rows) for number in range(8)}
    table = pl.DataFrame({"device": names(rng, "device", 100, rows), "time": times, **sensors})
    table.write_parquet(path, row_group_size=ROW_GROUP)


def write_small(rng: Generator, scale: float, path: Path) -> None:
    """1,000 rows under 7 labels, at any scale."""
    columns = {"id": np.arange(1000), "label": names(rng, "label", 7, 1000), "value": rng.random(1000)}
    pl.DataFrame(columns).write_parquet(path)


def write_documents(rng: Generator, scale: float, path: Path) -> None:
    """200,000 JSON documents of about 800 bytes, from 50 sites. Some of their words need escapes."""
    rows = scaled(200_000, scale)
    words = strings(rng, rng.integers(2, 10, 20_000))
    vocabulary = pl.concat([words, '"' + words[:500] + '"', words[:1000] + ".\n", words[:200] + "\\é\t"])
    picks = rng.integers(len(vocabulary), size=(108, rows))
    text = pl.select(pl.concat_str([vocabulary.gather(each) for each in picks], separator=" ")).to_series()
    sites = names(rng, "site", 50, rows)
    urls = "https://" + sites + ".example/" + strings(rng, rng.integers(8, 24, rows))
    pl.DataFrame({"id": np.arange(rows), "site": sites, "url": urls, "text": text}).write_ndjson(path)


WRITERS: dict[str, Callable[[Generator, float, Path], None]] = {
    "changes": write_changes,
    "tpch-parquet": write_tpch,
    "vectors.parquet": write_vectors,
    "embeddings": write_embeddings,
    "readings.parquet": write_readings,
    "small.parquet": write_small,
    "documents.jsonl": write_documents,
}
