"""Runs one plugin for the host, which sends requests through the socket at standard input.

A request or a reply is two lengths of eight bytes, a head in JSON, and a body. Rows are streams of Arrow IPC, and those of
a request follow an empty batch of the columns that are due.
"""

from __future__ import annotations

import faulthandler
import json
import os
import socket
import struct
import sys
import traceback
import types
from functools import cache, partial

import pyarrow as pa  # type: ignore[import-untyped]
from partita.plugin import mark_of
from partita_instance import Head, Instance, Misuse, options_of
from partita_values import Fault

LENGTHS = struct.Struct("<QQ")
# The innermost frames of a traceback say most.
FRAMES_SHOWN = 12
LONGEST_LINE = 500


def first_line(value: object) -> str:
    text = vars(value).get("__doc__") if isinstance(value, partial) else value.__doc__
    return (text or "").strip().partition("\n")[0]


class Plugin:
    def load(self, head: Head, source: pa.Buffer) -> Head:
        # The plugin's folder comes last, so that no file there stands in for a library.
        sys.path.append(os.path.dirname(head["path"]))
        name = f"partita_plugin_{head['name']}"
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = head["path"]
        exec(compile(source.to_pybytes(), head["path"], "exec", dont_inherit=True), vars(module))
        self.targets = {name: value for name, value in vars(module).items() if mark_of(value)}
        components = [
            {
                "name": name,
                "role": (mark_of(target) or {})["role"],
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
        return Instance(target, mark_of(target) or {}, json.loads(options))

    def answer(self, head: Head, body: pa.Buffer) -> tuple[Head, pa.Buffer | bytes]:
        if head["request"] == "load":
            return self.load(head, body), b""
        instance = self.instance(head["component"], head["options"])
        if head["request"] == "declare":
            return instance.declare(head["arguments"]), b""
        streams = pa.BufferReader(body)
        # Each stream is read to its end, where the next one starts.
        [due], [batch] = (list(pa.ipc.open_stream(streams)) for _ in range(2))
        instance.due = dict(zip(due.column_names, due.schema.types, strict=True))
        try:
            reply, rows = instance.process(batch, head["reducers"])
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
        frames = [frame for frame in shown.stack if not frame.filename.startswith("<partita")]
        shown.stack = traceback.StackSummary.from_list(frames[-FRAMES_SHOWN:])
        summary = f"{type(cause).__name__}: {cause}".splitlines()[0]
        message = summary + "\n" + "".join(shown.format())
    # JSON would carry half of a surrogate pair, which is no text.
    message = "\n".join(line[:LONGEST_LINE] for line in message.rstrip().splitlines())
    message = message.encode(errors="backslashreplace").decode()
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


serve()
