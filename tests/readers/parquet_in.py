"""Partita reads each peer's Parquet, in every codec and encoding, and writes the same rows and types."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
from compare import column_chunks, parquet_files, same, same_rows, same_types
from peers import READERS, duck, duckdb_scan, read_duckdb, read_pyarrow, read_spark, spark, spark_frame
from samples import BEYOND_SPARK, FEW, NESTED, SCALARS, random_table

INTEGERS = ["i8", "i32", "i64", "u32", "u64", "date", "zoned_us"]
ENCODINGS = {
    "PLAIN": list(SCALARS),
    "RLE": ["bool"],
    "DELTA_BINARY_PACKED": INTEGERS,
    "DELTA_LENGTH_BYTE_ARRAY": ["text", "bytes"],
    "DELTA_BYTE_ARRAY": ["text", "bytes", "fixed", "dec38_10"],
    "BYTE_STREAM_SPLIT": ["f32", "f64", "fixed", "dec19_1", *INTEGERS],
}


def copied(case, source, table, read=read_pyarrow):
    result = case.split(source)
    same_types(result, source if source.is_file() else parquet_files(source)[0])
    same_rows("the copy", read(result), table)
    return result


def from_pyarrow(kinds, options, case):
    table = random_table("pyarrow", kinds)
    source = case.folder / "in.parquet"
    # With pages this small, pyarrow also writes some that hold no values.
    small_pieces = {"row_group_size": 110, "data_page_size": 200, "write_batch_size": 16}
    pq.write_table(table, source, **small_pieces, **options)
    copied(case, source, table)
    return source


def encoded(encoding, version, case):
    names = ENCODINGS[encoding]
    options = {
        "use_dictionary": False,
        "column_encoding": dict.fromkeys(names, encoding),
        "data_page_version": version,
    }
    source = from_pyarrow({name: SCALARS[name] for name in names}, options, case)
    for chunk in column_chunks(source):
        assert chunk.path_in_schema == "id" or encoding in chunk.encodings, f"pyarrow ignored {encoding}"


def required_fields(case):
    member = pa.field("n", pa.int32(), nullable=False)
    kinds = {
        "s": pa.struct([member]),
        "l": pa.list_(pa.field("element", pa.struct([member]), nullable=False)),
    }
    table = random_table("required", kinds)
    table = table.cast(table.schema.set(0, table.field(0).with_nullable(False)))
    pq.write_table(table, case.folder / "in.parquet")
    copied(case, case.folder / "in.parquet", table)


def from_duckdb(version, codec, case):
    # DuckDB writes neither half floats nor a column with no type.
    table = random_table("duckdb", SCALARS | NESTED | BEYOND_SPARK, 150).drop_columns(["f16", "nothing"])
    if version == "v2":
        # DuckDB's deltas of these overflow 32 bits, against the specification. pyarrow refuses them too.
        table = table.drop_columns(["i32", "u32", "list", "deep"])
    options = f"PARQUET_VERSION {version}, COMPRESSION {codec}"
    duck().from_arrow(table).query("t", f"COPY t TO '{case.folder}/in.parquet' ({options})")
    copied(case, case.folder / "in.parquet", table)


def duckdb_specialities(case):
    source = case.folder / "in"
    source.mkdir()
    duck().execute(f"""
        COPY (
            SELECT i AS id, to_months(i::INT) + to_days(i::INT * 2) + to_seconds(i) AS span,
                ['a', 'b'][i % 3]::ENUM('a', 'b') AS choice, ['{{"a": 1}}', 'null', '"x"'][i % 4]::JSON AS json,
                ['infinity', '-infinity', '0044-03-15 (BC)', '12345-01-01'][i % 5] AS far,
                far::DATE AS far_date, far::TIMESTAMP AS far_time, '24:00:00'::TIME AS midnight,
                '01:02:03+00'::TIMETZ AS zoned, MAP {{[i]: {{'a': i}}}} AS list_keys, i // 500 AS repeats
            FROM range(5000) AS numbers(i)
        ) TO '{source}/in.parquet' (ROW_GROUP_SIZE 2048)
    """)
    result = case.split(source)
    same_types(result, source / "in.parquet")
    found, expected = duckdb_scan(result), duckdb_scan(source)
    same("types", found.types, expected.types)
    same("rows", found.count("*").fetchall(), [(5000,)])
    same("rows that changed", expected.except_(found).limit(3).fetchall(), [])


def from_spark(kinds, settings, options, case):
    table = random_table("spark", kinds, 150)
    for name, setting in settings.items():
        spark().conf.set(name, setting)
    try:
        spark_frame(table, case.folder).write.options(**options).parquet(str(case.folder / "in"))
    finally:
        for name in settings:
            spark().conf.unset(name)
    # Only Spark reads all of INT96's range, and as instants.
    copied(case, case.folder / "in", table, read_spark)


def int96(case):
    table = random_table("int96", {"at": pa.timestamp("ns"), "list": pa.list_(pa.timestamp("ns"))})
    pq.write_table(table, case.folder / "in.parquet", use_deprecated_int96_timestamps=True)
    copied(case, case.folder / "in.parquet", table)


def empty_file(writer, case):
    table = random_table("empty", FEW, 0)
    source = case.folder / "in.parquet"
    if writer == "pyarrow":
        pq.write_table(table, source)
    elif writer == "DuckDB":
        duck().from_arrow(table).write_parquet(str(source))
    else:
        spark_frame(table, case.folder).write.parquet(str(source))
    copied(case, source, table, read_duckdb)


def from_polars(case):
    import polars

    table = random_table("polars", SCALARS | NESTED, 150)
    polars.from_arrow(table).write_parquet(case.folder / "in.parquet", row_group_size=60)
    copied(case, case.folder / "in.parquet", table)


def as_text(case):
    """A copy would hide a misreading that the writer undoes, so these values are held to their spellings."""
    cells = {
        "u32": (2**32 - 1, pa.uint32(), 2**32 - 1),
        "u64": (2**64 - 1, pa.uint64(), 2**64 - 1),
        "i8": (-128, pa.int8(), -128),
        "f32": (0.1, pa.float32(), Decimal("0.1")),
        "f16": (-1.5, pa.float16(), Decimal("-1.5")),
        "small": (Decimal("-0.05"), pa.decimal128(4, 2), Decimal("-0.05")),
        "large": (Decimal(f"-{'9' * 30}.01"), pa.decimal128(38, 2), Decimal(f"-{'9' * 30}.01")),
        "date": (date(1, 2, 3), pa.date32(), "0001-02-03"),
        "time": (time(1, 2, 3, 4000), pa.time32("ms"), "01:02:03.004"),
        "ns": (-1, pa.timestamp("ns"), "1969-12-31T23:59:59.999999999"),
        "zoned": (
            datetime(2020, 1, 2, 3, tzinfo=UTC),
            pa.timestamp("ms", "Asia/Tokyo"),
            "2020-01-02T03:00:00Z",
        ),
        "uuid": (UUID(int=0xAB).bytes, pa.uuid(), str(UUID(int=0xAB))),
        "bytes": (b"a\xff\0", pa.binary(), "a\\xFF\\x00"),
        "lists": ([[], None, [None, "北"]], NESTED["lists"], [[], None, [None, "北"]]),
        "map": ([("a", None), ("b", 2)], NESTED["map"], {"a": None, "b": 2}),
    }
    table = pa.table({name: pa.array([cell], kind) for name, (cell, kind, _) in cells.items()})
    for name, options in {
        "plain": {},
        "older": {"store_decimal_as_integer": True, "use_compliant_nested_type": False},
    }.items():
        pq.write_table(table, case.folder / f"{name}.parquet", **options)
        line = case.partita("split", case.folder / f"{name}.parquet", "--format", "jsonl", "-o", "-")
        row = json.loads(line, parse_float=Decimal)
        for column, (_, _, spelled) in cells.items():
            same(f"{name}, `{column}`", row[column], spelled)


def checks():
    everything = SCALARS | NESTED | BEYOND_SPARK
    for name, options in {
        "dictionaries": {"data_page_version": "1.0"},
        "dictionaries that overflow": {"dictionary_pagesize_limit": 100},
        "data page v2": {"data_page_version": "2.0", "write_page_index": True, "write_page_checksum": True},
        "older lists, and decimals as integers": {
            "use_compliant_nested_type": False,
            "store_decimal_as_integer": True,
        },
    }.items():
        yield f"pyarrow, {name}", partial(from_pyarrow, everything, options)
    for version in ("1.0", "2.0"):
        for codec in ("none", "snappy", "gzip", "zstd", "lz4", "brotli"):
            options = {"compression": codec, "data_page_version": version}
            yield f"pyarrow, {codec}, pages {version}", partial(from_pyarrow, FEW, options)
        for encoding in ENCODINGS:
            yield f"pyarrow, {encoding}, pages {version}", partial(encoded, encoding, version)
    yield "pyarrow, required fields", required_fields
    yield "pyarrow, INT96", int96
    yield "pyarrow, spelled as JSON", as_text

    yield "DuckDB, version 1", partial(from_duckdb, "v1", "lz4")
    yield "DuckDB, version 2", partial(from_duckdb, "v2", "brotli")
    yield "DuckDB, its own types", duckdb_specialities

    # Spark has no unsigned integers.
    signed = {
        name: kind for name, kind in (SCALARS | NESTED).items() if not pa.types.is_unsigned_integer(kind)
    }
    stamp, legacy = "spark.sql.parquet.outputTimestampType", "spark.sql.parquet.writeLegacyFormat"
    yield "Spark, INT96", partial(from_spark, signed, {stamp: "INT96"}, {})
    yield (
        "Spark, legacy lists and decimals",
        partial(from_spark, signed, {legacy: "true"}, {"compression": "lz4"}),
    )
    version_2 = {"parquet.writer.version": "v2", "compression": "zstd"}
    yield "Spark, version 2", partial(from_spark, signed, {stamp: "TIMESTAMP_MICROS"}, version_2)

    for writer in ("pyarrow", "DuckDB", "Spark"):
        yield f"{writer}, no rows", partial(empty_file, writer)
    if "Polars" in READERS:
        yield "Polars", from_polars
