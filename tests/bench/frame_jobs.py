"""The jobs from Python: a frame of Polars that is in memory already goes into a folder for each value of a column."""

from outputs import Match
from table_jobs import LINEITEM
from workloads import FRAME, Contender, Program, Workload


def frame_job(name: str, source: str, column: str) -> Workload:
    programs = (Program.PARTITA, Program.POLARS)
    return Workload(
        name, source, tuple(Contender(own, (column,), Match.TABLE, script=FRAME) for own in programs)
    )


FRAME_JOBS = [
    frame_job("small-frame", "small.parquet", "label"),
    frame_job("large-frame", LINEITEM, "l_shipmode"),
    frame_job("frame-of-doubles", "readings.parquet", "device"),
]
