"""What the benchmark runs."""

from dataclasses import dataclass, replace
from enum import Enum

import tpch
from outputs import Match


class Program(Enum):
    PARTITA = "Partita"
    DUCKDB = "DuckDB"
    POLARS = "Polars"
    CLICKHOUSE = "ClickHouse"
    NUMPY = "numpy with pyarrow"
    DELTALAKE = "deltalake"
    GNU_SORT = "GNU sort"
    PIPELINE = "Shell pipeline"
    HADOOP = "Hadoop"


@dataclass(frozen=True)
class Contender:
    """One way to do a workload. For Partita, `args` are a command or a job's path in the repository, and flags."""

    program: Program
    args: tuple[str, ...]
    match: Match = Match.EXACT
    variant: str = ""
    # It takes too long to repeat, or is there only to check the output.
    once: bool = False
    # It is compared with another run of Partita, where a tenth matters, so it runs OFTEN times as often.
    often: bool = False
    # A peer's queries are in SCRIPT_PROGRAM.py.
    script: str = "peer"

    @property
    def name(self) -> str:
        return f"{self.program.value}, {self.variant}" if self.variant else self.program.value


@dataclass(frozen=True)
class Workload:
    """`source` names an input of data.py, or a file of the repository. Partita comes first."""

    name: str
    source: str
    contenders: tuple[Contender, ...]
    # The other inputs of a join, which lie beside the first.
    joined: tuple[str, ...] = ()
    # The tables of Partita's job that take a join's inputs, in their order.
    input_keys: tuple[str, ...] = ()
    # The table beside the source that each run starts with as its output.
    table: str = ""

    def with_baseline(self) -> "Workload":
        """Adds another build of Partita, which runs as the first contender does."""
        return replace(self, contenders=(*self.contenders, replace(self.contenders[0], variant=BASELINE)))

    def without_variants(self) -> tuple[Contender, ...]:
        """With no variant left to be compared with, Partita runs no more often than its peers."""
        plain = tuple(each for each in self.contenders if not each.variant)
        return plain if plain == self.contenders else tuple(replace(each, often=False) for each in plain)


OFTEN = 5
SPLIT = "split"
# In Partita's flags, this stands for the folder of the input.
BESIDE = "{beside}"
BASELINE = "baseline"
# The scripts that time a call from Python start so.
FRAME = "frame"
IN_NUMPY = "its partitioner in numpy"
ONE_THREAD = "1 thread"
UNCOMBINED = "no combining in 128 MiB"
SMALL_BUDGET = "in 256 MiB"
BUILT_IN = "built-in sort"
NEW_USER = "std.rows and std.aggregate"
SCALING = ("sort-1x", "sort-10x")
EXAMPLE = "jobs/data/calls.txt"


def partita(job: str, *flags: str, variant: str = "", often: bool = False) -> Contender:
    return Contender(Program.PARTITA, (f"{job}.toml", *flags), variant=variant, often=often)


def on_all_cores_and_one(job: str) -> tuple[Contender, Contender]:
    return partita(job, often=True), partita(job, "--threads", "1", variant=ONE_THREAD, often=True)


def duckdb(*args: str, match: Match = Match.EXACT) -> Contender:
    return Contender(Program.DUCKDB, args, match)


def polars(query: str, match: Match = Match.EXACT) -> Contender:
    return Contender(Program.POLARS, (query,), match)


def gnu_sort(memory: str) -> Contender:
    return Contender(Program.GNU_SORT, (memory,), Match.JOINED)


def hadoop(job: str, match: Match = Match.EXACT, once: bool = True) -> Contender:
    return Contender(Program.HADOOP, (job,), match, once=once)


def workload(name: str, source: str, *contenders: Contender) -> Workload:
    return Workload(name, source, contenders)


# What std.aggregate computes in the place of each everyday job's own reducer.
AGGREGATES = {
    "few-groups": [
        f"{name}({column})"
        for column in ("l_quantity", "l_extendedprice")
        for name in ("count", "sum", "min", "max")
    ],
    "many-groups": ["sum(l_quantity)"],
    "json": ["sum(l_quantity)"],
    "by-day": ["count(*)"],
}


def as_new_user(job: str, match: Match) -> Contender:
    """An everyday job with the default mapper, which sorts keys of numbers by their value."""
    mappers = ["input.1.mapper", "input.2.mapper"] if job == "join" else ["mapper"]
    settings = [*(f"{mapper}.use=std.rows" for mapper in mappers), "output.header=false"]
    settings.append(f"output.format={'csv' if job == 'sort-number' else 'text'}")
    if job in AGGREGATES:
        settings.append(f"reducer={{ use = 'std.aggregate', with.columns = {AGGREGATES[job]} }}")
    flags = (f"--set={setting}" for setting in settings)
    return replace(partita(f"tests/bench/jobs/{job}", *flags, variant=NEW_USER), match=match)


def everyday(name: str, source: str = "tpch/lineitem.csv", job: str = "") -> Workload:
    """A job of `std` components beside all three peers, which need not sort their groups."""
    job = job or name
    match = Match.PRICES if job == "sort-number" else Match.ANY_ORDER
    method = job.replace("-", "_")
    is_shared = job in tpch.QUERIES
    contenders = (
        partita(f"tests/bench/jobs/{job}"),
        *([] if job == "log-regex" else [as_new_user(job, match)]),
        duckdb(*(("shared", "", job) if is_shared else (method,)), match=match),
        polars(method, match),
        Contender(Program.CLICKHOUSE, ("shared", job) if is_shared else (method,), match),
    )
    return Workload(name, source, contenders)


