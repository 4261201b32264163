"""The jobs that write and change a Delta table of lineitem, in a folder for each year."""

from outputs import Match
from workloads import SMALL_BUDGET, SPLIT, Contender, Program, Workload

KEY, SUPPLIER, COLUMNS, FILE_SIZE = (
    "l_orderkey,l_linenumber",
    "l_suppkey = 42",
    "l_partkey,l_suppkey",
    32 << 20,
)


def change(name: str, source: str, flags: tuple[str, ...], *theirs: str) -> Workload:
    contenders = (
        Contender(Program.PARTITA, flags, Match.TABLE),
        Contender(Program.PARTITA, (*flags, "--memory=256MiB"), Match.TABLE, variant=SMALL_BUDGET),
        Contender(Program.DELTALAKE, (name, *theirs), Match.TABLE, script="change"),
    )
    return Workload(
        f"delta-{name}", f"changes/{source}", contenders, table="" if name == "write" else "table"
    )


CHANGE_JOBS = [
    change("write", "lineitem.parquet", (SPLIT, "--by=year", "--format=delta")),
    change("upsert", "updates.parquet", (SPLIT, f"--upsert={KEY}"), KEY),
    change("delete", "table", ("delete", f"--where={SUPPLIER}"), SUPPLIER),
    change(
        "cluster",
        "table",
        ("compact", f"--cluster-by={COLUMNS}", f"--max-size={FILE_SIZE}"),
        COLUMNS,
        str(FILE_SIZE),
    ),
]
