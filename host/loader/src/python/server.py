"""Runs one plugin for the host, which sends requests through the socket at standard input.

A request or a reply is two lengths of eight bytes, a head in JSON, and a body. A body of rows is Arrow IPC.
"""

from __future__ import annotations

import faulthandler
import importlib.util
import inspect
import json
import os
import re
import socket
import struct
import sys
import traceback
import types
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

try:
    import pyarrow as pa  # type: ignore[import-untyped]
except ImportError as missing:
    sys.exit(f"{sys.executable} says: {missing}. Install pyarrow there, or name another in PARTITA_PYTHON")

Head = dict[str, Any]

LENGTHS = struct.Struct("<QQ")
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
# The innermost frames of a traceback say most.
FRAMES_SHOWN = 12


class Fault(Exception):
    """The plugin breaks the contract, where a traceback would show nothing."""


class Misuse(Fault):
    """The job calls a component in a way that it does not take."""


def module_of(name: str, path: str, source: str | bytes) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def first_line(value: object) -> str:
    return "" if isinstance(value, partial) else (value.__doc__ or "").strip().partition("\n")[0]


def parameters(target: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(target).parameters.values())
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
    return [describe(own) for own in parameters(target) if own.kind in kinds[: 1 + inspect.isclass(target)]]


def as_array(values: Any) -> pa.Array:
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__iter__"):
        raise Fault(f"it gave {type(values).__name__}, where a value for each row is due")
    if (
        type(values).__name__ == "ndarray"
        and values.ndim == 1
        and values.dtype.kind in "iuf"
        and values.dtype.isnative
    ):
        # `pa.array` would import pandas, which takes longer than many jobs do.
        buffers = [None, pa.py_buffer(values.ravel())]
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
    try:
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            is_foreign = hasattr(values, "__arrow_c_stream__")
            values = pa.chunked_array(values) if is_foreign else pa.array(values)
    except (pa.ArrowException, OverflowError) as cause:
        raise Fault(f"it gave values that make no column ({cause})") from None
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def as_batch(rows: Any) -> pa.RecordBatch:
    if isinstance(rows, pa.RecordBatch):
        return rows
    if hasattr(rows, "reset_index"):
        # A filter in pandas leaves the rows' old numbers, which are no column.
        rows = rows.reset_index(drop=not any(rows.index.names))
    if hasattr(rows, "__arrow_c_stream__"):
        table = pa.table(rows)
        rows = dict(zip(table.column_names, table.columns, strict=True))
    if not isinstance(rows, Mapping):
        raise Fault(f"it gave {type(rows).__name__}, where a batch, a frame or a dict of columns is due")
    columns = [as_array(values) for values in rows.values()]
    if len(set(map(len, columns))) > 1:
        raise Fault(f"it gave columns of different lengths, {[len(own) for own in columns]}")
    return pa.RecordBatch.from_arrays(columns, names=list(rows))


class Instance:
    """A component with its options."""

    def __init__(self, target: Callable[..., Any], mark: Head, options: Head) -> None:
        files = [own["name"] for own in options_of(target) if own["kind"] == "file"]
        options = {name: Path(value) if name in files else value for name, value in options.items()}
        self.call: Any = target(**options) if inspect.isclass(target) else partial(target, **options)
        # An instance of a class may settle these by its options.
        own = {key: getattr(self.call, key) for key in ("columns", "partitions") if hasattr(self.call, key)}
        self.mark = {**mark, **own}
        self.role = mark["role"]
        self.has_warned = False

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
            self.call(batch, reducers) if self.role == "partitioner" else self.call(*batch.columns)
        )
        if len(values) != len(batch):
            raise Fault(f"it gave {len(values)} values for {len(batch)} rows")
        return pa.RecordBatch.from_arrays([values], names=[""]), None

    def map(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.Array | None]:
        result = self.call(batch)
        if isinstance(result, tuple) and len(result) == 2:
            rows, sources = as_batch(result[0]), as_array(result[1]).cast(pa.uint32())
            if len(sources) != len(rows) or sources.null_count:
                raise Fault(f"it gave {len(rows)} rows, but {len(sources) - sources.null_count} sources")
            return rows, sources
        rows = as_batch(result)
        if len(rows) == len(batch):
            return rows, None
        if self.mark["keeps_columns"]:
            raise Fault(f"it gave {len(rows)} rows for {len(batch)}, so it must return `rows, sources`")
        return rows, self.trace(batch, rows)

    def trace(self, batch: pa.RecordBatch, rows: pa.RecordBatch) -> pa.Array:
        """Finds the sources of a mapper's `rows`: by a column that it passes on, or else row by row."""
        if len(rows) == 0:
            return pa.array([], pa.uint32())
        with suppress(Exception):
            numbered = batch.append_column(SOURCE, pa.array(range(len(batch)), pa.uint32()))
            sources = as_batch(self.call(numbered))[SOURCE].cast(pa.uint32())
            if len(sources) == len(rows) and not sources.null_count:
                return sources
        if not self.has_warned:
            self.has_warned = True
            print("a mapper that drops or repeats rows is much faster if it returns `rows, sources`")
        counts = [len(as_batch(self.call(batch.slice(row, 1)))) for row in range(len(batch))]
        if sum(counts) != len(rows):
            raise Fault(f"it made {len(rows)} rows of a batch, but {sum(counts)} of its rows one by one")
        return pa.array([row for row, count in enumerate(counts) for _ in range(count)], pa.uint32())

    def process(self, batch: pa.RecordBatch, reducers: int, reject: type[Any]) -> tuple[Head, pa.RecordBatch]:
        """The last column of a mapper's rows has their sources, if the head says so."""
        rejected: list[tuple[int, str]] = []
        kept: Sequence[int] = range(len(batch))
        good = batch
        while True:
            try:
                rows, sources = self.apply(good, reducers)
                break
            except reject as rejection:
                bad = indexes(rejection.rows, len(good))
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


