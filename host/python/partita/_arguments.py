"""Turns keywords into a command's flags."""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from numbers import Integral, Real

from ._callables import Callables
from ._flags import Frame

# Only the command's flags of options take TOML. For the others, text in a dict goes as it is.
TAKE_TOML = ("set", "with", "mapper-with")


class Arguments:
    """The flags of one run, and those of its values that a command line cannot hold."""

    def __init__(self, keywords: Mapping[str, object]) -> None:
        self.flags: list[str] = []
        self.frame: Frame | None = None
        self.callables = Callables()
        for keyword, value in keywords.items():
            self.add(keyword.removesuffix("_").replace("_", "-"), value)

    def add(self, flag: str, value: object) -> None:
        if getattr(value, "shape", None) == () and hasattr(value, "item"):
            value = value.item()
        if value is None or value is False:
            return
        if value is True:
            self.flags.append(f"--{flag}")
        elif isinstance(value, str | bytes | os.PathLike):
            self.flags.append(f"--{flag}={os.fsdecode(value)}")
        elif isinstance(value, Real):
            self.add(flag, str(value).removesuffix(".0"))
        elif isinstance(value, timedelta):
            self.add(flag, f"{value.total_seconds():f}s")
        elif flag == "input" and hasattr(value, "__arrow_c_stream__"):
            if self.frame is not None:
                raise TypeError("a run reads one frame: concatenate them first")
            self.frame = value
            self.add(flag, "-")
        elif flag == "plugins" and callable(value):
            self.callables.add(value, None)
        elif callable(value):
            self.add(flag, self.callables.add(value, flag))
        elif isinstance(value, Mapping) and flag != "input":
            for key, item in value.items():
                self.add(flag, f"{key}={toml(item) if flag in TAKE_TOML else item}")
        elif isinstance(value, Iterable) and not isinstance(value, Mapping):
            for item in value:
                self.add(flag, item)
        else:
            due = (
                "a path, paths, or a collected frame with __arrow_c_stream__"
                if flag == "input"
                else "text or a number"
            )
            raise TypeError(f"{flag} must be {due}, not {type(value).__name__}")


def toml(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real):
        return repr(int(value) if isinstance(value, Integral) else float(value))
    if isinstance(value, str | bytes | os.PathLike):
        # JSON's strings are TOML's, but for this one character.
        return json.dumps(os.fsdecode(value), ensure_ascii=False).replace("\x7f", r"\u007f")
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{toml(str(key))} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Iterable):
        return "[" + ", ".join(map(toml, value)) + "]"
    raise TypeError(f"an option cannot be {value!r}")
