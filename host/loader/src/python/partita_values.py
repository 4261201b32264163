"""Turns what a plugin gives into Arrow's arrays, and never changes a value to do so."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
from partita._columns import only_columns


class Fault(Exception):
    """The plugin breaks the contract, where a traceback would show nothing."""


def as_array(values: Any, due: pa.DataType | None = None) -> pa.Array:
    """Gives them the type that is `due` if it holds them. The host refuses any other."""
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__iter__"):
        raise Fault(f"it gave {type(values).__name__}, where a value for each row is due")
    if due is not None and isinstance(values, list) and (pa.types.is_map(due) or pa.types.is_uint64(due)):
        # pyarrow infers neither type, and would cut a fraction off to make one.
        with suppress(pa.ArrowException, OverflowError):
            array = pa.array(values, due)
            if values in (array.to_pylist(), array.to_pylist(maps_as_pydicts="strict")):
                return array
    try:
        array = inferred(values)
    except (pa.ArrowException, OverflowError) as cause:
        raise Fault(f"it gave values that make no column ({cause})") from None
    if due is None or array.type == due or not is_alike(array.type, due):
        return array
    if pa.types.is_floating(array.type) and pa.types.is_integer(due):
        # numpy and pandas hold whole numbers so once one is null.
        array = pa.array(array.to_numpy(zero_copy_only=False), from_pandas=True)
    try:
        return array.cast(due)
    except pa.ArrowException as cause:
        raise Fault(f"it gave a value that is no {due} ({cause})") from None


def inferred(values: Any) -> pa.Array:
    if type(values).__name__ == "ndarray" and values.ndim == 1:
        kind = values.dtype
        if kind.kind in "iuf" and kind.isnative:
            # `pa.array` would import pandas, which takes longer than many jobs do.
            return pa.Array.from_buffers(
                pa.from_numpy_dtype(kind), len(values), [None, pa.py_buffer(values.ravel())]
            )
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.chunked_array(values) if hasattr(values, "__arrow_c_stream__") else pa.array(values)
    if getattr(values.type, "extension_name", "") == "pandas.period":
        raise Fault("it gave periods, which no table stores: make them text or dates")
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def is_alike(own: pa.DataType, due: pa.DataType) -> bool:
    """Whether they differ only in widths or units, so that a cast that would lose something fails."""
    types = pa.types

    def both(*tests: Any) -> bool:
        return all(any(test(kind) for test in tests) for kind in (own, due))

    if both(types.is_list, types.is_large_list, types.is_fixed_size_list):
        return is_alike(own.value_type, due.value_type)
    if both(types.is_struct):
        members = {member.name: member.type for member in due}
        return all(member.name in members and is_alike(member.type, members[member.name]) for member in own)
    if both(types.is_timestamp):
        return (own.tz is None) == (due.tz is None)
    return bool(
        types.is_null(own)
        or own == due
        or both(types.is_integer, types.is_floating)
        or both(types.is_decimal)
        or both(types.is_time)
        or both(types.is_duration)
        or both(types.is_string, types.is_large_string, types.is_string_view)
    )


def as_batch(rows: Any, due: Mapping[str, pa.DataType]) -> pa.RecordBatch:
    if hasattr(rows, "__arrow_c_stream__") and not isinstance(rows, pa.RecordBatch):
        rows = pa.table(only_columns(rows))
    if isinstance(rows, pa.RecordBatch | pa.Table):
        named = list(zip(rows.column_names, rows.columns, strict=True))
    elif isinstance(rows, Mapping):
        named = list(rows.items())
    else:
        raise Fault(f"it gave {type(rows).__name__}, where a batch, a frame or a dict of columns is due")
    columns = [as_array(values, due.get(name)) for name, values in named]
    if len(set(map(len, columns))) > 1:
        raise Fault(f"it gave columns of different lengths, {[len(own) for own in columns]}")
    return pa.RecordBatch.from_arrays(columns, names=[name for name, _ in named])


def as_indexes(rows: Any, count: int) -> set[int]:
    """The rows of a rejection."""
    values = as_array(list(rows) if isinstance(rows, set) else rows)
    listed = values.to_pylist()
    if pa.types.is_boolean(values.type) and len(values) == count:
        listed = [row for row, is_bad in enumerate(listed) if is_bad]
    if not listed or not all(type(row) is int and 0 <= row < count for row in listed):
        raise Fault(f"a rejection must name some of the {count} rows of its batch")
    return set(listed)
