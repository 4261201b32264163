"""Arrow IPC passes between Partita, pyarrow, Polars and DuckDB, as files and by pipes."""

import io
import subprocess
from functools import partial

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from compare import same, same_rows
from peers import duck
from samples import BEYOND_SPARK, FEW, NESTED, SCALARS, random_table


def piped(case, stream, *flags):
    command = [case.program, "-q", "split", "-", *flags, "-o", "-"]
    return subprocess.run(command, input=stream, stdout=subprocess.PIPE, timeout=60, check=True).stdout


def as_stream(batches, schema, **options):
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return sink.getvalue()


def read_files(folder):
    return pa.concat_tables(pa.ipc.open_file(path).read_all() for path in sorted(folder.glob("*.arrow")))


def every_type(compression, case):
    table = random_table("arrow", SCALARS | NESTED | BEYOND_SPARK)
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_file(case.folder / "in.feather", table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=70)
    flags = ["--compress", "zstd"] if compression else []
    found = read_files(case.split(case.folder / "in.feather", "--max-rows", "200", *flags))
    found.validate(full=True)
    same_rows("files", found, table)
    same("types", found.schema.types, table.schema.types)
    stream = as_stream(table.to_batches(70), table.schema, compression=compression)
    same_rows("a stream", pa.ipc.open_stream(piped(case, stream, "--order-by", "f64")).read_all(), table)
    copy = case.split(case.folder / "in.feather", "--format", "parquet", to="parquet")
    same_rows("Parquet", pq.read_table(copy), table)


def other_layouts(case):
    words = ["b", None, "a" * 20]
    columns = {
        "id": [1, 2, 3],
        "large": pa.array(words, pa.large_string()),
        "view": pa.array(words, pa.string_view()),
        "pair": pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2)),
        "long": pa.array([["x"], [], None], pa.large_list(pa.large_string())),
        "paris": pa.array([0, None, 10**9], pa.timestamp("s", "Europe/Paris")),
        "span": pa.array([1, None, -5], pa.duration("ms")),
    }
    table = pa.table(columns)
    found = pa.ipc.open_stream(piped(case, as_stream(table.to_batches(), table.schema))).read_all()
    same_rows("layouts", found, table)
    same("the zone", found["paris"].type.tz, "Europe/Paris")
    (case.folder / "in.arrows").write_bytes(as_stream(table.to_batches(), table.schema))
    copy = pq.read_table(case.split(case.folder / "in.arrows", "--format", "parquet"))
    same("the zone in Parquet", copy["paris"].type.tz, "Europe/Paris")


def dictionaries(deltas, case):
    words = [["a", "b"], ["a", "b", "c"], ["z"]]
    arrays = [pa.DictionaryArray.from_arrays([len(own) - 1, None, 0], own) for own in words]
    batches = [pa.record_batch({"word": array}) for array in arrays]
    stream = as_stream(batches, batches[0].schema, emit_dictionary_deltas=deltas)
    found = pa.ipc.open_stream(piped(case, stream)).read_all()
    same("words", found["word"].to_pylist(), ["b", None, "a", "c", None, "a", "z", None, "z"])


def polars_and_duckdb(case):
    table = random_table("peers", FEW)
    frame = pl.from_arrow(table.drop_columns("deep")).with_columns(kind=pl.col("text").cast(pl.Categorical))
    frame.write_ipc(case.folder / "in.arrow")
    found = pl.read_ipc(case.split(case.folder / "in.arrow") / "part-r-00000.arrow")
    same_rows("Polars", found.to_arrow(), frame.to_arrow())
    stream = frame.write_ipc_stream(None).getvalue()
    same_rows("its stream", pl.read_ipc_stream(piped(case, stream)).to_arrow(), frame.to_arrow())
    reader = duck().from_arrow(table).to_arrow_reader(100)
    result = pa.ipc.open_stream(piped(case, as_stream(reader, reader.schema)))
    same_rows("DuckDB", duck().from_arrow(result).to_arrow_table(), table)


def spark_instants(case):
    table = random_table("int96", {"at": pa.timestamp("ns", "UTC")})
    pq.write_table(table, case.folder / "in.parquet", use_deprecated_int96_timestamps=True)
    same_rows("INT96", read_files(case.split(case.folder / "in.parquet", "--format", "arrow")), table)


def checks():
    for compression in (None, "lz4", "zstd"):
        yield f"every type, with the compression {compression}", partial(every_type, compression)
    yield "other layouts of the same values", other_layouts
    yield "dictionaries that are replaced", partial(dictionaries, False)
    yield "dictionaries that grow", partial(dictionaries, True)
    yield "Polars and DuckDB", polars_and_duckdb
    yield "Spark's instants", spark_instants
