"""Row groups' statistics are true, so that readers who skip by them lose no row."""

import json
import math
import random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from compare import parquet_files, same
from peers import duckdb_scan, spark
from pyarrow import types
from samples import BEYOND_SPARK, NESTED, SCALARS, random_table

# A writer may cut a bound that is longer than this, or omit it.
LONGEST_BOUND = 64


def leaves(column):
    """The values of each Parquet leaf under a column, in the file's order."""
    if types.is_struct(column.type):
        return [leaf for member in column.flatten() for leaf in leaves(member)]
    if types.is_map(column.type):
        entry = pa.struct([column.type.key_field, column.type.item_field])
        return leaves(column.cast(pa.list_(entry)))
    if types.is_list(column.type):
        return leaves(column.flatten())
    return [column]


def in_parquet_order(column):
    """The values that are not null, as things that Python orders as Parquet does."""
    column = (column.storage if column.type == pa.uuid() else column).drop_null()
    if types.is_temporal(column.type):
        column = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return [cell.encode() if isinstance(cell, str) else cell for cell in column.to_pylist()]


def bounds(statistics, kind):
    if types.is_decimal(kind) or types.is_unsigned_integer(kind):
        return statistics.min, statistics.max
    return statistics.min_raw, statistics.max_raw


def check_bounds(what, statistics, leaf):
    values = in_parquet_order(leaf)
    numbers = [value for value in values if not (isinstance(value, float) and math.isnan(value))]
    is_long = any(isinstance(value, bytes) and len(value) > LONGEST_BOUND for value in values)
    if not statistics.has_min_max:
        # Readers disagree on where NaN sorts, so no bounds are the safe bounds.
        assert not values or len(numbers) < len(values) or is_long, f"{what} has no bounds"
        return
    low, high = bounds(statistics, leaf.type)
    if is_long:
        assert low <= min(values) and max(values) <= high, f"{what}: {low} to {high} leaves a value out"
    else:
        same(f"{what}, bounds", (low, high), (min(numbers), max(numbers)))
    if types.is_floating(leaf.type):
        assert low != 0 or math.copysign(1, low) < 0, f"{what}: a lower bound of zero must be -0"
        assert high != 0 or math.copysign(1, high) > 0, f"{what}: an upper bound of zero must be +0"


def check_statistics(result):
    """Gives the number of row groups in each file."""
    counts = []
    for path in parquet_files(result):
        file = pq.ParquetFile(path)
        counts.append(file.num_row_groups)
        for index in range(file.num_row_groups):
            rows, group = file.read_row_group(index), file.metadata.row_group(index)
            found = [leaf for column in rows.columns for leaf in leaves(column.combine_chunks())]
            same("leaves", group.num_columns, len(found))
            for number, leaf in enumerate(found):
                chunk = group.column(number)
                what = f"{path.name}, row group {index}, `{chunk.path_in_schema}`"
                assert chunk.statistics is not None, f"{what} has no statistics"
                # A null or empty list above a leaf counts as one of the leaf's nulls.
                nulls = chunk.num_values - (len(leaf) - leaf.null_count)
                same(f"{what}, nulls", chunk.statistics.null_count, nulls)
                check_bounds(what, chunk.statistics, leaf)
    return counts


def every_type(case):
    kinds = SCALARS | NESTED | BEYOND_SPARK
    # pyarrow gives a half float's bounds as bytes, and hides those of a column with no type.
    table = random_table("statistics", kinds, 203).drop_columns(["f16", "nothing"])
    pq.write_table(table, case.folder / "in.parquet")
    # Small files give many chunks with no NaN, with only nulls, or with values of one sign.
    for rows in (4, 200):
        check_statistics(case.split(case.folder / "in.parquet", "--max-rows", rows, to=f"by-{rows}"))


