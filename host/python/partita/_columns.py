"""Readies a frame of pandas or Polars for Arrow, which would silently misread a few. The command carries a copy of this file."""

from typing import Any


def only_columns(frame: Any) -> Any:
    """Makes columns of an index, unless it only numbers the rows. It refuses what Arrow would take for a mere number."""
    if not hasattr(frame, "dtypes"):
        return frame
    if not hasattr(frame, "columns"):
        raise TypeError(f"a {type(frame).__name__} is no table: make one of it with to_frame()")
    for name, kind in zip(frame.columns, frame.dtypes, strict=True):
        if str(kind) == "Object" or str(kind).startswith("period["):
            raise TypeError(f"the column {name!r} is {kind}, which no table stores: make it text or a date")
    if not hasattr(frame, "reset_index"):
        return frame
    index = frame.index
    levels = [
        level
        for level, name in enumerate(index.names)
        if (
            index.get_level_values(level).dtype.kind not in "iu"
            if name is None
            else name not in frame.columns
        )
    ]
    return (
        only_columns(frame.reset_index(levels).reset_index(drop=True))
        if levels
        else frame.reset_index(drop=True)
    )
