#!/usr/bin/env python3
"""Starts a Spark cluster on loopback, checks `partita run --spark` against local runs, and stops it.

It needs Linux, Python 3.11, Java 17, pyarrow, boto3, and pyspark's commands and `minio` on PATH.
"""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import cluster
import datasets
from cluster import Process, wait_for
from harness import Failure, Harness, Run, contents, expect, script
from s3 import server
from s3.example_jobs import copy_jobs

REPOSITORY = Path(__file__).resolve().parents[2]
SMALL_TASKS = ("--spark-task-size", "600KiB")
CHECKS: dict[str, Callable[[Harness], None]] = {}


def check(function: Callable[[Harness], None]) -> Callable[[Harness], None]:
    CHECKS[function.__name__.replace("_", "-")] = function
    return function


def write_job(harness: Harness, settings: str, lines: int = 100_000, keys: int = 5000) -> None:
    harness.write("input", script(lines, keys))
    common = 'input = { paths = "input", split_size = "100KiB", max_bad_records = 1000 }\noutput.path = "out"'
    harness.write("job.toml", f'mapper = "probe.script"\n{common}\n{settings}\n')


def compare_example_jobs(harness: Harness, names: list[str]) -> None:
    for name in names:
        print(f"  {name}", flush=True)
        # With several inputs or files, each is a task, and so is each partition.
        said = harness.compare(f"jobs/{name}.toml", "--spark-task-size", "200")
        expect("org.apache" not in said and " INFO " not in said, f"Spark's log was shown:\n{said}")


@check
def example_jobs(harness: Harness) -> None:
    names, _ = map(copy_jobs, harness.twins)
    compare_example_jobs(harness, names[:: harness.stride])


@check
def example_jobs_in_s3(harness: Harness) -> None:
    copy_jobs(harness.twins[0])
    names = copy_jobs(harness.twins[1], harness.store, harness.make_bucket())
    compare_example_jobs(harness, names[1 % harness.stride :: harness.stride])


@check
def sampled_sort(harness: Harness) -> None:
    """With secondary sort, named outputs, rejects, compression, and several frames for each reduce task."""
    write_job(
        harness,
        'reducers = 3\npartitioner = "std.range"\nreducer = "probe.list"\noutput.compress = "gzip"',
        lines=500_000,
    )
    harness.compare("job.toml", "--spark-task-size", "4MiB", "--memory", "16MiB", "--threads", "2")
    names = contents(harness.twins[1] / "out")
    expect(
        {"_rejected", "offsets-m-00001.gz", "part-r-00002.gz"} <= names.keys(), f"it wrote {sorted(names)}"
    )


@check
def key_folders(harness: Harness) -> None:
    """Every key has files from several tasks, each of many partitions."""
    write_job(harness, 'reducers = 40\npartitioner = "probe.by-value"\noutput.by_key = true', keys=20)
    harness.compare("job.toml", *SMALL_TASKS)


@check
def map_only(harness: Harness) -> None:
    write_job(harness, 'reducers = 0\noutput.compress = "zstd"')
    harness.compare("job.toml", *SMALL_TASKS)


@check
def tables(harness: Harness) -> None:
    """A task has the columns of files that it does not read, and typed keys cross the shuffle."""
    harness.write("in/1.csv", "k,text\n" + "".join(f'{n % 97}.0,"a\n\\{n}"\n' for n in range(60_000)))
    harness.write("in/2.csv", "more;text;k\n" + "".join(f"{n};;{n % 89 or 'NA'}\n" for n in range(60_000)))
    job = """
        reducers = 3
        input = { paths = "in", header = true }
        mapper = { use = "std.csv", with.key = ["k:number:desc"] }
        partitioner = "std.range"
        output = { path = "out", format = "csv" }
    """
    harness.write("job.toml", job)
    harness.compare("job.toml", *SMALL_TASKS)
    first = contents(harness.twins[1] / "out")["part-r-00000.csv"]
    expect(first.startswith(b'k,text,more\n96.0,"a\n\\96",\n'), f"it starts with {first[:40]}")


for dataset_check in datasets.CHECKS:
    check(dataset_check)


def hold_a_task(harness: Harness, run: Run, phase: str) -> tuple[Process, list[Process]]:
    """Suspends a task once another of its phase has ended. Gives its executor and its processes."""
    wait_for(f"a {phase} task to end", lambda: f"attempt {phase}-" in run.said())

    def suspend() -> tuple[Process, list[Process]] | None:
        expect(run.process.poll() is None, f"the run ended before a {phase} task was caught")
        for executor, task in harness.cluster.tasks(phase):
            # With a child it is the supervisor, which has yet to write the report.
            if task.children():
                task.signal(signal.SIGSTOP)
                time.sleep(0.05)
                if task.state() == "T" and task.children():
                    return executor, [task, *task.children()]
                task.signal(signal.SIGCONT)
        return None

    return wait_for(f"a {phase} task", suspend)


