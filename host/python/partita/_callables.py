"""Makes a plugin of callables, which may exist in no file: a notebook's, or a lambda."""

import base64
import sys
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .plugin import mark_of

PLUGIN = "python"
# The roles whose decorators need no arguments.
PLAIN_ROLES = ("partitioner", "mapper")
USE_A_FILE = "save it as a plugin's .py file, and give its name"
LOADER = f"""
import base64, pickle
from partita.plugin import marked
def _load(name):
    try:
        target, mark = pickle.loads(base64.b64decode(_PICKLES[name]))
    except Exception as cause:
        raise RuntimeError(f"{{name}} has not arrived whole ({{cause}}): {USE_A_FILE}") from None
    return marked(target, **mark)
globals().update({{name: _load(name) for name in _PICKLES}})
"""


class Callables:
    """The source of the plugin `python`."""

    def __init__(self) -> None:
        self.pickles: dict[str, bytes] = {}

    def add(self, target: Callable[..., Any], role: str | None) -> str:
        """Gives the name that a job calls it. A decorator's role comes before the one that is given here."""
        mark = mark_of(target) or mark_of(type(target)) or ({"role": role} if role in PLAIN_ROLES else None)
        name = name_of(target, mark["role"] if mark else "it")
        if mark is None:
            raise TypeError(f"mark {name} with @partita.function, or pass it as a partitioner or mapper")
        try:
            # What is pickled by its name would arrive without its mark.
            data = pickled((target, mark), getattr(target, "__module__", ""))
        except Exception as cause:
            raise TypeError(f"cannot send {name} to another process ({cause}): {USE_A_FILE}") from cause
        if self.pickles.setdefault(name, data) != data:
            raise TypeError(f"two callables are named {name}")
        return f"{PLUGIN}.{name}"

    def write(self, folder: Path) -> None:
        pickles = {name: base64.b64encode(data) for name, data in self.pickles.items()}
        (folder / f"{PLUGIN}.py").write_text(f"_PICKLES = {pickles!r}{LOADER}", encoding="utf-8")


def name_of(target: Callable[..., Any], role: str) -> str:
    """A table knows its partitioner by name, so a lambda's tells it from most others."""
    while isinstance(target, partial):
        target = target.func
    name: str = getattr(target, "__name__", type(target).__name__)
    if name.isidentifier():
        return name
    code = getattr(target, "__code__", None)
    if code is None:
        return role
    constants = [own for own in code.co_consts if isinstance(own, str | int | float)]
    return f"{role}_{zlib.crc32(repr((code.co_names, constants)).encode()):08x}"


def pickled(target: object, name: str) -> bytes:
    """`name` is that of the module that defines the callable."""
    import cloudpickle  # type: ignore[import-untyped]

    # The caller's own module goes by value, since importing it would run the caller's script again.
    module = sys.modules.get(name)
    is_installed = "-packages/" in str(getattr(module, "__file__", "")) or name in sys.stdlib_module_names
    if module is None or is_installed or name in cloudpickle.list_registry_pickle_by_value():
        return bytes(cloudpickle.dumps(target))
    cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(target))
    finally:
        cloudpickle.unregister_pickle_by_value(module)
