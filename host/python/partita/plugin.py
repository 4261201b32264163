"""Marks the partitioners, functions and mappers of a plugin.

The `partita` command carries a copy of this file, so a plugin also loads where the package is not installed.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast, overload

__all__ = ["Reject", "function", "mapper", "partitioner"]

Target = TypeVar("Target", bound=Callable[..., Any])
Columns = Sequence[str] | Mapping[str, str]

MARK = "__partita__"


class Reject(Exception):
    """Makes bad records of these rows of a batch. The component is then called again without them.

    `rows` are their indexes, or a boolean for each row of the batch.
    """

    def __init__(self, reason: str, rows: Iterable[Any]) -> None:
        super().__init__(reason)
        self.rows = rows


def marked(target: Target, **mark: object) -> Target:
    if not callable(target):
        raise TypeError(f"a {mark['role']} must be a function or a class, not {target!r}")
    if mark_of(target) is None:
        # A bound method or a built-in function takes no attributes.
        with suppress(AttributeError, TypeError):
            setattr(target, MARK, mark)
            return target
    wrapper = functools.update_wrapper(functools.partial(target), target, ("__name__", "__doc__"), ())
    setattr(wrapper, MARK, mark)
    return cast(Target, wrapper)


def mark_of(value: object) -> dict[str, Any] | None:
    """What a decorator has said of it, or of what it is a partial call of. A subclass does not inherit that."""
    mark: dict[str, Any] | None = getattr(value, "__dict__", {}).get(MARK)
    return mark_of(value.func) if mark is None and isinstance(value, functools.partial) else mark


@overload
def partitioner(target: Target, /) -> Target: ...
@overload
def partitioner(*, columns: Columns | None = None, partitions: int = 0) -> Callable[[Target], Target]: ...
def partitioner(target: Any = None, /, *, columns: Columns | None = None, partitions: int = 0) -> Any:
    """Marks `f(batch, reducers)`, which gives a partition for each row of a `pyarrow.RecordBatch`.

    The batch has all columns, or just `columns`: their names, or their names and the types to read them as.
    With `partitions`, a job need not say how many reducers it has.
    """
    mark = functools.partial(marked, role="partitioner", columns=columns, partitions=partitions)
    return mark if target is None else mark(target)


def function(*, returns: str, takes: Sequence[str] | None = None) -> Callable[[Target], Target]:
    """Marks `f(*arrays)`, which expressions call as `PLUGIN.NAME(...)`. It gives a value for each row.

    `returns` names the type of those. Each argument is a `pyarrow.Array` of its own type, or of that in `takes`.
    """
    return lambda target: marked(target, role="function", returns={"": returns}, takes=takes)


@overload
def mapper(target: Target, /) -> Target: ...
@overload
def mapper(
    *, columns: Columns | None = None, returns: Mapping[str, str] | None = None, keeps_columns: bool = False
) -> Callable[[Target], Target]: ...
def mapper(
    target: Any = None,
    /,
    *,
    columns: Columns | None = None,
    returns: Mapping[str, str] | None = None,
    keeps_columns: bool = False,
) -> Any:
    """Marks `f(batch)`, which gives the rows to use instead: a batch, a frame, or a dict of columns.

    `columns` is as for a partitioner. `returns` has the names and types of the columns that it gives;
    without that, it is first called on a batch of no rows. With `keeps_columns`, each of its rows also
    has the other columns of the row that it was made of.
    """
    mark = functools.partial(
        marked, role="mapper", columns=columns, returns=returns, keeps_columns=keeps_columns
    )
    return mark if target is None else mark(target)
