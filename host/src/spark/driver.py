"""Partita's Spark driver: driver.py MAP_TASKS REDUCE_TASKS MIB_PER_TASK MIB_PER_CORE.

Its folder also holds `bundle`, the files to ship, and `events`, a pipe to the submitting process.
`partita spark-task` does all the work. This code only carries its frames of shuffled records and each
attempt's JSON report, and looks inside neither.
"""

from __future__ import annotations

import json
import os
import re
import resource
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
# Marks a report in the text of an exception, which is all that Spark keeps of a failed task.
REPORT_PREFIX = "partita report: "
IDLE_SECONDS = 30
# Memory beyond a task's budget, for its Python worker and its plugins.
WORKER_MIB = 128


class Task:
    """One attempt at a task: a `partita spark-task` process on an executor. Closing its input stops it."""

    def __init__(self, phase: str, number: int) -> None:
        context = cast(TaskContext, TaskContext.get())
        shipped = os.path.abspath(SparkFiles.getRootDirectory())
        disks = os.environ.get("SPARK_LOCAL_DIRS", shipped).split(",")
        attempt = context.taskAttemptId()
        numbers = map(str, [number, attempt, int(context.cpus())])
        command = [f"{shipped}/{BINARY}", "spark-task", phase, *numbers, shipped, disks[attempt % len(disks)]]
        pipe = subprocess.PIPE
        # `spark.executor.pyspark.memory` limits address space, of which each arena of malloc reserves much.
        is_limited = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
        environment = {
            "PARTITA_PYTHON": sys.executable,
            **({"MALLOC_ARENA_MAX": "1"} if is_limited else {}),
            **os.environ,
        }
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
        self.input = cast(IO[bytes], self.process.stdin)
        self.output = cast(IO[bytes], self.process.stdout)

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self.process.__exit__(None, None, None)

    def wait_for_report(self, ended: Accumulator[list[str]]) -> str:
        """Raises only if another attempt may succeed, because Spark retries whatever raises."""
        stderr = cast(IO[bytes], self.process.stderr).read().decode(errors="replace")
        if status := self.process.wait():
            is_report = stderr.startswith("{")
            raise RuntimeError(
                REPORT_PREFIX + stderr if is_report else f"partita ended with status {status}: {stderr}"
            )
        ended.add([stderr])
        return stderr


class ReportForwarder(AccumulatorParam["list[str]"]):
    """An accumulator that sends each report to the submitting process as soon as its attempt ends."""

    def __init__(self, events: int) -> None:
        self.events = events

    def zero(self, value: list[str]) -> list[str]:
        return []

    def addInPlace(self, value1: list[str], value2: list[str]) -> list[str]:
        # Spark calls this on the executor, and again on the driver when the attempt ends.
        if TaskContext.get():
            return value1 + value2
        for report in value2:
            send_event(self.events, "Ended", report)
        return value1


def send_event(events: int, kind: str, content: str = "null") -> None:
    """Sends an `Event` of application.rs. `content` is JSON."""
    with open(events, "wb", closefd=False) as pipe:
        pipe.write(f'{{"{kind}":{content}}}\n'.encode())


def shuffle(context: Any, keyed: Any, tasks: int) -> RDD[bytes]:
    """`RDD.partitionBy` without its Python half, which would batch up to a thousand frames in memory."""
    keyed._bypass_serializer = True
    jvm = context._jvm
    pairs = jvm.PairwiseRDD(keyed._jrdd.rdd()).asJavaPairRDD()
    shuffled = pairs.partitionBy(jvm.PythonPartitioner(tasks, 0))
    return RDD(jvm.PythonRDD.valueOfPair(shuffled), context, NoOpSerializer())


def run_tasks(context: SparkContext, maps: int, reduces: int, events: int) -> list[str]:
    """Runs the job, and gives the reports of the attempts that Spark kept in the last stage."""
    nothing: list[str] = []
    ended = context.accumulator(nothing, ReportForwarder(events))

    def map_only_task(number: int, _: Iterable[None]) -> list[str]:
        with closing(Task("map", number)) as task:
            return [task.wait_for_report(ended)]

    def map_task(number: int, _: Iterable[None]) -> Iterator[bytes]:
        with closing(Task("map", number)) as task:
            while len(head := task.output.read(8)) == 8:
                target, length = struct.unpack("<II", head)
                if len(frame := task.output.read(length)) == length:
                    yield struct.pack("!q", target)
                    yield frame
            task.wait_for_report(ended)

    def reduce_task(number: int, frames: Iterable[bytes]) -> list[str]:
        with closing(Task("reduce", number)) as task:
            # If the task has stopped reading, its report says why.
            with suppress(BrokenPipeError):
                for frame in frames:
                    task.input.write(struct.pack("<I", len(frame)))
                    task.input.write(frame)
                task.input.write(bytes(4))
                task.input.flush()
            return [task.wait_for_report(ended)]

    tasks: RDD[None] = context.parallelize([], maps)
    if not reduces:
        return tasks.mapPartitionsWithIndex(map_only_task).collect()
    frames = shuffle(context, tasks.mapPartitionsWithIndex(map_task), reduces)
    return frames.mapPartitionsWithIndex(reduce_task).collect()