def write_long_job(harness: Harness) -> None:
    write_job(harness, 'reducers = 12\nreducer = "probe.list"', lines=900_000)


def lose_an_executor(harness: Harness, phase: str, *flags: str, both: Sequence[str] = ()) -> str:
    with harness.compared("job.toml", "--spark-task-size", "2MiB", "-v", *flags, both=both) as run:
        executor, task = hold_a_task(harness, run, phase)
        executor.signal(signal.SIGKILL)
        task[0].signal(signal.SIGCONT)
        wait_for("the task to die with its executor", lambda: not any(each.arguments() for each in task))
    expect("ExecutorLostFailure" in run.said(), "Spark lost no task")
    if phase == "reduce":
        expect("Resubmitting" in run.said(), "Spark did not map again")
    return run.said()


@check
def executor_killed_while_mapping(harness: Harness) -> None:
    write_long_job(harness)
    lose_an_executor(harness, "map")


@check
def executor_killed_while_reducing(harness: Harness) -> None:
    write_long_job(harness)
    lose_an_executor(harness, "reduce")


@check
def executor_killed_in_s3(harness: Harness) -> None:
    """With named outputs and rejects. Map tasks that run twice send their files twice, and no secret travels."""
    write_long_job(harness)
    bucket = harness.make_bucket()
    harness.store.put(bucket, "input", (harness.twins[0] / "input").read_bytes())
    both = ["--input", f"s3://{bucket}/input", "--set", "output.compress=zstd"]
    said = lose_an_executor(
        harness, "reduce", "-o", f"s3://{bucket}/out", "--spark-conf", "spark.logConf=true", both=both
    )
    search = ["grep", "-rlF", server.SECRET, harness.folder.parent / "cluster"]
    expect(server.SECRET not in said and subprocess.call(search) == 1, "the secret key has travelled")


@check
def steps_and_appends_in_s3(harness: Harness) -> None:
    """A small step runs on the submitter, and tasks then read its rows. The server copies the files of an append."""
    datasets.write_sales(harness, "in", 20_000, range(3))
    job = """
        input.paths = "in"
        output = { path = "out", format = "parquet", partition_by = ["day"] }
        [[step]]
        mapper.with = { key = ["shop"], value = ["amount"] }
        reducer = "std.sum"
        [[step]]
        name = "rich"
        mapper.with = { where = "amount > 30000", columns = ["amount AS total"], key = ["shop"], value = ["total"] }
        [[step]]
        reducer = "std.join"
        input = [
            { paths = "in", mapper.with = { key = ["shop"], value = ["day"] } },
            { step = "rich", mapper.with = { key = ["shop"], value = ["total"] } },
        ]
    """
    harness.write("job.toml", job)
    output = ("-o", f"s3://{harness.make_bucket()}/out")
    for flags in ((), output):
        with harness.started(harness.twins[0], "job.toml", *flags) as run:
            run.ends_with(0)
    harness.compare("job.toml", *output, "--spark-task-size", "100KiB", both=["--append", "--batch", "again"])


@check
def settings(harness: Harness) -> None:
    """The user's settings win, and Partita's overhead comes on top of Spark's own."""
    write_job(harness, 'reducers = 2\nreducer = "probe.list"')
    given = {
        "spark.executor.memoryOverhead": "12g",
        "spark.locality.wait": "1s",
        "spark.ui.enabled": "FALSE",
        "spark.executor.pyspark.memory": "512m",
        "spark.executor.defaultJavaOptions": "-Dmine=1",
    }
    large = {"spark.master": "local[2]", "spark.executor.memory": "20g", "spark.executor.cores": "2"}
    for conf, expected in [
        (given, given | {"spark.executor.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -Dmine=1"}),
        (large, {"spark.executor.memoryOverhead": f"{2048 + 2 * (512 + 128)}m", "spark.ui.enabled": "false"}),
    ]:
        flags = ["--spark", conf.pop("spark.master")] if "spark.master" in conf else []
        flags += [
            f"--spark-conf={name}={value}" for name, value in (conf | {"spark.logConf": "true"}).items()
        ]
        said = harness.compare("job.toml", "-v", *flags, both=["--overwrite"])
        for name, value in expected.items():
            expect(f"\n{name}={value}\n" in said, f"{name} is not {value}:\n{said[:6000]}")


