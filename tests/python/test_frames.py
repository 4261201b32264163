import datetime
import decimal
import resource
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import partita
import polars as pl
import pyarrow as pa
import pytest
from results import files, ids_by_partition, table

ROWS = pa.table(
    {
        "id": [1, 2, 3],
        "name": ["a text of more than twelve bytes", None, ""],
        "day": [datetime.date(2024, 2, 29), None, datetime.date(1969, 12, 31)],
        "at": pa.array([0, None, 1_700_000_000_000_001], pa.timestamp("us", "UTC")),
        "price": pa.array([decimal.Decimal("1.50"), None, decimal.Decimal("-0.01")], pa.decimal128(9, 2)),
        "tags": [["x", "another text of more than twelve bytes"], None, []],
        "place": [{"city": "Oslo", "zip": 1}, None, {"city": None, "zip": 3}],
    }
)
FRAMES = {
    "pyarrow": lambda: ROWS,
    "reader": lambda: ROWS.to_reader(1),
    "polars": lambda: pl.DataFrame(ROWS),
    "pandas": lambda: ROWS.to_pandas(types_mapper=pd.ArrowDtype),
    "duckdb": lambda: duckdb.from_arrow(ROWS),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_keeps_its_rows_and_types(kind):
    partita.split(FRAMES[kind](), "out", format="parquet")
    assert table("out").to_pylist() == ROWS.to_pylist()
    assert [table("out")[name].type for name in ("day", "price")] == [pa.date32(), pa.decimal128(9, 2)]


def large(rows=600_000):
    ids = np.arange(rows)
    kinds = pl.Series(ids % 5).cast(pl.String).cast(pl.Categorical)
    return pl.DataFrame(
        {"id": ids, "kind": kinds, "text": "a text that is long, " + pl.Series(ids).cast(pl.String)}
    )


@pytest.mark.parametrize(
    "flags",
    [
        {"by": "kind", "format": "parquet"},
        {"order_by": "text:desc", "shards": 3, "format": "csv"},
        {"key": "id", "reducers": 3, "format": "parquet"},
        {"where": "id % 1000 = 0", "format": "jsonl"},
    ],
)
def test_a_large_frame_gives_the_bytes_of_its_file(flags):
    frame = large()
    frame.write_ipc("rows.arrow")
    partita.split("rows.arrow", "file", **flags)
    partita.split(frame, "frame", **flags)
    partita.split(frame, "alone", threads=1, memory="128MiB", **flags)
    assert files("frame") == files("file") == files("alone")


def test_a_frame_can_be_sampled():
    partita.split(large(), "out", key="id", partitioner="std.range", reducers=3, format="parquet")
    parts = list(ids_by_partition("out").values())
    assert [id for part in parts for id in part] == list(range(600_000))
    assert min(map(len, parts)) > 150_000


def test_a_frame_is_not_copied_to_disk():
    script = (
        "import partita, pyarrow as pa\n"
        "partita.split(pa.table({'id': pa.repeat(7, 5_000_000)}), 'out', format='parquet')"
    )
    limit = (256 << 10, 256 << 10)
    subprocess.run(
        [sys.executable, "-c", script],
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert len(table("out")) == 5_000_000


def test_a_stream_that_fails_leaves_the_old_result():
    def batches():
        yield from large().to_arrow().to_batches(10_000)
        raise OSError("the source has gone")

    partita.split("orders.csv", "out")
    old = files("out")
    with pytest.raises(OSError, match="the source has gone"):
        partita.split(
            pa.RecordBatchReader.from_batches(large(1).to_arrow().schema, batches()), "out", overwrite=True
        )
    assert files("out") == old


def test_a_bad_row_of_a_frame_has_its_number():
    frame = pl.DataFrame({"id": [*map(str, range(999_999)), "x"]})
    with pytest.raises(partita.Error, match="row 1000000"):
        partita.split(frame, "out", type={"id": "int64"}, format="parquet")
    with pytest.raises(partita.Error, match="nothing"):
        partita.split(frame, "out", by="nothing")
    assert not Path("out").exists()


@pytest.mark.parametrize("form", ["parquet", "delta"])
def test_frames_are_appended_and_upserted(form):
    partita.split(pl.DataFrame({"id": [1, 2], "n": [1, 1]}).head(0), "t", format=form)
    partita.split(pl.DataFrame({"id": [1, 2], "n": [1, 1]}), "t", append=True)
    partita.split(pl.DataFrame({"id": [2, 3, 2], "n": [2, 2, 3]}), "t", upsert="id")
    partita.split("t", "copy", format="parquet")
    assert table("copy").to_pydict() == {"id": [1, 2, 3], "n": [1, 3, 2]}


def test_an_index_is_a_column_unless_it_only_numbers_the_rows():
    rows = pd.DataFrame({"id": [1, 2, 3], "n": [4, 5, 6]})
    frames = [rows.set_index("id"), rows.set_index("id", drop=False), rows.iloc[[2, 0, 1]]]
    for frame in frames:
        partita.split(frame, "out", format="parquet", overwrite=np.True_)
        assert table("out").to_pydict() == rows.to_dict("list")
    partita.split(rows.set_axis(["a", "b", "c"]), "out", format="parquet", overwrite=True)
    assert table("out")["index"].to_pylist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"odd": pd.period_range("2024-01", periods=2, freq="M")}),
        pd.DataFrame({"n": [1]}, pd.period_range("2024-01", periods=1, freq="M", name="odd")),
        pl.DataFrame({"odd": pl.Series([object()], dtype=pl.Object)}),
    ],
)
def test_a_column_that_arrow_would_misread_is_refused(frame):
    with pytest.raises(TypeError, match="'odd' is"):
        partita.split(frame, "out")
