"""The layout jobs: a partitioner on embeddings, and clustering."""

from outputs import Match
from table_jobs import LINEITEM
from tools import HERE
from workloads import BESIDE, IN_NUMPY, SMALL_BUDGET, SPLIT, Contender, Program, Workload

NEAREST = (
    SPLIT,
    "--partitioner=geo.nearest",
    "--with=column='vector'",
    f"--with=centroids='{BESIDE}/centroids.csv'",
)
NEAREST_IN_NUMPY = (*(flag.replace("geo.", "vectors.") for flag in NEAREST), f"--plugins={HERE}/plugins")
COLUMNS, FILE_SIZE = "l_partkey,l_suppkey", 32 << 20
CLUSTER = (SPLIT, f"--cluster-by={COLUMNS}", f"--max-size={FILE_SIZE}")

LAYOUT_JOBS = [
    Workload(
        "centroids",
        "embeddings/rows.parquet",
        (
            Contender(Program.PARTITA, NEAREST, Match.TABLE_IN_PARTS),
            Contender(Program.PARTITA, NEAREST_IN_NUMPY, Match.TABLE_IN_PARTS, variant=IN_NUMPY),
            Contender(Program.NUMPY, ("nearest",), Match.TABLE_IN_PARTS, script="layout"),
        ),
    ),
    Workload(
        "clustering",
        LINEITEM,
        (
            Contender(Program.PARTITA, CLUSTER, Match.TABLE),
            Contender(Program.PARTITA, (*CLUSTER, "--memory=256MiB"), Match.TABLE, variant=SMALL_BUDGET),
            Contender(Program.DELTALAKE, (COLUMNS, str(FILE_SIZE)), Match.TABLE, script="layout"),
        ),
    ),
]
