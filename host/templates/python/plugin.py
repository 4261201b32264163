"""A partitioner, a function and a mapper on batches of typed rows."""

import partita
import pyarrow as pa
import pyarrow.compute as pc

__version__ = "0.1.0"


@partita.partitioner(columns={"country": "string"}, partitions=2)
def by_country(batch: pa.RecordBatch, reducers: int, *, home: str = "NO") -> pa.Array:
    """Rows from the home country to partition 0, the rest to 1"""
    return pc.if_else(pc.equal(batch["country"], home), 0, 1).fill_null(1)


@partita.function(takes=["int64", "int64"], returns="int64")
def band(numbers: pa.Array, widths: pa.Array) -> list[int | None]:
    """The lowest number of the band of this width that a number is in"""
    pairs = zip(numbers.to_pylist(), widths.to_pylist(), strict=True)
    return [number - number % width if width and number is not None else None for number, width in pairs]


@partita.mapper(columns={"customer": "string"}, keeps_columns=True)
def initial(batch: pa.RecordBatch) -> dict[str, pa.Array]:
    """Adds the first letter of the customer"""
    return {"initial": pc.utf8_slice_codeunits(batch["customer"], 0, 1)}
