"""Runs workloads' contenders in turn, and checks every output."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from memory import Memory
from outputs import Digest, Match, differing, digest
from tools import HERE, REPOSITORY, Tools, cores, say
from workloads import BASELINE, BESIDE, FRAME, OFTEN, SPLIT, Contender, Program, Workload


class Failure(Exception):
    """A program failed, or wrote the wrong output."""


@dataclass
class Timing:
    """All runs of one contender."""

    contender: Contender
    seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0.0
    # The bytes that its last run took: its own memory, and the page cache for what it wrote.
    need: int | None = None
    # The files of its output, and their size.
    files: int = 0
    output_bytes: int = 0
    # Partita's alone.
    spills: int | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass
class Result:
    name: str
    input_bytes: int
    timings: list[Timing]

    @property
    def partita(self) -> Timing:
        return self.timings[0]

    @property
    def peers(self) -> list[Timing]:
        return [timing for timing in self.timings if timing.contender.program is not Program.PARTITA]

    @property
    def ratio(self) -> float:
        """How many times as fast as its fastest peer Partita is."""
        return min(peer.median for peer in self.peers) / self.partita.median

    def named(self, name: str) -> Timing | None:
        return next((timing for timing in self.timings if timing.contender.name == name), None)


@dataclass(frozen=True)
class Inputs:
    """What a workload reads, and for a join the table of Partita's job that takes each."""

    paths: list[Path]
    keys: tuple[str, ...]
    # The table that it changes.
    table: Path | None


SCRIPTED = (Program.DUCKDB, Program.POLARS, Program.CLICKHOUSE, Program.NUMPY, Program.DELTALAKE)


def job_and_inputs(job: str, inputs: Inputs) -> list[str | Path]:
    """The start of Partita's command line."""
    if job == SPLIT:
        return [SPLIT, *inputs.paths]
    if not inputs.keys:
        return ["run", REPOSITORY / job, "--input", *inputs.paths]
    settings = [f"--set={key}.paths={path}" for key, path in zip(inputs.keys, inputs.paths, strict=True)]
    return ["run", REPOSITORY / job, *settings]


def command(contender: Contender, tools: Tools, inputs: Inputs, scratch: Path) -> list[str | Path]:
    (first, *rest), source = contender.args, inputs.paths[0]
    output = scratch / "output"
    binary = tools.baseline if tools.baseline and contender.variant == BASELINE else tools.partita
    match contender.program:
        case Program.PARTITA if contender.script == FRAME:
            return [
                tools.python,
                HERE / "frame_partita.py",
                first,
                source,
                output,
                binary,
                scratch / "report",
            ]
        case Program.PARTITA:
            paths: list[str | Path] = ["--output", output, "--report", scratch / "report"]
            rest = [flag.replace(BESIDE, str(source.parent)) for flag in rest]
            is_in_place = first in ("delete", "compact")
            start = [first, *paths[1:]] if is_in_place else [*job_and_inputs(first, inputs), *paths]
            return [binary, *start, "-q", "--set", "output.sync=false", *rest]
        case Program.DUCKDB | Program.POLARS | Program.CLICKHOUSE | Program.NUMPY | Program.DELTALAKE:
            script = HERE / f"{contender.script}_{contender.program.name.lower()}.py"
            return [tools.python, script, first, source, output, *rest]
        case Program.GNU_SORT:
            # Keys are distinct and of one length, so whole lines, which sort faster, give their order.
            flags = [f"--buffer-size={first}", f"--parallel={cores()}", f"--temporary-directory={scratch}"]
            return ["env", "LC_ALL=C", "sort", *flags, "-o", output / "part-r-00000", source]
        case Program.PIPELINE:
            sort = f'LC_ALL=C sort --buffer-size=4G --parallel={cores()} --temporary-directory="$3"'
            line = f'cd "$4" && cat "$1" | {first} | {sort} | {rest[0]} > "$2"'
            return ["sh", "-c", line, "sh", source, output / "part-r-00000", scratch, REPOSITORY / "jobs"]
        case Program.HADOOP:
            java = ["java", "-Xmx4g", "-cp", str(tools.hadoop_classpath)]
            return [*java, "HadoopJobs", first, source, output, scratch]


