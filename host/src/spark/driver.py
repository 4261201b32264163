"""Partita's Spark driver: driver.py MAP_TASKS REDUCE_TASKS MIB_PER_TASK MIB_PER_CORE.

Beside it lie `cargo`, the files to ship, and `events`, a pipe to the process that submitted it. All work
is done by `partita spark-task`: this code only carries its parcels and receipts, and reads neither.
"""

from __future__ import annotations

import json
import os
import re
import select
import shutil
import struct
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, cast

from pyspark import RDD, Accumulator, AccumulatorParam, SparkConf, SparkContext, SparkFiles, TaskContext
from pyspark.serializers import NoOpSerializer

BINARY = "partita-binary"
# Marks a receipt in the text of an exception, which is all that Spark keeps of a failed task.
MARK = "partita receipt: "
IDLE_SECONDS = 30
# Beside the tasks' budgets: Spark's own least overhead, and a Python worker and plugins for each task.
EXECUTOR_MIB, WORKER_MIB = 384, 128


class Task:
    """One attempt, on an executor. Closing its input stops it."""

    def __init__(self, side: str, number: int) -> None:
        context = cast(TaskContext, TaskContext.get())
        shipped = os.path.abspath(SparkFiles.getRootDirectory())
        disks = os.environ.get("SPARK_LOCAL_DIRS", shipped).split(",")
        attempt = context.taskAttemptId()
        numbers = map(str, [number, attempt, int(context.cpus())])
        command = [f"{shipped}/{BINARY}", "spark-task", side, *numbers, shipped, disks[attempt % len(disks)]]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
        self.input = cast(IO[bytes], self.process.stdin)
        self.output = cast(IO[bytes], self.process.stdout)

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self.process.__exit__(None, None, None)

    def receipt(self, ended: Accumulator[list[str]]) -> str:
        """Raises only if another attempt may do better: Spark retries whatever raises."""
        said = cast(IO[bytes], self.process.stderr).read().decode(errors="replace")
        if status := self.process.wait():
            is_receipt = said.startswith("{")
            raise RuntimeError(MARK + said if is_receipt else f"partita ended with status {status}: {said}")
        ended.add([said])
        return said


class Ended(AccumulatorParam[list[str]]):
    """Brings each receipt to the driver as soon as its attempt ends."""

    def __init__(self, events: int) -> None:
        self.events = events

    def zero(self, value: list[str]) -> list[str]:
        return []

    def addInPlace(self, value1: list[str], value2: list[str]) -> list[str]:
        if TaskContext.get():
            return value1 + value2
        for receipt in value2:
            tell(self.events, "Ended", receipt)
        return value1


def tell(events: int, kind: str, content: str = "null") -> None:
    with open(events, "wb", closefd=False) as pipe:
        pipe.write(f'{{"{kind}":{content}}}\n'.encode())


def shuffle(context: Any, keyed: Any, tasks: int) -> RDD[bytes]:
    """`RDD.partitionBy` without its Python half, which would batch up to a thousand parcels in memory."""
    keyed._bypass_serializer = True
    jvm = context._jvm
    pairs = jvm.PairwiseRDD(keyed._jrdd.rdd()).asJavaPairRDD()
    shuffled = pairs.partitionBy(jvm.PythonPartitioner(tasks, 0))
    return RDD(jvm.PythonRDD.valueOfPair(shuffled), context, NoOpSerializer())


def run_tasks(context: SparkContext, maps: int, reduces: int, events: int) -> list[str]:
    """Gives the receipts of the last stage."""
    nothing: list[str] = []
    ended = context.accumulator(nothing, Ended(events))

    def map_alone(number: int, _: Iterable[None]) -> list[str]:
        with closing(Task("map", number)) as task:
            return [task.receipt(ended)]

    def map_side(number: int, _: Iterable[None]) -> Iterator[bytes]:
        with closing(Task("map", number)) as task:
            while len(head := task.output.read(8)) == 8:
                reduce_task, length = struct.unpack("<II", head)
                if len(parcel := task.output.read(length)) == length:
                    yield struct.pack("!q", reduce_task)
                    yield parcel
            task.receipt(ended)

    def reduce_side(number: int, parcels: Iterable[bytes]) -> list[str]:
        with closing(Task("reduce", number)) as task:
            # If it has stopped reading, its receipt says why.
            with suppress(BrokenPipeError):
                for parcel in parcels:
                    task.input.write(struct.pack("<I", len(parcel)))
                    task.input.write(parcel)
                task.input.write(bytes(4))
                task.input.flush()
            return [task.receipt(ended)]

    tasks: RDD[None] = context.parallelize([], maps)
    if not reduces:
        return tasks.mapPartitionsWithIndex(map_alone).collect()
    parcels = shuffle(context, tasks.mapPartitionsWithIndex(map_side), reduces)
    return parcels.mapPartitionsWithIndex(reduce_side).collect()


