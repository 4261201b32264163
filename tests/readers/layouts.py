"""Other programs can rely on Partita's buckets, clustering, bloom filters and page index."""

import random
import re
import subprocess
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from compare import parquet_files, same
from peers import duck, spark
from pyiceberg import types as iceberg
from pyiceberg.transforms import BucketTransform

ROWS = 300
BUCKETS = 7


def table_of_every_type():
    rng = random.Random(1)

    def column(kind, make, *edges):
        return pa.array([*edges, *(make() for _ in range(ROWS - 1 - len(edges))), None], kind)

    def whole(kind, low, high):
        return column(kind, lambda: rng.randint(low, high), low, high, 0)

    def decimal(precision, scale):
        def make():
            most = 10 ** rng.randint(1, precision) - 1
            return Decimal(f"{rng.randint(-most, most)}e-{scale}")

        return column(pa.decimal128(precision, scale), make, Decimal(0))

    def moment():
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=rng.randint(-(10**15), 10**15))

    def text():
        return "".join(rng.choices("abé北😀", k=rng.randrange(9)))

    floats = (0.0, -0.0, float("nan"), float("inf"))
    return pa.table(
        {
            **{
                f"i{bits}": whole(f"int{bits}", -(2**bits) // 2, 2**bits // 2 - 1) for bits in (8, 16, 32, 64)
            },
            **{f"u{bits}": whole(f"uint{bits}", 0, 2**bits - 1) for bits in (8, 16, 32, 64)},
            "flag": column(pa.bool_(), lambda: rng.random() < 0.5),
            "single": column(pa.float32(), rng.random, *floats),
            "double": column(pa.float64(), rng.random, *floats),
            "small": decimal(9, 2),
            "middle": decimal(18, 4),
            "large": decimal(38, 6),
            "day": column(pa.date32(), lambda: date(1970, 1, 1) + timedelta(rng.randint(-9000, 30_000))),
            "local": column(pa.timestamp("us"), moment),
            "instant": column(pa.timestamp("us", "UTC"), moment),
            "millis": column(pa.timestamp("ms", "UTC"), lambda: rng.randint(-(10**12), 10**12)),
            "text": column(pa.string(), text),
            "bytes": column(pa.binary(), lambda: rng.randbytes(rng.randrange(9))),
            "fixed": column(pa.binary(5), lambda: rng.randbytes(5)),
            "items": column(pa.list_(pa.int32()), lambda: rng.choices([1, 2, None], k=rng.randrange(4))),
            "pair": column(pa.struct({"a": "int16", "b": "string"}), lambda: {"a": 3, "b": text()}),
            "clock": column(pa.time64("us"), lambda: time(rng.randrange(24), 1, 2, rng.randrange(10**6))),
            "uuid": column(pa.uuid(), lambda: rng.randbytes(16)),
            "id": range(ROWS),
        }
    )


def buckets_by_id(result):
    return {
        number: int(path.name[len("part-r-") :][:5])
        for path in parquet_files(result)
        for number in pq.read_table(path, columns=["id"])["id"].to_pylist()
    }


def spark_hashes(case):
    table, source = table_of_every_type().drop_columns(["clock", "uuid"]), case.folder / "in.parquet"
    pq.write_table(table, source)
    keys = [*table.column_names, "i8,text", "day,large,flag"]
    hashes = [f"pmod(hash({key}), {BUCKETS})" for key in keys]
    theirs = spark().read.parquet(str(source)).selectExpr("id", *hashes).collect()
    for number, key in enumerate(keys, 1):
        expected = {row[0]: row[number] for row in theirs}
        result = case.split(source, "--bucket-by", key, "--buckets", BUCKETS, to=key)
        same(f"the buckets of {key}", buckets_by_id(result), expected)
        if key not in ("items", "pair"):
            flags = ["--key", key, "--partitioner", "std.spark", "--reducers", BUCKETS]
            same(
                f"the partitions of {key}",
                buckets_by_id(case.split(source, *flags, to=f"{key}-key")),
                expected,
            )


def iceberg_hashes(case):
    table, source = table_of_every_type(), case.folder / "in.parquet"
    pq.write_table(table, source)
    kinds = {
        **dict.fromkeys(["i8", "i16", "i32"], iceberg.IntegerType()),
        "i64": iceberg.LongType(),
        "small": iceberg.DecimalType(9, 2),
        "middle": iceberg.DecimalType(18, 4),
        "large": iceberg.DecimalType(38, 6),
        "day": iceberg.DateType(),
        "clock": iceberg.TimeType(),
        "local": iceberg.TimestampType(),
        **dict.fromkeys(["instant", "millis"], iceberg.TimestamptzType()),
        "text": iceberg.StringType(),
        "bytes": iceberg.BinaryType(),
        "fixed": iceberg.FixedType(5),
        "uuid": iceberg.UUIDType(),
    }
    for key, kind in kinds.items():
        bucket = BucketTransform(BUCKETS).transform(kind)
        # The last value is a null, which has no bucket in Iceberg.
        values = table[key].to_pylist()[:-1]
        expected = [bucket(value.bytes if isinstance(value, uuid.UUID) else value) for value in values]
        flags = ["--key", key, "--partitioner", "std.iceberg", "--reducers", BUCKETS]
        found = buckets_by_id(case.split(source, *flags, to=key))
        same(f"the buckets of {key}", [found[number] for number in range(ROWS - 1)], expected)


def bucketed_join(case):
    """Spark takes each table as Partita's summary declares it, and one of them is appended to."""

    def write(name, keys, *flags):
        source = case.folder / "in.csv"
        source.write_text(f"k,{name}\n" + "".join(f"{key},{key * 3}\n" for key in keys))
        command = [case.program, "split", source, *flags, "-o", case.folder / name]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    layout = ["--bucket-by", "k", "--buckets", "8", "--format", "parquet"]
    write("b", range(1, 500), *layout, "--max-rows", "40")
    for summary in (write("a", range(1, 1001), *layout), write("b", range(500, 1001), "--append")):
        spark().sql(re.search(r"CREATE TABLE.*?LOCATION '[^']*'", summary, re.DOTALL)[0])
    joined = spark().sql("SELECT /*+ MERGE(a) */ a.k, a.a, b.b FROM a JOIN b ON a.k = b.k")
    same("the rows", sorted(map(tuple, joined.collect())), [(k, k * 3, k * 3) for k in range(1, 1001)])
    plan = joined._jdf.queryExecution().executedPlan().toString()
    assert "SortMergeJoin" in plan and "Exchange" not in plan, plan
    same("one key", [row.b for row in spark().sql("SELECT b FROM b WHERE k = 777").collect()], [2331])


def clustered(makers, case):
    rng, count = random.Random(2), 128_000
    table = pa.table(
        {name: [make(rng) for _ in range(count)] for name, make in zip("xy", makers, strict=True)}
    )
    pq.write_table(table, case.folder / "in.parquet")
    files = parquet_files(
        case.split(case.folder / "in.parquet", "--cluster-by", "x,y", "--max-rows", count // 64)
    )
    same("the number of files", len(files), 64)
    for index, name in enumerate("xy"):
        bounds = [pq.read_metadata(path).row_group(0).column(index).statistics for path in files]
        points = rng.sample(table[name].to_pylist(), 500)
        most = max(sum(each.min <= point <= each.max for each in bounds) for point in points)
        assert most <= 16, f"a filter on {name} touches {most} files"


def footer(case):
    source = case.folder / "in.csv"
    source.write_text("n,name\n" + "".join(f"{n},name{n * 7919 % 50_000 * 2}\n" for n in range(50_000)))
    flags = ["--order-by", "n:desc", "--bloom", "name", "--row-group-size", 20_000, "--format", "parquet"]
    [path] = parquet_files(case.split(source, *flags))
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    same("the row groups", [group.num_rows for group in groups], [20_000, 20_000, 10_000])
    for group in groups:
        same("the order", group.sorting_columns, (pq.SortingColumn(0, descending=True),))
        assert all(group.column(n).has_column_index and group.column(n).has_offset_index for n in range(2))

    def excluded(name):
        query = "SELECT sum(bloom_filter_excludes::INT) FROM parquet_bloom_probe(?, 'name', ?)"
        return duck().execute(query, [str(path), name]).fetchall()[0][0]

    assert all(excluded(f"name{2 * n}") < 3 for n in range(0, 50_000, 499)), (
        "a name that is there is ruled out"
    )
    assert sum(excluded(f"name{2 * n + 1}") for n in range(100)) > 280, "the filters rule out too little"
    # Spark skips pages by their index, and row groups by their bloom filters.
    rows = spark().read.parquet(str(path))
    same(
        "a range",
        sorted(row.n for row in rows.where("n BETWEEN 29998 AND 30001").collect()),
        [*range(29_998, 30_002)],
    )
    same("a name", [row.n for row in rows.where("name = 'name15838'").collect()], [1])


def checks():
    yield "Spark's hash of every type", spark_hashes
    yield "Iceberg's hash of every type", iceberg_hashes
    yield "Spark joins buckets with no shuffle", bucketed_join
    skewed = [lambda rng: rng.lognormvariate(0, 3), lambda rng: int(1000 * rng.paretovariate(1))]
    yield "clustered by skewed numbers", partial(clustered, skewed)
    strings = [
        lambda rng: f"https://example.org/a/{rng.randrange(10**6)}",
        lambda rng: f"u{int(rng.expovariate(0.002))}",
    ]
    yield "clustered by strings", partial(clustered, strings)
    yield "the page index, bloom filters and the order", footer
