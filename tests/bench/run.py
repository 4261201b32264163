#!/usr/bin/env python3
"""Times Partita against DuckDB, Polars, ClickHouse and other peers, and checks their outputs.

It builds the release binary, installs the peers and makes its data: about 13 GB at scale 1, kept
for the next run. It prints a table, and writes results.md, results.json and results.svg. It needs
Linux and Python 3.11, and Java 17 for Hadoop.
"""

import argparse
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import report
import tools
from change_jobs import CHANGE_JOBS
from frame_jobs import FRAME_JOBS
from layout_jobs import LAYOUT_JOBS
from measure import Failure, Trial, measure
from memory import Cold, Memory, warm
from table_jobs import TABLE_JOBS
from workloads import EVERYDAY, OFTEN, SCALING, WORKLOADS, Program, Workload

ALL = [*WORKLOADS, *TABLE_JOBS, *LAYOUT_JOBS, *CHANGE_JOBS, *FRAME_JOBS]
SETS = {
    "everyday": EVERYDAY,
    "tables": TABLE_JOBS,
    "layouts": LAYOUT_JOBS,
    "changes": CHANGE_JOBS,
    "frames": FRAME_JOBS,
}


def absolute(text: str) -> Path:
    return Path(text).absolute()


def arguments() -> argparse.Namespace:
    names = [*SETS, *(workload.name for workload in ALL)]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=(tools.HERE / "workloads.txt").read_text(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help=f"what to run; {', '.join(SETS)} are sets (default: all)",
    )
    add(
        "--repeats",
        type=int,
        default=3,
        help=f"runs of each program (default: 3); {OFTEN} times as many where Partita is compared with itself",
    )
    add("--scale", type=float, default=1.0, help="multiplies the size of the inputs (default: 1)")
    add("--skip", metavar="PREFIX", help="leave out the workloads whose names start so")
    add("--hadoop", action="store_true", help="also run Hadoop, and the example that only it is timed on")
    add(
        "--no-variants",
        action="store_true",
        help="leave out Partita's runs on one thread or without combining",
    )
    add("--cold", action="store_true", help="rest before each run, instead of warming free memory")
    add("--partita", type=absolute, help="a binary, with its plugins beside it, instead of building one")
    add("--baseline", type=absolute, help="another build of Partita, with its plugins, to run beside it")
    add("--python", type=absolute, help="a Python that has the peers, instead of installing them")
    folder = tools.REPOSITORY / "target/bench"
    add("--folder", type=absolute, default=folder, help="for data, peers and outputs (default: target/bench)")
    add("--results", type=absolute, help="the folder for the results (default: that of --folder)")
    options = parser.parse_args()
    if unknown := [name for name in options.workloads if name not in names]:
        parser.error(f"there is no workload {unknown[0]}; choose from {', '.join(names)}")
    if options.repeats < 1 or not options.scale > 0:
        parser.error("--repeats and --scale must be above 0")
    options.workloads += [each.name for name in options.workloads for each in SETS.get(name, [])]
    return options


def chosen(options: argparse.Namespace) -> list[Workload]:
    workloads = []
    for workload in ALL:
        if options.skip and workload.name.startswith(options.skip):
            continue
        listed = workload.without_variants() if options.no_variants else workload.contenders
        contenders = tuple(each for each in listed if options.hadoop or each.program is not Program.HADOOP)
        if len(contenders) == 1 and workload.name in options.workloads:
            raise Failure(f"{workload.name} needs --hadoop")
        if len(contenders) > 1 and (workload.name in options.workloads or not options.workloads):
            kept = replace(workload, contenders=contenders)
            workloads.append(kept.with_baseline() if options.baseline else kept)
    return workloads


def benchmark(options: argparse.Namespace, memory: Memory) -> bool:
    """Returns whether every workload ran and gave the right output."""
    workloads, folder = chosen(options), options.folder
    python = options.python or tools.install_peers(folder, options.hadoop)
    classpath = tools.compile_hadoop_jobs(folder, python) if options.hadoop else None
    programs = tools.Tools(options.partita or tools.build_partita(), python, classpath, options.baseline)
    about = tools.describe(programs)
    # The two sizes are compared with each other, so they take turns too: a machine's speed drifts.
    heats: dict[object, list[Trial]] = {}
    for workload in workloads:
        source = tools.input_path(workload.source, options.scale, folder, python)
        heat = heats.setdefault(SCALING if workload.name in SCALING else workload.name, [])
        heat.append(Trial(workload, source, folder / "scratch" / workload.name))
    results = [each for heat in heats.values() for each in measure(heat, programs, options.repeats, memory)]
    text = report.markdown(results, about, options.scale, options.repeats, memory)
    destination = options.results or folder
    destination.mkdir(parents=True, exist_ok=True)
    (destination / "results.md").write_text(text)
    (destination / "results.json").write_text(report.as_json(results, about, options.scale, memory))
    (destination / "results.svg").write_text(report.chart(results))
    print(f"\n{text}", end="")
    return len(results) == len(workloads)


def main() -> None:
    options = arguments()
    with nullcontext(Cold()) if options.cold else warm(options.scale) as memory:
        if not benchmark(options, memory):
            raise Failure("some workloads failed, and are not in the results")


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"error: {failure}")
