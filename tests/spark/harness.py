"""Runs a job locally and on the cluster, and compares what the two runs leave."""

import json
import os
import random
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cluster import PATIENCE_SECONDS, Cluster
from s3.server import Server

# What the report may say differently: they depend on time, place and memory.
INCIDENTAL = ("seconds", "output", "spills", "spilled_bytes", "merge_passes")


class Failure(Exception):
    """Partita did not do what it should."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


@dataclass
class Run:
    process: subprocess.Popen[bytes]
    log: Path

    def said(self) -> str:
        return self.log.read_text(errors="replace")

    def ends_with(self, status: int) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(PATIENCE_SECONDS)
        found = self.process.returncode
        expect(found == status, f"expected status {status}, but got {found}:\n{self.said()[-6000:]}")
        return self.said()


@dataclass(frozen=True)
class Harness:
    """A check's own folder, which holds two twins: `local` and `spark`."""

    partita: Path
    test_plugins: Path
    cluster: Cluster
    folder: Path
    store: Server
    # Which of the example jobs to run: every so many, from this one on.
    stride: int

    @property
    def twins(self) -> tuple[Path, Path]:
        return self.folder / "local", self.folder / "spark"

    def make_bucket(self) -> str:
        """What the run on Spark leaves in its folder `out` then counts as if it were in that twin."""
        self.store.client.create_bucket(Bucket=self.folder.name)
        return self.folder.name

    def fetch_bucket(self) -> None:
        if self.folder.name in [bucket["Name"] for bucket in self.store.client.list_buckets()["Buckets"]]:
            expect(not self.store.unfinished_uploads(), "uploads were left unfinished")
            shutil.rmtree(self.twins[1] / "out", ignore_errors=True)
            for name, data in self.store.files(self.folder.name, "out").items():
                (self.twins[1] / "out" / name).parent.mkdir(parents=True, exist_ok=True)
                (self.twins[1] / "out" / name).write_bytes(data)

    def write(self, name: str, text: str) -> None:
        for twin in self.twins:
            (twin / name).parent.mkdir(parents=True, exist_ok=True)
            (twin / name).write_text(text)

    @contextmanager
    def started(self, twin: Path, job: str, *flags: str) -> Iterator[Run]:
        """In the twin `spark`, the job runs on the cluster."""
        plugins = ["--plugins", str(self.partita.parent), "--plugins", str(self.test_plugins)]
        command = [str(self.partita), "run", job, *plugins, "--report", f"../{twin.name}.json", *flags]
        if twin.name == "spark" and "--spark" not in flags:
            command += ["--spark", self.cluster.url]
        log = twin.with_suffix(".log")
        with log.open("wb") as out:
            process = subprocess.Popen(
                command, cwd=twin, env=self.cluster.environment, stdin=subprocess.DEVNULL, stderr=out
            )
        try:
            yield Run(process, log)
        finally:
            process.terminate()
            process.wait()

    @contextmanager
    def compared(self, job: str, *spark_flags: str, both: Sequence[str] = ()) -> Iterator[Run]:
        """Gives the run on Spark, which must end as the local run has. Each gets the flags `both`."""
        local, spark = self.twins
        with self.started(local, job, *both) as run:
            run.ends_with(0)
        with self.started(spark, job, *both, *spark_flags) as run:
            yield run
            run.ends_with(0)
        self.fetch_bucket()
        ours, theirs = contents(local / "out"), contents(spark / "out")
        expect(
            ours and sorted(os.listdir(local)) == sorted(os.listdir(spark)),
            f"{job}: it left {os.listdir(spark)}",
        )
        wrong = sorted(name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))
        expect(not wrong, f"{job}: these differ from the local run's: {wrong[:10]}")
        expected, found = figures(local), figures(spark)
        expect(found == expected, f"{job}: the report on Spark is\n{found}\nbut locally\n{expected}")

    def compare(self, job: str, *spark_flags: str, both: Sequence[str] = ()) -> str:
        with self.compared(job, *spark_flags, both=both) as run:
            pass
        return run.said()

    @contextmanager
    def leaving_no_trace(self, job: str, *flags: str) -> Iterator[Run]:
        spark = self.twins[1]
        before = contents(spark)
        with self.started(spark, job, *flags) as run:
            yield run
        after = contents(spark)
        expect(after == before, f"the run left or changed files: {sorted(after.keys() ^ before.keys())}")


def contents(folder: Path) -> dict[str, bytes | str]:
    paths = folder.rglob("*")
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else "folder" for path in paths
    }


def figures(twin: Path) -> dict[str, object]:
    """The report without what depends on the machine, in its steps too."""

    def lasting(fields: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in fields.items() if name not in INCIDENTAL}

    return json.loads(twin.with_suffix(".json").read_text(), object_hook=lasting)


def script(lines: int, keys: int = 5000) -> str:
    """Input for the mapper `probe.script`. Each 1000th line is rejected, and as many go to a named output."""
    rng = random.Random(lines)

    def word() -> str:
        return f"{rng.randrange(keys):x},{rng.randrange(10**6)},{rng.choice('abc')}"

    extras = {7: " !", 8: " @"}
    return "".join(f"{word()} {word()}{extras.get(number % 1000, '')}\n" for number in range(lines))