def run_once(timing: Timing, tools: Tools, inputs: Inputs, scratch: Path, memory: Memory) -> float:
    """Notes what the run used, and gives its seconds."""
    program = timing.contender.program
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    if inputs.table:
        shutil.copytree(inputs.table, scratch / "output")
    elif program not in (Program.PARTITA, Program.HADOOP):
        (scratch / "output").mkdir()
    arguments = command(timing.contender, tools, inputs, scratch)
    environment = {**os.environ, "PARTITA_PYTHON": str(tools.python)}
    with (scratch / "stdout").open("wb") as stdout, (scratch / "stderr").open("wb") as stderr:
        # Every time, since some machines drop files from the cache within seconds.
        read_into_cache(inputs.paths)
        memory.prepare(timing.need)
        started = time.perf_counter()
        process = subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        said = (scratch / "stderr").read_text(errors="replace")[-4000:]
        raise Failure(f"{timing.contender.name} ended with status {process.returncode}:\n{said}")
    if program in SCRIPTED or timing.contender.script == FRAME:
        seconds = float((scratch / "stdout").read_text())
    if program is Program.PARTITA:
        timing.spills = json.loads((scratch / "report").read_text())["spills"]
    # That of the largest process. Linux starts the count at this script's size, about 15 MiB.
    timing.peak_mib = max(timing.peak_mib, usage.ru_maxrss / 1024)
    if (scratch / "output/_delta_log").exists():
        keep_latest_version(scratch / "output")
    sizes = [path.stat().st_size for path in (scratch / "output").rglob("[!_.]*") if path.is_file()]
    timing.files, timing.output_bytes = len(sizes), sum(sizes)
    timing.need = usage.ru_maxrss * 1024 + usage.ru_oublock * 512
    return seconds


def keep_latest_version(table: Path) -> None:
    """Makes a plain folder of a Delta table, by its log."""
    for commit in sorted(table.glob("_delta_log/*.json")):
        for action in map(json.loads, commit.read_text().splitlines()):
            if "remove" in action:
                (table / action["remove"]["path"]).unlink()
    for folder in table.glob("_*"):
        shutil.rmtree(folder)


def files_of(sources: list[Path]) -> list[Path]:
    return [path for source in sources for path in (source, *source.rglob("*")) if path.is_file()]


def read_into_cache(sources: list[Path]) -> None:
    for path in files_of(sources):
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 18):
                pass


def check(contender: Contender, output: Path, expected: Digest, tools: Tools) -> None:
    found = digest(output, contender.match, tools.python)
    if not found:
        raise Failure(f"{contender.name} wrote nothing")
    if wrong := differing(expected, found):
        raise Failure(
            f"{contender.name} and Partita's first run should share {contender.match.value}, "
            f"but differ in {len(wrong)}: {', '.join(wrong[:5])}. Its output is in {output}"
        )


class Trial:
    """A workload that is being measured.

    Every run must agree with Partita's first, and so each of Partita's with each peer's.
    """

    def __init__(self, workload: Workload, source: Path, scratch: Path) -> None:
        table = source.with_name(workload.table) if workload.table else None
        self.inputs = Inputs([source, *map(source.with_name, workload.joined)], workload.input_keys, table)
        input_bytes = sum(path.stat().st_size for path in files_of(self.inputs.paths))
        self.result = Result(workload.name, input_bytes, [Timing(each) for each in workload.contenders])
        self.scratch = scratch
        self.expected: dict[Match, Digest] = {}

    def run(self, timing: Timing, is_timed: bool, tools: Tools, memory: Memory) -> None:
        contender, output = timing.contender, self.scratch / "output"
        seconds = run_once(timing, tools, self.inputs, self.scratch, memory)
        if is_timed:
            timing.seconds.append(seconds)
            say(f"{self.result.name:17} {contender.name:34} {seconds:8.3f} s")
        if self.expected:
            check(contender, output, self.expected[contender.match], tools)
        else:
            matches = {each.contender.match for each in self.result.timings}
            self.expected = {match: digest(output, match, tools.python) for match in matches}
        shutil.rmtree(self.scratch)


def turns(trials: list[Trial], repeats: int) -> Iterator[tuple[Trial, Timing, bool]]:
    """Who runs next, and whether it is timed. An untimed first run shows what memory each needs."""
    everyone = [(trial, timing) for trial in trials for timing in trial.result.timings]
    yield from ((trial, timing, False) for trial, timing in everyone if not timing.contender.once)
    for repeat in range(repeats):
        # Each round starts with another contender, so that none always follows the same one.
        start = repeat % len(everyone)
        order = everyone[start:] + everyone[:start]
        yield from (
            (trial, timing, True) for trial, timing in order if repeat == 0 or not timing.contender.once
        )
        for _ in range(OFTEN - 1):
            yield from ((trial, timing, True) for trial, timing in order if timing.contender.often)


def measure(trials: list[Trial], tools: Tools, repeats: int, memory: Memory) -> list[Result]:
    """Runs all their contenders in turn, and gives the results of those that did not fail."""
    sound = list(trials)
    for trial, timing, is_timed in turns(trials, repeats):
        try:
            if trial in sound:
                trial.run(timing, is_timed, tools, memory)
        except Failure as failure:
            say(f"error: {trial.result.name}: {failure}")
            sound.remove(trial)
    return [trial.result for trial in sound]
