"""One component of a plugin with its options: what it declares, and what it makes of a batch."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
from partita.plugin import Reject
from partita_values import Fault, as_array, as_batch, as_indexes

Head = dict[str, Any]

KINDS = {
    "bool": "boolean",
    "int": "integer",
    "float": "float",
    "str": "text",
    "list": "list",
    "dict": "table",
    "Path": "file",
    "PosixPath": "file",
}
# The column by which a mapper's rows are traced to their sources.
SOURCE = "__partita_source__"


class Misuse(Fault):
    """The job calls a component in a way that it does not take."""


def is_class(target: object) -> bool:
    return is_class(target.func) if isinstance(target, partial) else inspect.isclass(target)


def parameters(target: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(
            inspect.signature(target, follow_wrapped=not isinstance(target, partial)).parameters.values()
        )
    except ValueError:
        return [inspect.Parameter("arrays", inspect.Parameter.VAR_POSITIONAL)]


def options_of(target: Callable[..., Any]) -> list[Head]:
    """A class's options are the parameters of its constructor, and a function's its keyword-only ones."""

    def describe(own: inspect.Parameter) -> Head:
        hint = type(own.default) if own.annotation is own.empty else own.annotation
        words = re.findall(r"\w+", getattr(hint, "__name__", str(hint)))
        kind = next((KINDS[word] for word in words if word in KINDS), "any")
        return {"name": own.name, "kind": kind, "required": own.default is own.empty, "about": ""}

    kinds = [inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD]
    return [describe(own) for own in parameters(target) if own.kind in kinds[: 1 + is_class(target)]]


class Instance:
    """A component with its options."""

    def __init__(self, target: Callable[..., Any], mark: Head, options: Head) -> None:
        files = [own["name"] for own in options_of(target) if own["kind"] == "file"]
        options = {name: Path(value) if name in files else value for name, value in options.items()}
        self.call: Any = target(**options) if is_class(target) else partial(target, **options)
        # An instance of a class may settle these by its options.
        holder = self.call.func if isinstance(self.call, partial) else self.call
        own = {key: getattr(holder, key) for key in ("columns", "partitions") if hasattr(holder, key)}
        self.mark = {**mark, **own}
        self.role = mark["role"]
        self.has_warned = False
        # The types of the columns that the request at hand expects.
        self.due: dict[str, pa.DataType] = {}

    def declare(self, arguments: int) -> Head:
        columns, takes, returns = (self.mark.get(key) for key in ("columns", "takes", "returns"))
        if isinstance(columns, str):
            columns = [columns]
        if columns is not None and not isinstance(columns, Mapping):
            columns = dict.fromkeys(columns)
        if self.role == "function":
            self.check_arguments(arguments, takes)
        return {
            "columns": columns
            if columns is None
            else [(name, own and str(own)) for name, own in columns.items()],
            "takes": [str(own) for own in takes or []],
            "returns": returns and [(name, str(own)) for name, own in returns.items()],
            "partitions": int(self.mark.get("partitions", 0)),
            "keeps_columns": bool(self.mark.get("keeps_columns")),
        }

    def check_arguments(self, count: int, takes: list[str] | None) -> None:
        if takes is not None and len(takes) != count:
            raise Misuse(f"it takes ({', '.join(map(str, takes))}), not {count} arguments")
        try:
            inspect.Signature(parameters(self.call)).bind(*range(count))
        except TypeError as cause:
            raise Misuse(f"it cannot take {count} arguments: {cause}") from None

    def apply(self, batch: pa.RecordBatch, reducers: int) -> tuple[pa.RecordBatch, pa.Array | None]:
        """Gives the columns that it makes, and the source of each row if those are not the batch's own."""
        if self.role == "mapper":
            return self.map(batch)
        values = as_array(
            self.call(batch, reducers) if self.role == "partitioner" else self.call(*batch.columns),
            self.due.get(""),
        )
        if len(values) != len(batch):
            raise Fault(f"it gave {len(values)} values for {len(batch)} rows")
        return pa.RecordBatch.from_arrays([values], names=[""]), None

    def map(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.Array | None]:
        result = self.call(batch)
        if isinstance(result, tuple) and len(result) == 2:
            rows, sources = as_batch(result[0], self.due), as_array(result[1]).cast(pa.uint32())
            if len(sources) != len(rows) or sources.null_count:
                raise Fault(f"it gave {len(rows)} rows, but {len(sources) - sources.null_count} sources")
            return rows, sources
        rows = as_batch(result, self.due)
        if len(rows) == len(batch):
            if self.mark.get("keeps_columns"):
                self.check_order(batch, rows)
            return rows, None
        if self.mark.get("keeps_columns"):
            raise Fault(f"it gave {len(rows)} rows for {len(batch)}, so it must return `rows, sources`")
        return rows, self.trace(batch, rows)

    def check_order(self, batch: pa.RecordBatch, rows: pa.RecordBatch) -> None:
        """Catches a mapper that reorders rows, as a join may, by a column that it passes on."""
        for name in sorted({*batch.column_names} & {*rows.column_names}):
            with suppress(pa.ArrowException):
                if rows[name].cast(batch[name].type).equals(batch[name]):
                    continue
            pairs = enumerate(zip(batch[name], rows[name], strict=True))
            row = next((row for row, (old, new) in pairs if repr(old.as_py()) != repr(new.as_py())), None)
            if row is None:
                continue
            alone = as_batch(self.call(batch.slice(row, 1)), self.due)[name].to_pylist()
            if alone != [rows[name][row].as_py()] and alone in ([], [batch[name][row].as_py()]):
                raise Fault(
                    "it gave its rows in another order than it got them, so they would join the wrong columns"
                )

    def trace(self, batch: pa.RecordBatch, rows: pa.RecordBatch) -> pa.Array:
        """Finds the sources of a mapper's `rows`: by a column that it passes on, or else row by row."""
        if len(rows) == 0:
            return pa.array([], pa.uint32())
        with suppress(Exception):
            numbered = batch.append_column(SOURCE, pa.array(range(len(batch)), pa.uint32()))
            sources = as_batch(self.call(numbered), {})[SOURCE].cast(pa.uint32())
            if len(sources) == len(rows) and not sources.null_count:
                return sources
        if not self.has_warned:
            self.has_warned = True
            print("a mapper that drops or repeats rows is much faster if it returns `rows, sources`")
        counts = [len(as_batch(self.call(batch.slice(row, 1)), {})) for row in range(len(batch))]
        if sum(counts) != len(rows):
            raise Fault(f"it made {len(rows)} rows of a batch, but {sum(counts)} of its rows one by one")
        return pa.array([row for row, count in enumerate(counts) for _ in range(count)], pa.uint32())

    def process(self, batch: pa.RecordBatch, reducers: int) -> tuple[Head, pa.RecordBatch]:
        """The last column of a mapper's rows has their sources, if the head says so."""
        rejected: list[tuple[int, str]] = []
        kept: Sequence[int] = range(len(batch))
        good = batch
        while True:
            try:
                rows, sources = self.apply(good, reducers)
                break
            except Reject as rejection:
                bad = as_indexes(rejection.rows, len(good))
                rejected += [(kept[row], str(rejection)) for row in sorted(bad)]
                kept = [row for at, row in enumerate(kept) if at not in bad]
                good = batch.take(pa.array(kept, pa.uint32()))
                if not kept:
                    return {"rejected": rejected, "is_empty": True}, good
        if rejected and self.role != "mapper":
            places = {row: at for at, row in enumerate(kept)}
            rows = rows.take(pa.array(map(places.get, range(len(batch))), pa.uint32()))
        elif rejected:
            sources = pa.array(kept, pa.uint32()).take(list(range(len(kept))) if sources is None else sources)
        if sources is not None:
            rows = rows.append_column(SOURCE, sources)
        return {"rejected": rejected, "has_sources": sources is not None}, rows

    def culprit(self, batch: pa.RecordBatch, reducers: int, kind: type[BaseException]) -> int:
        """The first row that alone raises this kind of exception, found by halving, or -1."""

        def raises(rows: range) -> bool:
            try:
                self.apply(batch.slice(rows.start, len(rows)), reducers)
            except Exception as other:
                return type(other) is kind
            return False

        rows = range(len(batch))
        while len(rows) > 1:
            first, second = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            rows = first if raises(first) else second
        return rows[0] if rows and raises(rows) else -1
