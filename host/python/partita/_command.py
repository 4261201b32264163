"""Runs the `partita` command."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from . import _flags
from ._arguments import Arguments
from ._callables import PLUGIN

Report = dict[str, Any]

PIPE_BYTES = 1 << 20


class Error(Exception):
    """A run has failed, and has changed nothing. The message has the cause, its place and any cure.

    `status` is 1 if the job failed, 2 if it or a keyword is wrong, and negative after a signal.
    """

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


@cache
def executable() -> str:
    """The command that was installed with this package, whatever is on PATH."""
    # Every scheme of pip puts `bin` beside the package, or at most three folders above that.
    folders = [str(parent / "bin") for parent in Path(__file__).absolute().parents[1:5]]
    found = shutil.which("partita", path=os.pathsep.join([*folders, sysconfig.get_path("scripts")]))
    if found is None:
        raise Error("the `partita` command is not where the package is: install it again with pip")
    return found


def execute(command: str, operand: _flags.Path | None, keywords: Mapping[str, Any]) -> Report:
    with tempfile.TemporaryDirectory(prefix="partita-") as name:
        folder = Path(name)
        error, report = folder / "error", Path(keywords.get("report") or folder / "report")
        arguments = Arguments({**keywords, "report": report})
        environment = {"PARTITA_PYTHON": sys.executable, **os.environ}
        words = [executable(), f"--error-file={error}", command]
        if arguments.callables.pickles:
            arguments.callables.write(folder)
            words.append(f"--plugins={folder}")
            # They need this very interpreter, and the modules that it can import.
            paths = os.pathsep.join(map(os.path.abspath, sys.path))
            environment |= {"PARTITA_PYTHON": sys.executable, "PYTHONPATH": paths}
        words += [*arguments.flags, *([] if operand is None else ["--", os.fspath(operand)])]
        if status := call(words, environment, arguments.frame):
            told = error.read_text(encoding="utf-8").removeprefix("error: ").strip() if error.exists() else ""
            if f"there is no plugin `{PLUGIN}`" in told:
                told = "the job or the table needs a callable: pass it as before, a function in `plugins=`"
            raise Error(told or f"partita ended with status {status}", status)
        # With `check` or `print_job`, some runs only print.
        return dict(json.loads(report.read_bytes())) if report.is_file() else {}


def call(words: list[str], environment: dict[str, str], frame: _flags.Frame | None) -> int:
    """Gives the exit status. After any exception, Ctrl-C too, the command has first cleaned up."""
    if frame is not None:
        from . import _frames

        batches = _frames.open_frame(frame)
    process = subprocess.Popen(words, env=environment, stdin=None if frame is None else subprocess.PIPE)
    try:
        if process.stdin:
            # A larger pipe is only faster, and the system may refuse it.
            with suppress(PermissionError):
                fcntl.fcntl(process.stdin, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            # A command that stops reading says why.
            with suppress(BrokenPipeError):
                _frames.send(batches, process.stdin)
                process.stdin.close()
        return process.wait()
    except BaseException:
        process.terminate()
        process.wait()
        raise
    finally:
        with suppress(BrokenPipeError):
            if process.stdin:
                process.stdin.close()
