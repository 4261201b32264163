"""What a user's type checker must accept and refuse. An `ignore` that is not needed is an error too."""

from pathlib import Path
from typing import Any

import partita
import polars as pl


@partita.partitioner(columns=["id"])
def first(batch: Any, reducers: int) -> list[int]:
    return [0] * len(batch)


def use(frame: pl.DataFrame) -> int:
    answers: list[int] = first([], 2)
    partita.split([Path("a.csv"), "b.csv"], "out", by="year", with_={"n": 1}, partitioner=first)
    partita.split(frame, "out", overwrit=True)  # type: ignore[call-arg]
    partita.split(frame, "out", max_rows="many")  # type: ignore[arg-type]
    partita.vacuum("out", by="year")  # type: ignore[call-arg]
    return len(answers) + len(partita.run("job.toml", input=frame))