def mebibytes(size: str) -> int:
    """Reads a size as Spark does for memory, where a bare number counts mebibytes."""
    number = size.strip().lower().rstrip("bkmgtp")
    unit = size.strip().lower()[len(number) :][:1] or "m"
    return int(number) << 10 * "bkmgtp".index(unit) >> 20


def usual_overhead(conf: SparkConf) -> int:
    """The mebibytes that Spark would give an executor beyond its heap, which the JVM itself needs."""
    on_kubernetes = conf.get("spark.master", "").startswith("k8s")
    factor = float(conf.get("spark.kubernetes.memoryOverheadFactor", "0.4")) if on_kubernetes else 0.1
    least = mebibytes(conf.get("spark.executor.minMemoryOverhead", "384m"))
    return max(least, int(factor * mebibytes(conf.get("spark.executor.memory", "1g"))))


def configuration(mib_per_task: int, mib_per_core: int) -> SparkConf:
    """Gives the user's settings, with Partita's defaults for the rest."""
    # The user's settings are in the JVM, and a SparkConf that is made before it is reached has none.
    SparkContext._ensure_initialized()
    conf = SparkConf()
    task_cores = max(1, int(float(conf.get("spark.task.cpus", "1"))))
    tasks = max(1, int(conf.get("spark.executor.cores", "1")) // task_cores)
    native = tasks * (mib_per_task + task_cores * mib_per_core + WORKER_MIB)
    if not conf.contains("spark.executor.memoryOverheadFactor"):
        conf.setIfMissing("spark.executor.memoryOverhead", f"{usual_overhead(conf) + native}m")
    java_options = "spark.executor.defaultJavaOptions"
    conf.set(java_options, f"-XX:TieredStopAtLevel=1 {conf.get(java_options, '')}")
    conf.setIfMissing("spark.ui.enabled", "false")
    # Waiting for a particular node gains nothing, since the input is as near to one as to another.
    conf.setIfMissing("spark.locality.wait", "0")
    return conf


def is_running_tasks() -> bool:
    context = SparkContext._active_spark_context
    with suppress(Exception):
        tracker = cast(SparkContext, context).statusTracker()
        stages = map(tracker.getStageInfo, tracker.getActiveStageIds())
        return any(stage.numActiveTasks + stage.numCompletedTasks for stage in stages if stage)
    return False


def abort(folder: Path) -> None:
    """Removes the driver's folder and exits, which makes Spark cancel the application."""
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def watch(events: int, folder: Path) -> None:
    """Aborts when the submitting process ends, and warns it if the job is slow to get an executor."""
    pipe = select.poll()
    pipe.register(events, 0)
    if not pipe.poll(IDLE_SECONDS * 1000) and not is_running_tasks():
        with suppress(BrokenPipeError):
            send_event(events, "Idle", str(IDLE_SECONDS))
    pipe.poll()
    abort(folder)


def send_failure(events: int, failure: Exception) -> None:
    """Sends the last attempt's report if the exception holds one, and otherwise Spark's own error."""
    text = str(failure)
    if marked := re.search(re.escape(REPORT_PREFIX) + r"(\{.*\})", text):
        send_event(events, "GaveUp", marked[1])
        return
    traceback.print_exc()
    java = getattr(failure, "java_exception", None)
    lines = (java.toString() if java else f"{type(failure).__name__}: {text}").splitlines()
    # A Python worker's error stands at the end of its traceback.
    cause = [line for line in lines[1:] if re.match(r"[\w.]+Error: ", line)][:1]
    send_event(events, "Failed", json.dumps(" ".join([lines[0], *cause])))


def main() -> None:
    folder = Path(sys.argv[0]).parent
    maps, reduces, mib_per_task, mib_per_core = map(int, sys.argv[1:])
    try:
        events = os.open(folder / "events", os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return abort(folder)
    os.set_blocking(events, True)
    threading.Thread(target=watch, args=(events, folder), daemon=True).start()
    try:
        context = SparkContext(conf=configuration(mib_per_task, mib_per_core))
        for file in (folder / "bundle").iterdir():
            context.addFile(str(file))
        send_event(events, "Started", json.dumps(context.applicationId))
        for report in run_tasks(context, maps, reduces, events):
            send_event(events, "Kept", report)
        send_event(events, "Done")
    except BrokenPipeError:
        abort(folder)
    except Exception as failure:  # noqa: BLE001 (whatever it is, the user must hear of it)
        send_failure(events, failure)
        os._exit(1)
    # The JVM stops the application as it exits, sooner than `context.stop()` would.
    os._exit(0)


if __name__ == "__main__":
    main()
