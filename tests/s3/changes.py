"""Upserts, deletions and compactions in a bucket, of plain tables and of Delta's."""

import csv
import io
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet
from deltalake import DeltaTable, write_deltalake
from trial import expect


def read(trial, table):
    text = trial.run(f"-q split @/{table} --select id,day,v --format csv -o -")
    return sorted(tuple(row) for row in list(csv.reader(io.StringIO(text)))[1:])


def random_change(trial, model, table, step):
    """Gives a command, and the rows that it should leave."""
    rng = trial.chance
    if step % 4 == 2:
        bound = rng.randrange(30)
        return f"delete @/{table} --where 'id < {bound}'", [row for row in model if int(row[0]) >= bound]
    if step % 4 == 3:
        return f"compact @/{table} --max-rows {rng.randint(9, 50)}", model
    new = [(str(rng.randrange(90)), rng.choice(["", "1", "2"]), str(rng.getrandbits(40))) for _ in range(30)]
    trial.write("in.csv", ("id,day,v\n" + "".join(",".join(row) + "\n" for row in new)).encode())
    if step % 4 == 0:
        return f"split in.csv --append -o @/{table}", sorted(model + new)
    latest = {row[0]: row for row in new}
    kept = [row for row in model if row[0] not in latest]
    return f"split in.csv --upsert id -o @/{table}", sorted([*kept, *latest.values()])


def changes_agree_with_a_model(trial):
    for kind in ("parquet", "csv", "delta"):
        model = []
        for step in range(12):
            command, model = random_change(trial, model, kind, step)
            trial.run(command + ("" if step else f" --by day --format {kind}"))
            expect(read(trial, kind) == model, f"{command} left other rows than the model's")
        trial.expect_tidy(kind)
    trial.run("vacuum @/delta", says="Removed 0 files")
    before = len(trial.objects("delta"))
    trial.run("vacuum @/delta --keep 0s")
    expect(len(trial.objects("delta")) < before and read(trial, "delta") == model, "the vacuum went wrong")


def killed_changes_of_delta(trial):
    command, model = random_change(trial, [], "t", 0)
    started = time.monotonic()
    trial.run(f"{command} --by day --format delta")
    seconds = time.monotonic() - started
    for step in range(1, 13):
        command, new = random_change(trial, model, "t", step)
        process = trial.start(command)
        time.sleep(trial.chance.uniform(0, 2 * seconds))
        process.kill()
        trial.wait(process, None)
        found = read(trial, "t")
        expect(found in (model, new), f"{command} was killed, and left neither table")
        model = found
    trial.run("compact @/t")
    expect(not trial.server.unfinished_uploads(), "uploads were left unfinished")


def delta_beside_deltalake(trial):
    url = f"s3://{trial.bucket}/a table"
    settings = {name: os.environ[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    settings |= {"AWS_ENDPOINT_URL": trial.server.url, "AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"}

    def by_them(numbers):
        for number in numbers:
            rows = pa.table({"id": [number], "k": ["a b/%"]})
            write_deltalake(url, rows, mode="append", partition_by=["k"], storage_options=settings)

    by_them([100])
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(by_them, range(101, 120))
        for number in range(8):
            trial.write("in.csv", f"id,k\n{number},a b/%\n".encode())
            trial.run("split in.csv --append -o '@/a table'")
        running.result()
    trial.run("delete '@/a table' --where 'id IN (0, 100)'")
    found = DeltaTable(url, storage_options=settings).to_pyarrow_table()["id"].to_pylist()
    expect(sorted(found) == [*range(1, 8), *range(101, 120)], f"the table has {sorted(found)}")


def adoption(trial):
    for day in (1, 2):
        pyarrow.parquet.write_table(pa.table({"id": [day, 9], "v": [0, 0]}), file := io.BytesIO())
        trial.write(f"t/day={day}/data_0.parquet", file.getvalue())
    theirs = trial.objects("t")["day=2/data_0.parquet"]
    trial.run("delete @/t --where 'id = 1'")
    expect(read(trial, "t") == [("2", "2", "0"), ("9", "1", "0"), ("9", "2", "0")], "it has other rows")
    expect(trial.objects("t")["day=2/data_0.parquet"] == theirs, "a file of theirs is lost")


CHECKS = [changes_agree_with_a_model, killed_changes_of_delta, delta_beside_deltalake, adoption]
