"""A standalone Spark cluster on loopback: a master, and two workers of one core each."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
# Spark starts a speculative attempt only on a host of another name.
WORKER_HOSTS = (LOOPBACK, "localhost")
PATIENCE_SECONDS = 180


def wait_for(what: str, find: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return found


@dataclass(frozen=True)
class Process:
    pid: int

    def _read(self, name: str) -> str:
        with suppress(OSError):
            return Path(f"/proc/{self.pid}/{name}").read_text(errors="replace")
        return ""

    def arguments(self) -> list[str]:
        """Empty once it has ended."""
        return self._read("cmdline").split("\0")[:-1]

    def state(self) -> str:
        return self._read("stat").rpartition(") ")[2][:1]

    def children(self) -> list["Process"]:
        with suppress(OSError):
            threads = os.listdir(f"/proc/{self.pid}/task")
            return [Process(int(pid)) for id in threads for pid in self._read(f"task/{id}/children").split()]
        return []

    def descendants(self) -> list["Process"]:
        return [each for child in self.children() for each in [child, *child.descendants()]]

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)


@dataclass(frozen=True)
class Cluster:
    url: str
    workers: list[Process]
    # For whatever is submitted to it.
    environment: dict[str, str]

    def executors(self) -> list[Process]:
        # A worker also has a dead child, left by the script that started it.
        return [child for worker in self.workers for child in worker.children() if child.arguments()]

    def tasks(self, phase: str) -> list[tuple[Process, Process]]:
        """Each process of a running Partita task, after its executor."""
        found = [(executor, each) for executor in self.executors() for each in executor.descendants()]
        return [
            (executor, each) for executor, each in found if each.arguments()[1:3] == ["spark-task", phase]
        ]


@contextmanager
def daemon(name: str, arguments: list[str], log: Path, environment: dict[str, str]) -> Iterator[Process]:
    command = [
        "spark-class",
        f"org.apache.spark.deploy.{name}",
        "--port",
        "0",
        "--webui-port",
        "0",
        *arguments,
    ]
    with log.open("wb") as out:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=out, env=environment, process_group=0
        )
    try:
        yield Process(process.pid)
    finally:
        # A worker's executors are in its group.
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def logged(process: Process, log: Path, pattern: str) -> str:
    def find() -> re.Match[str] | None:
        if process.state() in ("", "Z"):
            raise ChildProcessError(f"Spark did not start:\n{log.read_text()}")
        return re.search(pattern, log.read_text())

    return wait_for(f"{pattern} in {log}", find)[1]


def quick_start_options(folder: Path, environment: dict[str, str]) -> str:
    """Java options under which Spark starts sooner: its classes come from an archive that one run makes."""
    archive, script = folder / "classes.jsa", folder / "shuffle.py"
    script.write_text(
        "from pyspark import SparkContext\n"
        "SparkContext().parallelize([(1, 1), (2, 2)]).partitionBy(2).collect()\n"
    )
    options = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    subprocess.run(
        ["spark-submit", "--master", "local", "--conf", "spark.ui.enabled=false", script],
        env=environment | {"SPARK_SUBMIT_OPTS": f"{options} -XX:ArchiveClassesAtExit={archive}"},
        capture_output=True,
        check=True,
    )
    return f"{options} -XX:SharedArchiveFile={archive}"


@contextmanager
def running(folder: Path, worker_memory: str = "2g", quick_start: bool = False) -> Iterator[Cluster]:
    """Keeps all its files in `folder`, and stops when the block ends or this program is told to.

    `quick_start` is for checks. A benchmark leaves it off, since users' clusters do not have it.
    """
    if not shutil.which("spark-class"):
        sys.exit("error: spark-class is not on PATH: install Java 17 and run `pip install pyspark`")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    folder.mkdir(parents=True)
    environment = os.environ | {
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1",
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }
    if quick_start:
        options = quick_start_options(folder, environment)
        environment["SPARK_DAEMON_JAVA_OPTS"] = options
        environment["SPARK_SUBMIT_OPTS"] = f"{options} '-Dspark.executor.extraJavaOptions={options}'"
    with ExitStack() as stack:
        log = folder / "master.log"
        master = stack.enter_context(daemon("master.Master", ["--host", LOOPBACK], log, environment))
        url = logged(master, log, r"Starting Spark master at (spark://\S+:\d+)\s")
        workers = {}
        for host in WORKER_HOSTS:
            log = folder / f"worker-{host}.log"
            flags = [
                "--host",
                host,
                "--cores",
                "1",
                "--memory",
                worker_memory,
                "--work-dir",
                str(folder / host),
            ]
            workers[log] = stack.enter_context(daemon("worker.Worker", [*flags, url], log, environment))
        for log, worker in workers.items():
            logged(worker, log, "(Successfully registered)")
        yield Cluster(url, list(workers.values()), environment)