def split(period: str, kinds: tuple[str, str], memory: str = "") -> Workload:
    """lineitem in a folder for each day or month, from one format to another. Polars takes no budget."""
    column, kind = {"day": "l_shipdate", "month": "l_shipmonth"}[period], kinds[1]
    flags = ["--set", f"output.partition_by={column}", "--set", f"output.format={kind}"]
    contenders = [
        replace(
            partita("tests/bench/jobs/split", *flags, *(["--memory", memory] if memory else [])),
            match=Match.ROWS,
        ),
        duckdb("split", memory, column, kind, match=Match.ROWS),
        *([] if memory else [Contender(Program.POLARS, ("split", column, kind), Match.ROWS)]),
    ]
    name = "-".join([period, *kinds, *(["capped"] if memory else [])])
    return workload(name, f"tpch-by-month/lineitem.{kinds[0]}", *contenders)


CONVERSIONS = [("csv", "csv"), ("csv", "parquet"), ("parquet", "parquet")]
DATASETS = [
    *(split(period, kinds) for period in ("month", "day") for kinds in CONVERSIONS),
    *(split(period, ("csv", "parquet"), "256MiB") for period in ("month", "day")),
]
EVERYDAY = [
    everyday("few-groups"),
    everyday("many-groups"),
    everyday("gzip-in", "tpch/lineitem.csv.gz", job="many-groups"),
    everyday("json", "tpch/lineitem.jsonl"),
    everyday("log-regex", "access.log"),
    everyday("by-day"),
    everyday("distinct"),
    everyday("top-3"),
    replace(everyday("join"), joined=("orders.csv",), input_keys=("input.1", "input.2")),
    everyday("sort-number"),
]
DUCKDB_SORT = duckdb("sort", match=Match.JOINED)
SUM = (partita("tests/bench/jobs/sum"), duckdb("sum"))
SPILLING_SORT = (partita("jobs/sort", "--memory", "64MiB", often=True), replace(DUCKDB_SORT, once=True))

WORKLOADS = [
    workload(
        "phone-split",
        "calls.tsv",
        *on_all_cores_and_one("jobs/phone-split"),
        partita("jobs/phone-split", "--no-combine", "--memory", "128MiB", variant=UNCOMBINED),
        duckdb("phone_split", match=Match.NUMBERED_KEYS),
        polars("phone_split"),
        hadoop("phone-split", Match.NUMBERED_KEYS),
    ),
    workload(
        "phone-traffic",
        "calls.tsv",
        *on_all_cores_and_one("jobs/phone-traffic"),
        duckdb("phone_traffic"),
        polars("phone_traffic"),
        hadoop("phone-traffic"),
    ),
    workload(
        "word-parity",
        "words.txt",
        *on_all_cores_and_one("jobs/word-parity"),
        duckdb("word_parity"),
        polars("word_parity"),
        hadoop("word-parity"),
    ),
    workload(
        "sort",
        "records.tsv",
        *on_all_cores_and_one("jobs/sort"),
        DUCKDB_SORT,
        polars("sort", Match.JOINED),
        gnu_sort("4G"),
    ),
    workload(
        "sort-capped",
        "records.tsv",
        partita("jobs/sort", "--memory", "256MiB"),
        duckdb("sort", "256MiB", match=Match.JOINED),
        gnu_sort("256M"),
    ),
    *EVERYDAY,
    workload(
        "tpch-q1",
        "tpch/lineitem.csv",
        partita("jobs/tpch-q1", "--set", "output.format=text"),
        duckdb("shared", "", "tpch-q1", match=Match.ROUNDED),
        polars("tpch_q1", Match.ROUNDED),
    ),
    *DATASETS,
    workload(
        "script-cat",
        "records.tsv",
        partita("tests/bench/jobs/cat"),
        partita("jobs/sort", variant=BUILT_IN),
        Contender(Program.PIPELINE, ("cat", "cat"), Match.JOINED),
    ),
    workload(
        "script-words",
        "few-words.txt",
        partita("jobs/script-count"),
        Contender(Program.PIPELINE, ("python3 scripts/map.py", "python3 scripts/reduce.py")),
    ),
    workload("url-keys", "urls.tsv", *SUM),
    workload("distinct-keys", "distinct.tsv", *SUM),
    workload("hot-key", "skewed.tsv", *SUM),
    workload("sorted-input", "sorted.tsv", partita("jobs/sort"), DUCKDB_SORT),
    workload(
        "1000-reducers",
        "accounts.tsv",
        partita("tests/bench/jobs/1000-reducers"),
        duckdb("many_reducers", match=Match.ANY_ORDER),
    ),
    workload("small-files", "small-files", partita("jobs/phone-traffic"), duckdb("phone_traffic")),
    workload("std-traffic", "calls.tsv", partita("tests/bench/jobs/std-traffic"), duckdb("phone_sums")),
    workload("quoted-csv", "orders.csv", partita("tests/bench/jobs/quoted-csv"), duckdb("csv")),
    workload(
        "5000-folders",
        "tenants.tsv",
        partita("tests/bench/jobs/5000-folders"),
        duckdb("by_key", match=Match.ANY_ORDER),
    ),
    workload(SCALING[0], "records-1x.tsv", *SPILLING_SORT),
    workload(SCALING[1], "records-10x.tsv", *SPILLING_SORT),
    workload(
        "example",
        EXAMPLE,
        partita("jobs/phone-split"),
        hadoop("phone-split", Match.NUMBERED_KEYS, once=False),
    ),
]