def indexes(rows: Any, count: int) -> set[int]:
    """The rows of a rejection."""
    values = as_array(rows)
    listed = values.to_pylist()
    if pa.types.is_boolean(values.type) and len(values) == count:
        listed = [row for row, is_bad in enumerate(listed) if is_bad]
    if not listed or not all(type(row) is int and 0 <= row < count for row in listed):
        raise Fault(f"a rejection must name some of the {count} rows of its batch")
    return set(listed)


class Plugin:
    def load(self, head: Head, source: pa.Buffer) -> Head:
        # The package, where it is installed, takes the decorators that suit this host.
        self.api = module_of("partita.plugin", "<partita>", head["api"])
        found = importlib.util.find_spec("partita")
        if found is None or found.origin is None:
            sys.modules["partita"] = self.api
        # The plugin's folder comes last, so that no file there stands in for a library.
        sys.path.append(os.path.dirname(head["path"]))
        module = module_of(f"partita_plugin_{head['name']}", head["path"], source.to_pybytes())
        self.targets = {name: value for name, value in vars(module).items() if self.api.mark_of(value)}
        components = [
            {
                "name": name,
                "role": self.api.mark_of(target)["role"],
                "takes_batches": True,
                "about": first_line(target),
                "options": options_of(target),
            }
            for name, target in self.targets.items()
        ]
        self.instance = cache(self.create)
        version = str(getattr(module, "__version__", ""))
        return {"version": version, "about": first_line(module), "components": components}

    def create(self, component: str, options: str) -> Instance:
        target = self.targets[component]
        return Instance(target, self.api.mark_of(target), json.loads(options))

    def answer(self, head: Head, body: pa.Buffer) -> tuple[Head, pa.Buffer | bytes]:
        if head["request"] == "load":
            return self.load(head, body), b""
        instance = self.instance(head["component"], head["options"])
        if head["request"] == "declare":
            return instance.declare(head["arguments"]), b""
        batch = pa.ipc.open_stream(body).read_next_batch()
        try:
            reply, rows = instance.process(batch, head["reducers"], self.api.Reject)
        except Fault:
            raise
        except Exception as cause:
            return failure(cause, instance.culprit(batch, head["reducers"], type(cause))), b""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_batch(rows)
        return reply, sink.getvalue()


def failure(cause: BaseException, row: int = -1) -> Head:
    if isinstance(cause, Fault):
        message = str(cause)
    else:
        shown = traceback.TracebackException.from_exception(cause)
        frames = [frame for frame in shown.stack if frame.filename != "<string>"]
        shown.stack = traceback.StackSummary.from_list(frames[-FRAMES_SHOWN:])
        summary = f"{type(cause).__name__}: {cause}".splitlines()[0]
        message = summary + "\n" + "".join(shown.format())
    # JSON would carry half of a surrogate pair, which is no text.
    message = message.rstrip().encode(errors="backslashreplace").decode()
    return {"failure": {"message": message, "row": row, "is_misuse": isinstance(cause, Misuse)}}


def receive(host: socket.socket, size: int) -> pa.Buffer:
    received = pa.allocate_buffer(size)
    rest = memoryview(received)
    while rest:
        rest = rest[host.recv_into(rest, 0, socket.MSG_WAITALL) or os._exit(0) :]
    return received


def serve() -> None:
    host = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    faulthandler.enable()
    plugin, own_id = Plugin(), os.getpid()
    while True:
        head, body = (receive(host, size) for size in LENGTHS.unpack(receive(host, LENGTHS.size)))
        try:
            reply, rows = plugin.answer(json.loads(head.to_pybytes()), body)
        except BaseException as cause:
            reply, rows = failure(cause), b""
        # A child that the plugin has forked must not answer too.
        if os.getpid() != own_id:
            os._exit(0)
        text = json.dumps(reply).encode()
        host.sendall(LENGTHS.pack(len(text), len(rows)) + text)
        host.sendall(rows)


if __name__ == "__main__":
    serve()
