import datetime
import functools
import hashlib
import os
import re
import signal
import subprocess
import textwrap
import threading
from pathlib import Path

import numpy as np
import partita
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from partita._command import executable
from results import eventually, files, ids_by_partition, is_running, table

IDS = range(1, 101)
BY_CUSTOMER = {part: [id for id in IDS if id * 7 % 10 % 4 == part] for part in range(4)}
REGION = '''
    """My own."""
    @partita.partitioner
    def region(batch, reducers):
        """By customer"""
        return batch["customer"].to_numpy() % reducers
'''
JOB = 'reducers = 4\ninput.paths = ["orders.csv"]\noutput = { path = "out", format = "parquet" }\n'


def split(**flags):
    return partita.split("orders.csv", "out", **{"format": "parquet", **flags})


def test_a_lambda_places_rows_by_typed_columns():
    column = "customer"
    split(partitioner=lambda batch, reducers: batch[column].to_numpy() % reducers, reducers=4)
    assert ids_by_partition("out") == BY_CUSTOMER


def test_the_bytes_depend_on_neither_threads_nor_the_seed_of_hashes():
    def by_hash(batch, reducers):
        return [hash(name) % reducers for name in batch["name"].to_pylist()]

    frame = pl.select(id=pl.int_range(500_000)).with_columns(name="name " + pl.col("id").cast(pl.String))
    for threads in (1, 3):
        partita.split(
            frame, f"out{threads}", partitioner=by_hash, reducers=5, threads=threads, format="parquet"
        )
    assert files("out1") == files("out3")
    assert len(files("out1")) == 5


def test_a_file_works_with_every_command(plugin, command):
    path = plugin(REGION)
    Path("job.toml").write_text(JOB + 'partitioner = "mine.region"')
    report = partita.run("job.toml")
    assert ids_by_partition("out") == BY_CUSTOMER
    assert report["plugins"][0]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    for words in (["plugins"], ["plugins", "mine"]):
        assert re.search(r"partitioner +mine.region +By customer", command(*words).stdout)
    assert "partition" in command("check", "job.toml", "-o", "other").stdout
    assert ", 0 failed, 0 skipped" in command("verify", "--job", "job.toml").stdout
    Path("job.toml").write_text(JOB + 'partitioner = "mine.region"\nmapper.with.key = ["customer"]')
    assert command("which", "job.toml", "7", "9").stdout.split() == ["7", "3", "9", "1"]


def test_verify_finds_answers_that_depend_on_the_batch(plugin, command):
    plugin("""
        @partita.partitioner(columns={"id": "int64"})
        def dealt(batch, reducers):
            return [row % reducers for row in range(len(batch))]
    """)
    assert re.search(r"(?i)fail.*batching", command("verify", "mine", status=1).stdout)