def configuration(mib_per_task: int, mib_per_core: int) -> SparkConf:
    """The user's settings, and defaults for the rest."""
    conf = SparkConf()
    task_cores = max(1, int(float(conf.get("spark.task.cpus", "1"))))
    tasks = max(1, int(conf.get("spark.executor.cores", "1")) // task_cores)
    native = tasks * (mib_per_task + task_cores * mib_per_core + WORKER_MIB)
    if not conf.contains("spark.executor.memoryOverheadFactor"):
        conf.setIfMissing("spark.executor.memoryOverhead", f"{EXECUTOR_MIB + native}m")
    java_options = "spark.executor.defaultJavaOptions"
    conf.set(java_options, f"-XX:TieredStopAtLevel=1 {conf.get(java_options, '')}")
    conf.setIfMissing("spark.ui.enabled", "false")
    # No task is worth delaying for the sake of its place: the input is as near to one node as to another.
    conf.setIfMissing("spark.locality.wait", "0")
    return conf


def is_running_tasks() -> bool:
    context = SparkContext._active_spark_context
    with suppress(Exception):
        tracker = cast(SparkContext, context).statusTracker()
        stages = map(tracker.getStageInfo, tracker.getActiveStageIds())
        return any(stage.numActiveTasks + stage.numCompletedTasks for stage in stages if stage)
    return False


def leave(folder: Path) -> None:
    """Spark cancels the application when its driver exits."""
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def watch(events: int, folder: Path) -> None:
    """Leaves when the submitting process does, and tells it if the job is slow to get an executor."""
    pipe = select.poll()
    pipe.register(events, 0)
    if not pipe.poll(IDLE_SECONDS * 1000) and not is_running_tasks():
        with suppress(BrokenPipeError):
            tell(events, "Idle", str(IDLE_SECONDS))
    pipe.poll()
    leave(folder)


def explain(events: int, failure: Exception) -> None:
    text = str(failure)
    if marked := re.search(re.escape(MARK) + r"(\{.*\})", text):
        tell(events, "GaveUp", marked[1])
        return
    traceback.print_exc()
    java = getattr(failure, "java_exception", None)
    lines = (java.toString() if java else f"{type(failure).__name__}: {text}").splitlines()
    # A Python worker's error stands at the end of its traceback.
    cause = [line for line in lines[1:] if re.match(r"[\w.]+Error: ", line)][:1]
    tell(events, "Failed", json.dumps(" ".join([lines[0], *cause])))


def main() -> None:
    folder = Path(sys.argv[0]).parent
    maps, reduces, mib_per_task, mib_per_core = map(int, sys.argv[1:])
    try:
        events = os.open(folder / "events", os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return leave(folder)
    os.set_blocking(events, True)
    threading.Thread(target=watch, args=(events, folder), daemon=True).start()
    try:
        context = SparkContext(conf=configuration(mib_per_task, mib_per_core))
        for file in (folder / "cargo").iterdir():
            context.addFile(str(file))
        tell(events, "Started", json.dumps(context.applicationId))
        for receipt in run_tasks(context, maps, reduces, events):
            tell(events, "Kept", receipt)
        tell(events, "Done")
    except BrokenPipeError:
        leave(folder)
    except Exception as failure:  # noqa: BLE001 (whatever it is, the user must hear of it)
        explain(events, failure)
        os._exit(1)
    # The JVM stops the application as it exits, sooner than `context.stop()` would.
    os._exit(0)


if __name__ == "__main__":
    main()
