import subprocess
import textwrap
from pathlib import Path

import pytest
from partita._command import executable


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, which has `orders.csv`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    rows = [f"{id},{id * 7 % 10},{['NO', 'PE', 'JP'][id % 3]},{id}.50\n" for id in range(1, 101)]
    Path("orders.csv").write_text("id,customer,country,total\n" + "".join(rows))
    return tmp_path


@pytest.fixture
def command():
    def run(*words, status=0, **settings):
        done = subprocess.run(
            [executable(), *words], capture_output=True, text=True, timeout=60, check=False, **settings
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def plugin(monkeypatch, folder):
    """Writes `mine.py` into a folder of the search path."""
    (folder / "plugins").mkdir()
    monkeypatch.setenv("PARTITA_PLUGIN_PATH", str(folder / "plugins"))

    def write(source, name="mine"):
        start = "import os, partita, pyarrow as pa, pyarrow.compute as pc\n"
        path = folder / "plugins" / f"{name}.py"
        path.write_text(start + textwrap.dedent(source))
        return path

    return write