@check
def killed_task_and_straggler(harness: Harness) -> None:
    """One task dies as if memory had run out. Another stands still, until a speculative attempt wins."""
    write_long_job(harness)
    settings = ["--spark-conf", "spark.speculation=true", "--spark-conf", "spark.speculation.quantile=0.5"]
    with harness.compared("job.toml", "--spark-task-size", "2MiB", "-v", *settings) as run:
        _, (supervisor, _) = hold_a_task(harness, run, "map")
        supervisor.signal(signal.SIGKILL)
        _, straggler = hold_a_task(harness, run, "reduce")
        try:
            run.ends_with(0)
        finally:
            straggler[0].signal(signal.SIGCONT)
    expect("partita ended with status -9" in run.said(), "no task was killed")
    expect("speculatable" in run.said(), "Spark did not speculate")


def fails_with(harness: Harness, words: str, *flags: str) -> str:
    with harness.leaving_no_trace("job.toml", *flags) as run:
        said = run.ends_with(1)
    expect(words in said, f"expected it to say {words!r}:\n{said}")
    expect("Lost task" not in said, "Spark took it for a failure to retry")
    expect("-v" in flags or not ("org.apache" in said or "Traceback" in said), f"it shows a trace:\n{said}")
    return said


@check
def illegal_partition(harness: Harness) -> None:
    write_job(harness, 'reducers = 2\npartitioner = { use = "std.prefix", with.prefixes = ["a", "b"] }')
    with harness.started(harness.twins[0], "job.toml", "--threads", "1") as run:
        locally = run.ends_with(1)
    expect("Illegal partition" in locally, locally)
    said = fails_with(harness, "Illegal partition", "--memory", "64MiB")
    expect(said == locally, f"on Spark it says\n{said}\nbut locally\n{locally}")


@check
def too_many_rejects(harness: Harness) -> None:
    """No task has more than 30 of them."""
    write_job(harness, "")
    fails_with(harness, "`max_bad_records = 60`", *SMALL_TASKS, "--set", "input.max_bad_records=60")


@check
def crash(harness: Harness) -> None:
    write_job(harness, 'reducer = { use = "faulty.reducer", with = { fault = "segfault", call = "reduce" } }')
    fails_with(harness, "reducer faulty.reducer crashed with a segmentation fault", "-v")


def stop_a_run(harness: Harness, run: Run, number: int) -> None:
    wait_for("a task", lambda: len(harness.cluster.tasks("map")) >= 2)
    processes = Process(run.process.pid).descendants() + [task for _, task in harness.cluster.tasks("map")]
    run.process.send_signal(number)
    run.ends_with(-number)
    wait_for("the driver and the task to end", lambda: not any(each.arguments() for each in processes))
    wait_for("the executors to end", lambda: not harness.cluster.executors())


@check
def ctrl_c_and_sigkill(harness: Harness) -> None:
    harness.write("input", "hang\n")
    harness.write("job.toml", 'input.paths = "input"\nmapper = "faulty.mapper"\noutput.path = "out"')
    with harness.leaving_no_trace("job.toml") as run:
        stop_a_run(harness, run, signal.SIGINT)
    expect(run.said() == "error: interrupted by SIGINT\n", f"it said:\n{run.said()}")
    with harness.started(harness.twins[1], "job.toml") as run:
        stop_a_run(harness, run, signal.SIGKILL)
    expect(not (harness.twins[1] / "out").exists(), "the killed run left an output")


def build_test_plugins() -> Path:
    subprocess.run(
        ["cargo", "build", "-q", "--locked", "-p", "probe", "-p", "faulty"], cwd=REPOSITORY, check=True
    )
    about = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=REPOSITORY)
    return Path(json.loads(about)["target_directory"], "debug")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Checks: {', '.join(CHECKS)}.")
    parser.add_argument("partita", type=Path, help="the binary, with the example plugins beside it")
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="what to run (default: all)")
    parser.add_argument(
        "--test-plugins", type=Path, help="a folder with probe and faulty (default: build them)"
    )
    parser.add_argument(
        "--stride", type=int, default=1, help="run only every so many example jobs on each kind of storage"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.checks if name not in CHECKS]:
        parser.error(f"there is no check {unknown[0]}")
    partita, plugins = (options.partita.resolve(), (options.test_plugins or build_test_plugins()).resolve())
    failed = []
    with (
        tempfile.TemporaryDirectory(prefix="partita-check-", ignore_cleanup_errors=True) as folder,
        server.running(Path(folder, "s3")) as store,
        cluster.running(Path(folder, "cluster"), quick_start=True) as spark,
    ):
        for name in options.checks or CHECKS:
            started = time.monotonic()
            try:
                CHECKS[name](Harness(partita, plugins, spark, Path(folder, name), store, options.stride))
                print(f"ok {name} ({time.monotonic() - started:.0f} s)", flush=True)
            except (Failure, TimeoutError) as failure:
                print(f"FAILED {name}: {failure}", flush=True)
                failed.append(name)
    if failed:
        sys.exit(f"error: these checks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
