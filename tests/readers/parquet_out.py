"""Every peer reads Partita's Parquet, and gets the rows and types that went in."""

from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from compare import column_chunks, parquet_files, same, same_rows, same_types
from peers import READERS
from samples import BEYOND_SPARK, FEW, NESTED, SCALARS, random_table

CODECS = {"zstd": "ZSTD", "snappy": "SNAPPY", "gzip": "GZIP", "none": "UNCOMPRESSED"}


def through_partita(case, table, *flags, readers=READERS):
    source = case.folder / "in.parquet"
    pq.write_table(table, source, row_group_size=max(110, len(table) // 3), store_schema=False)
    result = case.split(source, *flags)
    same_types(result, source)
    for reader in readers:
        same_rows(reader, READERS[reader](result), table)
    return result


def common_types(flags, case):
    through_partita(case, random_table("common", SCALARS | NESTED, 200), *flags)


def rare_types(case):
    through_partita(case, random_table("rare", BEYOND_SPARK), readers=[r for r in READERS if r != "Spark"])


def wide_decimals(case):
    # The other readers' decimals end at 38 digits.
    through_partita(case, random_table("wide", {"d": pa.decimal256(76, 20)}), readers=["pyarrow"])


def codec(name, case):
    result = through_partita(case, random_table(name, FEW, 100), "--compress", name)
    (file,) = parquet_files(result)
    same("codecs", {chunk.compression for chunk in column_chunks(file)}, {CODECS[name]})


def no_rows(case):
    through_partita(case, random_table("none", SCALARS | NESTED, 0))


def only_nulls(case):
    kinds = SCALARS | NESTED
    through_partita(case, pa.table({"id": range(9)} | {name: pa.nulls(9, kinds[name]) for name in kinds}))


def long_columns(case):
    """Long enough for several pages, long runs, wide dictionary indexes, and a dictionary that overflows."""
    ids = range(70_000)
    columns = {
        "id": ids,
        "constant": ["same"] * len(ids),
        "runs": [None if i // 1000 % 3 == 0 else i // 777 for i in ids],
        "codes": [f"c{i * 7919 % 5000}" for i in ids],
        "late": ["early" if i < 30_000 else f"{i:060}" for i in ids],
        "flag": [None if i % 1001 == 0 else i // 9 % 2 == 0 for i in ids],
        "list": [list(range(200_000)) if i == 40_000 else [i] * (i % 3) for i in ids],
    }
    table = pa.table(columns)
    pq.write_table(table, case.folder / "in.parquet")
    result = case.split(case.folder / "in.parquet")
    for reader, read in READERS.items():
        assert read(result).cast(table.schema).equals(table), f"{reader} reads other rows"


def checks():
    yield "common types", partial(common_types, [])
    yield (
        "common types, shuffled",
        partial(common_types, ["--key", "i8", "--reducers", 2, "--order-by", "text"]),
    )
    yield "types that Spark lacks", rare_types
    yield "decimals of 76 digits", wide_decimals
    for name in CODECS:
        yield f"compress = {name}", partial(codec, name)
    yield "no rows", no_rows
    yield "only nulls", only_nulls
    yield "long columns", long_columns
