"""Gets everything that a run needs: the binary, the peers and the data."""

import json
import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]


@dataclass(frozen=True)
class Tools:
    partita: Path
    python: Path
    hadoop_classpath: str | None
    baseline: Path | None


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output_of(*command: str | Path) -> str:
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, cwd=REPOSITORY
    ).stdout.strip()


def build_partita() -> Path:
    output_of("cargo", "build", "--release", "--locked")
    workspace = json.loads(output_of("cargo", "metadata", "--no-deps", "--format-version=1"))
    return Path(workspace["target_directory"], "release", "partita")


def install_peers(folder: Path, with_hadoop: bool) -> Path:
    """Returns a Python that has the pinned peers."""
    python = folder / "venv/bin/python"
    if not (folder / "venv/bin/pip").exists():
        say("installing the peers")
        venv.create(folder / "venv", with_pip=True)
    for pins in ["requirements.txt", "requirements-hadoop.txt"][: 1 + with_hadoop]:
        output_of(python, "-m", "pip", "install", "-q", "--disable-pip-version-check", "-r", HERE / pins)
    return python


def compile_hadoop_jobs(folder: Path, python: Path) -> str:
    """Returns the class path that runs them."""
    pyspark = output_of(python, "-c", "import pyspark; print(pyspark.__path__[0])")
    jars, classes = f"{pyspark}/jars/*", folder / "classes"
    output_of("javac", "-nowarn", "-proc:none", "-cp", jars, "-d", classes, HERE / "HadoopJobs.java")
    return f"{classes}{os.pathsep}{jars}"


def input_path(source: str, scale: float, folder: Path, python: Path) -> Path:
    """Makes an input unless an earlier run has left it."""
    if source.startswith("jobs/"):
        return REPOSITORY / source
    source, _, inside = source.partition("/")
    path = folder / f"scale-{scale:g}" / source
    if not path.exists():
        say(f"making {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"{source}.unfinished")
        output_of(python, HERE / "data.py", source, str(scale), unfinished)
        unfinished.rename(path)
        # Or the kernel would write it out while something is being timed.
        os.sync()
    return path / inside


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe(tools: Tools) -> dict[str, str]:
    """The machine, and the version of each program."""
    about_cpu = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in about_cpu if line.startswith("model name")]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    version = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"
    about = {
        "machine": f"{cores()} cores of {next(iter(models), os.uname().machine)}, {memory / 2**30:.0f} GiB",
        "Partita": output_of(tools.partita, "--version").split()[-1],
        "DuckDB": output_of(tools.python, "-c", version, "duckdb"),
        "Polars": output_of(tools.python, "-c", version, "polars"),
        "chdb": output_of(tools.python, "-c", version, "chdb"),
        **{name: output_of(tools.python, "-c", version, name) for name in ("numpy", "pyarrow", "deltalake")},
        "GNU sort": output_of("sort", "--version").splitlines()[0].split()[-1],
    }
    if tools.hadoop_classpath:
        info = output_of("java", "-cp", tools.hadoop_classpath, "org.apache.hadoop.util.VersionInfo")
        about["Hadoop"] = info.splitlines()[0].split()[-1]
    return about