def several_row_groups(case):
    count = 1_100_000
    ids = pa.array(range(count))
    falling = pc.subtract(count // 2, ids)
    table = pa.table({"id": ids, "falling": pc.if_else(pc.equal(pc.bit_wise_and(ids, 7), 0), None, falling)})
    pq.write_table(table, case.folder / "in.parquet")
    result = case.split(case.folder / "in.parquet")
    (file,) = parquet_files(result)
    assert pq.read_table(file).equals(table), "pyarrow reads other rows"
    (groups,) = check_statistics(result)
    assert groups > 1, "this check needs more rows, to fill a row group"

    edge = pq.read_metadata(file).row_group(0).num_rows
    (fragment,) = ds.dataset(result).get_fragments()
    same("row groups that pyarrow reads", len(fragment.split_by_row_group(pc.field("id") == edge)), 1)
    condition = f"id BETWEEN {edge - 1} AND {edge} OR falling < {count // 2 - count + 2}"
    expected = [edge - 1, edge, count - 1]
    same("DuckDB", duckdb_ids(result, condition), expected)
    same("Spark", spark_ids(spark().read.parquet(str(result)), condition), expected)


def duckdb_ids(result, condition):
    return sorted(id for (id,) in duckdb_scan(result).filter(condition).select("id").fetchall())


def spark_ids(frame, condition):
    return sorted(row.id for row in frame.where(condition).select("id").collect())


def filters(case):
    """Each condition picks a value on which a wrong order of the bounds would skip a file."""
    long = "z" * 100
    columns = {
        "i8": ([-128, 1, None, 127], pa.int8()),
        "u32": ([1, 2**32 - 1, 2**31, None], pa.uint32()),
        "real": ([-0.0, -1.5, math.nan, 2.0, math.inf, None], pa.float64()),
        "price": (["-0.01", "1.28", "-1.29", "1e25", None], pa.decimal128(30, 2)),
        "text": (["", "a", "é", "😀", "\uffff", long, long + "a", None], pa.string()),
        "day": ([-1, 0, 20_000, None], pa.date32()),
    }
    conditions = {
        "i8 < 0": ("i8", [0]),
        "i8 IS NULL": ("i8", [2]),
        "u32 > 2147483647": ("u32", [1, 2]),
        "real = 0": ("real", [0]),
        # Both engines sort NaN above every number.
        "real > 5": ("real", [2, 4]),
        "price < 0": ("price", [0, 2]),
        "price > 1.27": ("price", [1, 3]),
        "text = ''": ("text", [0]),
        "text >= 'é'": ("text", [2, 3, 4]),
        f"text = '{long}a'": ("text", [6]),
        "day < DATE '1970-01-01'": ("day", [0]),
    }
    chance, count = random.Random("filters"), 36
    picks = {name: [chance.randrange(len(pool)) for _ in range(count)] for name, (pool, _) in columns.items()}
    arrays = {}
    for name, (pool, kind) in columns.items():
        choices = pa.array(pool).cast(kind) if types.is_decimal(kind) else pa.array(pool, kind)
        arrays[name] = choices.take(picks[name])
    pq.write_table(pa.table({"id": range(count)} | arrays), case.folder / "in.parquet")
    result = case.split(case.folder / "in.parquet", "--max-rows", 3)
    frame = spark().read.parquet(str(result))
    # Partita skips by its own statistics, and by those of another writer.
    pq.write_table(
        pq.read_table(case.folder / "in.parquet"), case.folder / "groups.parquet", row_group_size=2
    )
    for condition, (name, wanted) in conditions.items():
        expected = [row for row, pick in enumerate(picks[name]) if pick in wanted]
        assert expected, f"no row has {condition}"
        same(f"DuckDB, {condition}", duckdb_ids(result, condition), expected)
        same(f"Spark, {condition}", spark_ids(frame, condition), expected)
        for source in (result, case.folder / "groups.parquet"):
            lines = case.partita("split", source, "--where", condition, "--format", "csv", "-o", "-")
            found = [int(line.split(",")[0]) for line in lines.splitlines()[1:]]
            same(f"Partita, {source.name}, {condition}", found, expected)


def skipped_pages(case):
    count, chance = 30_000, random.Random("pages")
    rows = range(count)
    columns = {
        "id": rows,
        "text": [f"{row:05}" if row % 7 else None for row in rows],
        "real": [math.nan if row == 99 else row / 4 for row in rows],
        "late": [row if row > 25_000 else None for row in rows],
        "list": [[row] * chance.randrange(3) for row in rows],
    }
    conditions = [
        "id = 12345",
        "text BETWEEN '20000' AND '20100'",
        "real < 300",
        "late IS NOT NULL AND id < 26000",
    ]
    source, report = case.folder / "in.parquet", case.folder / "report.json"
    plain = case.folder / "plain"
    pq.write_to_dataset(pa.table(columns), plain, write_statistics=False, preserve_order=True)
    for version in ("1.0", "2.0"):
        paged = {"write_page_index": True, "max_rows_per_page": 700, "data_page_version": version}
        pq.write_table(pa.table(columns), source, row_group_size=16_000, **paged)
        for condition in [*conditions, "real > 7400"]:
            result = case.split(source, "--where", condition, "--overwrite", "--report", report)
            found = pq.read_table(result / "part-r-00000.parquet").drop_columns("real").to_pylist()
            wanted = [99, *range(29_601, count)] if ">" in condition else duckdb_ids(plain, condition)
            same(condition, found, pa.table(columns).drop_columns("real").take(wanted).to_pylist())
            figures = json.loads(report.read_text())
            assert condition not in conditions or figures["records_in"] <= 2100 < figures["rows_skipped"], (
                figures
            )


def checks():
    yield "statistics of every type", every_type
    yield "several row groups", several_row_groups
    yield "filters", filters
    yield "skipped pages", skipped_pages
