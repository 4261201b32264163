"""The results as a table, as JSON and as a chart."""

import json
import math
import statistics
from html import escape

from change_jobs import CHANGE_JOBS
from layout_jobs import LAYOUT_JOBS
from measure import Result, Timing
from memory import Memory
from table_jobs import TABLE_JOBS
from workloads import (
    BASELINE,
    BUILT_IN,
    DATASETS,
    EVERYDAY,
    IN_NUMPY,
    NEW_USER,
    OFTEN,
    ONE_THREAD,
    SCALING,
    SMALL_BUDGET,
    UNCOMBINED,
    Program,
    Workload,
)

Rows = list[list[str]]


def seconds(value: float) -> str:
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}" if value < 10 else f"{value:.1f}"


def size(count: int) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e6 else f"{count:,} B"


def cell(timing: Timing | None) -> str:
    return f"{seconds(timing.median)} s, {timing.peak_mib:,.0f} MiB" if timing else ""


def races(results: list[Result]) -> list[Result]:
    """In the others, the peer only checks the output."""
    return [result for result in results if result.name not in SCALING]


def main_rows(results: list[Result]) -> Rows:
    programs = [each.value for each in Program if any(result.named(each.value) for result in results)]
    rows = [["Workload", "Input", *programs, "Times as fast"]]
    for result in results:
        cells = [cell(result.named(program)) for program in programs]
        rows.append([result.name, size(result.input_bytes), *cells, f"{result.ratio:.2f}"])
    return rows


def among(results: list[Result], workloads: list[Workload]) -> list[Result]:
    return [result for result in results if result.name in [each.name for each in workloads]]


def summed_up_rows(results: list[Result]) -> Rows:
    rows = main_rows(results)
    if results:
        mean = statistics.geometric_mean(result.ratio for result in results)
        weakest = min(results, key=lambda result: result.ratio)
        for label, ratio in (("geometric mean", mean), (f"weakest: {weakest.name}", weakest.ratio)):
            rows.append([label, *[""] * (len(rows[0]) - 2), f"{ratio:.2f}"])
    return rows


def dataset_rows(results: list[Result]) -> Rows:
    rows = main_rows(results)
    rows[0] += ["Files", "Peers' files", "Size beside the smaller peer's"]
    for row, result in zip(rows[1:], results, strict=True):
        smallest = min(peer.output_bytes for peer in result.peers)
        files = ", ".join(f"{peer.files:,}" for peer in result.peers)
        row += [f"{result.partita.files:,}", files, f"{result.partita.output_bytes / smallest:.2f}"]
    return rows


def other_rows(results: list[Result]) -> Rows:
    rows = [["Run", "Partita", "Compared"]]
    for result in results:
        for variant in (ONE_THREAD, UNCOMBINED, SMALL_BUDGET, BUILT_IN, NEW_USER, IN_NUMPY, BASELINE):
            if timing := result.named(f"Partita, {variant}"):
                factor = timing.median / result.partita.median
                rows.append([f"{result.name}, {variant}", cell(timing), f"{factor:.2f} times as long"])
    for result in results:
        if hadoop := result.named(Program.HADOOP.value):
            share = result.partita.median / hadoop.median
            rows.append([result.name, cell(result.partita), f"{share:.2%} of Hadoop's time"])
    scaling = [result for result in results if result.name in SCALING]
    for result in scaling:
        factor = result.partita.median / scaling[0].partita.median
        run = f"{result.name}, {size(result.input_bytes)} in 64 MiB, {result.partita.spills} spills"
        rows.append(
            [run, cell(result.partita), "" if result is scaling[0] else f"{factor:.2f} times as long"]
        )
    return rows


def table(rows: Rows) -> str:
    """Markdown, padded so that it also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in [rows[0], rule, *rows[1:]]
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(results: list[Result], about: dict[str, str], scale: float, repeats: int, memory: Memory) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in about.items() if name != "machine")
    caption = (
        f"Median time of {repeats} and peak resident memory, at scale {scale:g}, on {about['machine']}.\n"
        f'"Times as fast" compares Partita with its fastest peer. {versions}.\n{memory}'
    )
    if any(timing.contender.often for result in results for timing in result.timings):
        caption += (
            f"\nWhere it also runs on one thread or at two sizes, Partita runs {repeats * OFTEN} times."
        )
    if "Hadoop" in about:
        caption += "\nHadoop runs each large workload once."
    sets = (EVERYDAY, TABLE_JOBS, DATASETS, [*LAYOUT_JOBS, *CHANGE_JOBS])
    everyday, table_jobs, datasets, layouts = (among(results, each) for each in sets)
    rest = [result for result in races(results) if result not in everyday + table_jobs + datasets + layouts]
    all_rows = (
        summed_up_rows(everyday),
        summed_up_rows(table_jobs),
        dataset_rows(datasets),
        dataset_rows(layouts),
        main_rows(rest),
        other_rows(results),
    )
    tables = [table(rows) for rows in all_rows if len(rows) > 1]
    return "\n\n".join([*tables, caption]) + "\n"


def as_json(results: list[Result], about: dict[str, str], scale: float, memory: Memory) -> str:
    def figures(timing: Timing) -> dict[str, object]:
        spills = {} if timing.spills is None else {"spills": timing.spills}
        used = {"peak_mib": timing.peak_mib, "needed_bytes": timing.need, "output_bytes": timing.output_bytes}
        return {"median": timing.median, "seconds": timing.seconds, **used, **spills}

    workloads = {
        result.name: {
            "input_bytes": result.input_bytes,
            "ratio": None if result.name in SCALING else result.ratio,
            "contenders": {timing.contender.name: figures(timing) for timing in result.timings},
        }
        for result in results
    }
    return (
        json.dumps(
            {"about": about, "scale": scale, "warm_bytes": memory.warm_bytes, "workloads": workloads},
            indent=2,
        )
        + "\n"
    )


def chart(results: list[Result]) -> str:
    """A bar for each race, from 1 to Partita's ratio on a scale of logarithms. Hadoop would dwarf the rest."""
    width, one, doubling, pitch, top = 720, 400, 95, 15, 40
    raced = [
        each
        for each in races(results)
        if any(peer.contender.program is not Program.HADOOP for peer in each.peers)
    ]
    title = "Times as fast as the fastest peer; left of the line, Partita is slower"
    marks = [f'<text x="{width / 2}" y="22" text-anchor="middle" font-weight="bold">{title}</text>']
    for place, result in enumerate(sorted(raced, key=lambda each: -each.ratio)):
        y, length = top + place * pitch, doubling * max(-2.5, min(3, math.log2(result.ratio)))
        peer = min(result.peers, key=lambda each: each.median).contender.name
        colour, label_x = ("#0969da", one + length + 6) if length > 0 else ("#bc4c00", one + 6)
        marks += [
            f'<text x="10" y="{y + 10}">{escape(result.name)}</text>',
            f'<rect x="{one + min(0, length):.1f}" y="{y}" width="{abs(length):.1f}" height="12" fill="{colour}"/>',
            f'<text x="{label_x:.1f}" y="{y + 10}">{result.ratio:.2f} {escape(peer)}</text>',
        ]
    height = top + len(raced) * pitch + 10
    marks.append(f'<path d="M{one} {top - 6}V{height - 6}" stroke="#1f2328"/>')
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'role="img" font-family="sans-serif" font-size="12" fill="#1f2328">'
    )
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([opening, f"<title>{title}</title>", background, *marks, "</svg>\n"])
