"""Runs the modules that the host carries, which come through the environment as pairs of a name and a source."""

import importlib.util
import json
import os
import sys
import types

if importlib.util.find_spec("pyarrow") is None:
    sys.exit(f"{sys.executable} has no pyarrow: install it there, or name another Python in PARTITA_PYTHON")

# Where the package is installed, it takes the host's copies of these modules too. Elsewhere the decorators stand for it.
is_installed = getattr(importlib.util.find_spec("partita"), "origin", None) is not None
for name, source in json.loads(os.environ.pop("PARTITA_MODULES")):
    module = sys.modules[name] = types.ModuleType(name)
    if name == "partita.plugin" and not is_installed:
        sys.modules["partita"] = module
    exec(compile(source, f"<{name}>", "exec"), vars(module))
