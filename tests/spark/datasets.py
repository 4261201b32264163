"""Checks of dataset jobs. A run on Spark is slow, so each check covers several features."""

import random
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
from harness import Harness, contents, expect


def write_sales(harness: Harness, folder: str, count: int, days: range, last_amount: str = "7") -> None:
    """In two files, which tasks divide. Every amount but the last is an integer."""
    rng = random.Random(count)
    rows = [
        f"{rng.choice(days)},s{rng.randrange(300)},{rng.randrange(-50, 1000)},{rng.choice(['', 'é', n])}\n"
        for n in range(count)
    ]
    rows[-1] = f"{days[-1]},s0,{last_amount},last\n"
    for number, start in enumerate(range(0, count, count // 2)):
        text = "".join(rows[start : start + count // 2])
        harness.write(f"{folder}/{number}.csv", "day,shop,amount,note\n" + text)


def write_locally(harness: Harness, *flags: str) -> None:
    """Gives both twins an earlier result, without the cost of a run on Spark."""
    local, spark = harness.twins
    for output in (local / "out", spark / "out"):
        with harness.started(local, "job.toml", "--output", str(output), *flags) as run:
            run.ends_with(0)


def compare(harness: Harness, both: Sequence[str] = ()) -> Path:
    """Requires several tasks in each phase, and gives the result from Spark."""
    said = harness.compare("job.toml", "--spark-task-size", "300KiB", "-v", both=both)
    for phase in ("map", "reduce"):
        tasks = set(re.findall(rf"attempt {phase}-(\d+)", said))
        expect(len(tasks) > 1, f"the {phase} tasks were {sorted(tasks)}")
    return harness.twins[1] / "out"


def expect_doubles(out: Path, column: str) -> None:
    types = {str(pyarrow.parquet.read_schema(path).field(column).type) for path in out.rglob("*.parquet")}
    expect(types == {"double"}, f"the types of {column} are {types}")


def count_rows(folder: Path) -> int:
    return sum(pyarrow.parquet.read_metadata(path).num_rows for path in folder.rglob("*.parquet"))


def csv_to_parquet(harness: Harness) -> None:
    """One row of the last map task widens a column in every folder, and the order has ties."""
    write_sales(harness, "in", 60_000, range(12), last_amount="0.06")
    job = """
        reducers = 3
        input = { paths = "in", split_size = "100KiB" }
        mapper.with = { key = ["shop"], order = ["amount:desc"] }
        output = { path = "out", format = "parquet", partition_by = ["day"] }
    """
    harness.write("job.toml", job)
    out = compare(harness)
    expect_doubles(out, "amount")
    expect(count_rows(out) == 60_000, f"it wrote {count_rows(out)} rows")


def parquet_to_csv(harness: Harness) -> None:
    """Map tasks share one file's row groups, and files roll at other rows than those groups end."""
    numbers = range(60_000)
    table = pa.table(
        {
            "id": numbers,
            "price": [n / 8 if n % 7 else None for n in numbers],
            "at": pa.array([n * 10**9 for n in numbers], pa.timestamp("us")),
            "tags": [[f'"{n % 5}"\n'] * (n % 3) for n in numbers],
        }
    )
    job = """
        reducers = 3
        input = { paths = "in.parquet", split_size = "100KiB" }
        mapper.with.key = ["id"]
        output = { path = "out", format = "csv", max_rows = 7000 }
    """
    harness.write("job.toml", job)
    for twin in harness.twins:
        pyarrow.parquet.write_table(table, twin / "in.parquet", row_group_size=5000)
    rows = [path.read_text().count("\n") - 1 for path in compare(harness).glob("*.csv")]
    expect(sum(rows) == len(numbers) and max(rows) == 7000, f"its files have these many rows: {rows}")


def append_wider_sums(harness: Harness) -> None:
    """A reducer's sums were integers, so a fraction makes the commit rewrite the old files."""
    write_sales(harness, "old", 1000, range(3))
    write_sales(harness, "in", 60_000, range(2, 6), last_amount="0.06")
    job = """
        reducers = 3
        input = { paths = "in", split_size = "100KiB" }
        mapper.with = { key = ["day", "shop"], value = ["amount"] }
        reducer = "std.sum"
        output = { path = "out", format = "parquet", partition_by = ["day"] }
    """
    harness.write("job.toml", job)
    write_locally(harness, "--input", "old")
    old = harness.twins[1] / "out/day=0/part-r-00000.parquet"
    expect(pyarrow.parquet.read_schema(old).field("amount").type == pa.int64(), "there is nothing to widen")
    before = count_rows(old.parents[1])
    out = compare(harness, ["--append"])
    expect_doubles(out, "amount")
    expect(count_rows(out) == before + 4 * 300, f"{before} rows became {count_rows(out)}")


def replace_partitions(harness: Harness) -> None:
    """With no key and no number of reducers, as `partita split` would have it."""
    write_sales(harness, "old", 1000, range(6))
    write_sales(harness, "in", 60_000, range(4, 12))
    job = """
        input = { paths = "in", split_size = "100KiB" }
        output = { path = "out", format = "parquet", partition_by = ["day"], max_size = "16KiB" }
    """
    harness.write("job.toml", job)
    write_locally(harness, "--input", "old")
    kept = [harness.twins[1] / f"out/day={day}" for day in range(4)]
    before = [contents(folder) for folder in kept]
    out = compare(harness, ["--replace-partitions"])
    expect([contents(folder) for folder in kept] == before, "it changed folders that it did not write")
    added = count_rows(out) - sum(map(count_rows, kept))
    expect(added == 60_000, f"the folders that it wrote have {added} rows")
    sizes = [path.stat().st_size for path in out.glob("day=11/*")]
    expect(len(sizes) > 1 and max(sizes) <= 16 * 1024, f"a folder's files have these sizes: {sizes}")


def geohash_folders(harness: Harness) -> None:
    """A plugin's function filters the rows and names their folders, and each folder is clustered."""
    rng = random.Random(1)
    places = "".join(f"{rng.uniform(-90, 90):.5f},{rng.uniform(-180, 180):.5f}\n" for _ in range(60_000))
    harness.write("in.csv", f"lat,lon\n{places}")
    job = """
        reducers = 3
        input = { paths = "in.csv", split_size = "100KiB" }
        mapper.with = { columns = ["geo.geohash(lat, lon, 1) AS cell"], where = "geo.geohash(lat, lon, 2) >= '8'" }
        output = { path = "out", format = "parquet", partition_by = ["cell"], cluster_by = ["lat", "lon"] }
    """
    harness.write("job.toml", job)
    cells = sorted(path.name[-1] for path in compare(harness).glob("cell=*"))
    expect(cells == list("89bcdefghjkmnpqrstuvwxyz"), f"it wrote the cells {cells}")


def python_plugin(harness: Harness) -> None:
    """Executors run a partitioner and a function in Python, with a file that an option names."""
    harness.write("in.csv", "id,name\n" + "".join(f"{n},name{n % 97}\n" for n in range(60_000)))
    harness.write("shift.txt", "1")
    plugin = """
import pathlib, partita, pyarrow.compute as pc
@partita.partitioner(columns=["id"])
def shifted(batch, reducers, *, shift: pathlib.Path):
    return (batch["id"].to_numpy() + int(shift.read_text())) % reducers
@partita.function(returns="string")
def upper(names):
    return pc.utf8_upper(names)
"""
    # Both runs must report the same path for it.
    (harness.twins[0].parent / "mine.py").write_text(plugin)
    job = """
        reducers = 3
        plugins = [".."]
        input = { paths = "in.csv", split_size = "100KiB" }
        mapper.with.columns = ["mine.upper(name) AS name"]
        partitioner = { use = "mine.shifted", with.shift = "shift.txt" }
        output.path = "out"
    """
    harness.write("job.toml", job)
    rows = (compare(harness) / "part-r-00000.csv").read_text().split()[1:]
    expect(rows == [f"{n},NAME{n % 97}" for n in range(2, 60_000, 3)], "partition 0 has other rows")


def upsert_into_delta(harness: Harness) -> None:
    """Tasks read one Delta table, write the new rows of another in a bucket, and rewrite its files without the old ones."""
    rng = random.Random(2)
    harness.write("in.csv", "id,day,v\n" + "".join(f"{n},{n % 3},{rng.random()}\n" for n in range(60_000)))
    spark, table = harness.twins[1], f"s3://{harness.make_bucket()}/table"

    def locally(*arguments: str) -> str:
        command = [str(harness.partita), "-q", *arguments]
        return subprocess.check_output(command, cwd=spark, env=harness.cluster.environment, text=True)

    for output in ("source", table):
        locally("split", "in.csv", "--by", "day", "--format", "delta", "-o", output)
    locally("delete", "source", "--where", "id % 2 = 1")
    harness.write("job.toml", "input.paths = 'source'\nmapper.with.columns = ['7 AS day']\n")
    flags = ["--output", table, "--upsert", "id", "--spark-task-size", "100KiB"]
    with harness.started(spark, "job.toml", *flags) as run:
        run.ends_with(0)
    found = locally("split", table, "--select", "id,day", "--order-by", "id", "-o", "-").split()[1:]
    expect(found == [f"{n},{n % 3 if n % 2 else 7}" for n in range(60_000)], "the table has other rows")


CHECKS = (
    upsert_into_delta,
    geohash_folders,
    python_plugin,
    csv_to_parquet,
    parquet_to_csv,
    append_wider_sums,
    replace_partitions,
)
