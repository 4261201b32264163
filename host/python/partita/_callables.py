"""Makes a plugin of callables, which may exist in no file: a notebook's, or a lambda."""

import base64
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .plugin import mark_of

PLUGIN = "python"
# The roles whose decorators need no arguments.
PLAIN_ROLES = ("partitioner", "mapper")


class Callables:
    """The source of the plugin `python`."""

    def __init__(self) -> None:
        self.lines: dict[str, str] = {}

    def add(self, target: Callable[..., Any], role: str | None) -> str:
        """Gives the name that a job calls it. A decorator's role comes before the one that is given here."""
        is_marked = mark_of(target) is not None
        name = getattr(target, "__name__", "")
        if not is_marked and role not in PLAIN_ROLES:
            raise TypeError(
                f"mark {name or target} with @partita.function, or pass it as a partitioner or mapper"
            )
        if not name.isidentifier():
            name = role or str((mark_of(target) or {})["role"])
        value = f"_load({base64.b64encode(pickled(target))!r})"
        line = f"{name} = {value}" if is_marked else f"{name} = _partita.{role}({value})"
        if self.lines.setdefault(name, line) != line:
            raise TypeError(f"two callables are named {name}")
        return f"{PLUGIN}.{name}"

    def write(self, folder: Path) -> None:
        start = [
            "import base64 as _base64, pickle as _pickle, partita as _partita",
            "def _load(text): return _pickle.loads(_base64.b64decode(text))",
        ]
        (folder / f"{PLUGIN}.py").write_text("\n".join([*start, *self.lines.values(), ""]), encoding="utf-8")


def pickled(target: Callable[..., Any]) -> bytes:
    import cloudpickle  # type: ignore[import-untyped]

    # The caller's own module goes by value, since importing it would run the caller's script again.
    name = getattr(target, "__module__", "")
    module = sys.modules.get(name)
    is_installed = "-packages/" in str(getattr(module, "__file__", "")) or name in sys.stdlib_module_names
    if module is None or is_installed or name in cloudpickle.list_registry_pickle_by_value():
        return bytes(cloudpickle.dumps(target))
    cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(target))
    finally:
        cloudpickle.unregister_pickle_by_value(module)