def test_pins_hold_and_only_a_named_file_runs(plugin, command):
    path = plugin('open("mine-ran", "w")\n__version__ = "1.2.0"\n' + textwrap.dedent(REGION))
    for name in ("other", "json", "numpy"):
        plugin('open("other-ran", "w")\n@partita.mapper\ndef copy(batch): return batch', name)
    Path("struct.py").write_text('open("other-ran", "w")')
    assert "other.copy" in command("plugins").stdout
    with pytest.raises(partita.Error, match="SHA-256"):
        split(partitioner="mine.region", reducers=4, set={"partitioner.sha256": "0" * 64})
    assert not Path("mine-ran").exists()
    with pytest.raises(partita.Error, match=r"pins version `2`"):
        split(partitioner="mine.region", reducers=4, set={"partitioner.version": "2"})
    pins = {"partitioner.version": "1.2", "partitioner.sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    split(partitioner="mine.region", reducers=4, set=pins)
    assert not Path("other-ran").exists()


def test_a_class_takes_options_and_declares_its_columns(plugin):
    plugin("""
        from pathlib import Path
        @partita.partitioner
        class listed:
            def __init__(self, names: Path, column: str = "country", weight: float = 1, notes=None):
                assert (weight, notes) == (float("inf"), {"a": ["1", 2, '"\\x7f']})
                self.names = pa.array(names.read_text().split())
                self.columns, self.partitions = [column], len(self.names)
            def __call__(self, batch, reducers):
                assert batch.num_columns == 1
                return pc.index_in(batch[0], self.names)
    """)
    Path("names").write_text("NO PE JP")
    options = {"names": Path("names"), "weight": float("inf"), "notes": {"a": ["1", 2, '"\x7f']}}
    split(partitioner="mine.listed", with_=options)
    assert ids_by_partition("out") == {part: [id for id in IDS if id % 3 == part] for part in range(3)}
    with pytest.raises(partita.Error, match="did you mean `names`"):
        split(partitioner="mine.listed", with_={"name": "names"}, overwrite=True)


def test_a_function_works_in_any_expression():
    @partita.function(takes=["int64", "int64"], returns="int32")
    def rest(numbers, divisors):
        return [a % b for a, b in zip(numbers.to_pylist(), divisors.to_pylist(), strict=True)]

    split(plugins=[rest], where="python.rest(id, 10) = 3", column="python.rest(id, 4) AS r", by="country")
    assert table("out").select(["id", "r"]).to_pylist() == [
        {"id": id, "r": id % 4} for id in range(3, 100, 10)
    ]
    assert table("out")["r"].type == pa.int32()
    with pytest.raises(partita.Error, match=r"takes \(int64, int64\), not 1"):
        split(plugins=[rest], where="python.rest(id) = 3", overwrite=True)


MAPPERS = {
    "adds": (lambda batch: batch.append_column("n", pc.multiply(batch["id"], 2)), IDS),
    "filters": (lambda batch: batch.filter(pc.less(batch["id"], 4)), [1, 2, 3]),
    "in pandas": (lambda batch: batch.to_pandas().query("id in [2, 50, 53]"), [2, 50, 53]),
    "in polars": (lambda batch: pl.DataFrame(batch).filter(pl.col("id") > 98).select("id"), [99, 100]),
    "repeats": (
        lambda batch: {
            "id": pa.array([id for id in batch["id"].to_pylist() for _ in range(3 - id)], pa.int64())
        },
        [1, 1, 2],
    ),
}


@pytest.mark.parametrize("name", MAPPERS)
def test_a_mapper_gives_any_rows(name):
    mapper, ids = MAPPERS[name]
    split(mapper=mapper)
    assert table("out")["id"].to_pylist() == list(ids)
    assert not any(name.startswith("_") for name in table("out").column_names)


def test_a_mapper_keeps_the_columns_that_it_does_not_read():
    @partita.mapper(columns=["id"], returns={"copy": "string"}, keeps_columns=True)
    def twice(batch):
        sources = [row for row, id in enumerate(batch["id"].to_pylist()) if id == 2 for _ in "ab"]
        return {"copy": ["a", "b"][: len(sources)]}, sources

    split(mapper=twice, format="csv")
    assert [*files("out").values()] == [b"id,customer,country,total,copy\n2,4,JP,2.50,a\n2,4,JP,2.50,b\n"]
    with pytest.raises(partita.Error, match=r"(?s)type of the column `n`.*returns="):
        split(mapper=lambda batch: {"n": batch["id"].to_pylist()}, overwrite=True)


@pytest.mark.parametrize("role", ["partitioner", "mapper"])
def test_rejected_rows_are_bad_records(role):
    def check(batch, reducers=None):
        if any(bad := batch["id"].to_numpy() % 40 == 0):
            raise partita.Reject("a round number", bad)
        return batch if reducers is None else batch["id"].to_numpy() % reducers

    flags = {role: check, "reducers": 2 if role == "partitioner" else None}
    with pytest.raises(partita.Error, match=r"line 41.*a round number"):
        split(**flags)
    split(**flags, set={"input.max_bad_records": 2})
    kept = sorted(id for ids in ids_by_partition("out").values() for id in ids)
    assert kept == [id for id in IDS if id % 40]


FAULTS = {
    "[1 // (id - 57) * 0 for id in batch['id'].to_pylist()]": (
        r"line 58.*ZeroDivisionError.*Traceback.*mine.py\", line 5, in broken\n.*id - 57"
    ),
    "[0]": "gave 1 values for 100 rows",
    "['0'] * len(batch)": "gave string, where int64 is due",
    "[0.0] * len(batch)": "gave double, where int64 is due",
    "[0, 'a'] * 50": "values that make no column",
    "None": "gave NoneType, where a value for each row",
    "[None] * len(batch)": "a null, which is no partition",
    "[9] * len(batch)": "Illegal partition",
    "print('bye') or os._exit(3)": "exited with status 3.*bye",
    "__import__('sys').exit(0)": "SystemExit",
    "__import__('ctypes').string_at(0)": "SIGSEGV.*mine.py",
    "os.kill(os.getpid(), 9)": "killed by SIGKILL",
    "__import__('time').sleep(600) if os.fork() == 0 else os._exit(4)": "exited with status 4",
    "input()": "EOFError",
    "(_ for _ in ()).throw(partita.Reject('why', [100]))": "must name some of the 100 rows",
}


@pytest.mark.parametrize("answer", FAULTS)
def test_a_fault_is_explained_and_leaves_the_old_result(plugin, answer):
    plugin(f"\n@partita.partitioner\ndef broken(batch, reducers):\n    return {answer}\n")
    split()
    old = files("out")
    with pytest.raises(partita.Error, match=f"(?s){FAULTS[answer]}") as failure:
        split(partitioner="mine.broken", reducers=2, overwrite=True)
    assert "mine.broken" in str(failure.value)
    assert files("out") == old


def test_a_file_that_cannot_load_is_explained(plugin, command):
    words = ["split", "orders.csv", "-o", "out", "--partitioner", "mine.region", "--reducers", "2"]
    plugin("def broken(:")
    assert re.search(r"(?s)SyntaxError.*line 2", command(*words, status=1).stderr)
    plugin(REGION)
    missing = {**os.environ, "PARTITA_PYTHON": "/no/python"}
    assert "cannot start /no/python" in command(*words, status=1, env=missing).stderr


def test_what_a_plugin_prints_is_logged_and_joins_no_records(plugin, command):
    plugin("""
        print("loading")
        @partita.mapper
        def noisy(batch):
            os.write(1, b"\\x1b[2Jraw\\n" * 100_000)
            return batch.select(["id"])
    """)
    done = command("split", "orders.csv", "-o", "-", "--mapper", "mine.noisy")
    assert done.stdout.split() == ["id", *map(str, IDS)]
    assert "[mine] loading\n" in done.stderr
    assert "[mine] \\u{1b}[2Jraw\n" in done.stderr


@pytest.mark.parametrize("is_killed", [False, True])
def test_no_process_outlives_the_job(plugin, is_killed):
    plugin(f"""
        import subprocess, time
        @partita.partitioner
        def spawning(batch, reducers):
            with open("ids", "a") as ids:
                print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid, file=ids)
            time.sleep({600 * is_killed})
            return [0] * len(batch)
    """)
    words = ["split", "orders.csv", "-o", "out", "--partitioner", "mine.spawning", "--reducers", "2"]
    run = subprocess.Popen([executable(), *words])
    eventually(lambda: Path("ids").exists() and Path("ids").read_text())
    if is_killed:
        run.kill()
    assert run.wait() == -signal.SIGKILL * is_killed
    eventually(lambda: not any(map(is_running, Path("ids").read_text().split())))


def test_every_command_of_a_new_project_works(command, monkeypatch):
    command("new", "my-own", "--lang", "python")
    monkeypatch.chdir("my-own")
    monkeypatch.setenv("PATH", f"{Path(executable()).parent}:{os.environ['PATH']}")
    lines = re.findall(r"\| `([^`]+)`", Path("README.md").read_text())
    said = [subprocess.run(["sh", "-c", line], check=True, stdout=subprocess.PIPE).stdout for line in lines]
    assert files("out")["part-r-00000.csv"] == b'id,customer,country\n1,"Berg, Kari",NO\n3,"Lund, Ola",NO\n'
    assert files("out") == files("out-split")
    assert sorted(path.name for path in Path("out-bands").glob("band=*")) == ["band=0", "band=2", "band=4"]
    assert b'2,"Quispe, Ana",PE,Q\n' in said[4]
    assert b"0 failed, 0 skipped" in said[5]


@pytest.mark.parametrize(
    "flags",
    [
        {"where": "python.size(id) = 100"},
        {"where": "NOT python.size(id) BETWEEN 0 AND 99 OR id < 0"},
        {"column": "python.size(id) + 1 AS n", "where": "n = 101"},
    ],
)
def test_a_function_gets_whole_batches_inside_an_operator(flags):
    @partita.function(returns="int64")
    def size(values):
        return [len(values)] * len(values)

    assert split(plugins=[size], **flags)["records_out"] == 100


def test_a_mapper_that_keeps_columns_may_not_reorder_rows():
    keeps = partita.mapper(columns=["id"], keeps_columns=True)
    with pytest.raises(partita.Error, match="another order"):
        split(
            mapper=keeps(lambda batch: pl.DataFrame(batch).sort("id", descending=True).with_columns(n="id"))
        )
    split(mapper=keeps(lambda batch: {"id": pc.subtract(101, batch["id"])}))
    assert table("out")["total"][0].as_py() == 100.5


def test_any_callable_keeps_what_it_declares():
    @partita.mapper(columns=["id"], keeps_columns=True)
    def more(batch, *, step=1):
        return {"more": pc.add(batch["id"], step)}

    class Thirds:
        partitions = 3

        def __call__(self, batch, reducers):
            return batch["id"].to_numpy() % reducers

    negate = partita.function(returns="int64")(np.negative)
    column = "python.negative(id) AS minus"
    split(mapper=functools.partial(more, step=5), partitioner=Thirds(), plugins=negate, column=column)
    assert len(files("out")) == 3
    first = {"id": 1, "customer": 7, "country": "PE", "total": 1.5, "more": 6, "minus": -1}
    assert table("out").to_pylist()[0] == first


def test_an_append_needs_the_same_callable():
    split(partitioner=lambda batch, reducers: batch["id"].to_numpy() % reducers, reducers=2)
    more = pa.table({"id": [200]})
    with pytest.raises(partita.Error, match="needs a callable"):
        partita.split(more, "out", append=True)
    with pytest.raises(partita.Error, match="partition"):
        partita.split(more, "out", append=True, partitioner=lambda b, r: (b["id"].to_numpy() + 1) % r)
    partita.split(more, "out", append=True, partitioner=lambda b, r: b["id"].to_numpy() % r)
    assert len(table("out")) == 101


def test_a_callable_that_cannot_travel_is_named():
    lock = threading.Lock()

    def locked(batch):
        return lock and batch

    with pytest.raises(TypeError, match=r"cannot send locked.*\.py file"):
        split(mapper=locked)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("struct<a: int32, b: string>", {"b": "x", "a": 1}),
        ("timestamp(ms)", datetime.datetime.fromisoformat("2024-03-01 09:15:02")),
        ("uint64", 2**63 + 5),
        ("list<float>", [1, 2.5]),
        ("int16", 7.0),
        ("map<string, int64>", [("k", 1)]),
    ],
)
def test_values_take_the_stated_type_if_it_holds_them(kind, value):
    @partita.function(returns=kind)
    def same(ids):
        return [value] * len(ids)

    split(plugins=same, column="python.same(id) AS same")
    assert table("out")["same"][0].as_py() == value


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("int64", 1.5),
        ("uint64", 1.5),
        ("double", 2**53 + 1),
        ("int8", 300),
        ("struct<a: int8>", {"a": 1, "z": 1}),
    ],
)
def test_no_value_changes_to_fit_its_type(kind, value):
    @partita.function(returns=kind)
    def same(ids):
        return [value] * len(ids)

    with pytest.raises(partita.Error, match="it gave"):
        split(plugins=same, column="python.same(id) AS same")


def test_whole_numbers_survive_pandas():
    rows = pa.table({"id": [1, 2], "age": [30, None]})
    partita.split(rows, "out", mapper=lambda batch: batch.to_pandas(), format="parquet")
    assert table("out") == rows
    with pytest.raises(partita.Error, match=r"(?s)no rows.*returns="):
        partita.split(rows, "other", mapper=lambda batch: batch.to_pandas().assign(n=[1] * len(batch)))
