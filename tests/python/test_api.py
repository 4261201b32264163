import os
import pty
import re
import signal
import subprocess
import sys
import typing
from pathlib import Path

import partita
import pytest
from partita import _flags
from results import eventually, files, is_running, table


def test_split_writes_what_the_command_does(command):
    report = partita.split(Path("orders.csv"), "api", by=["country"], order_by="id:desc", max_rows=20)
    command(
        "split", "orders.csv", "-o", "flags", "--by", "country", "--order-by", "id:desc", "--max-rows", "20"
    )
    assert files("api") == files("flags")
    assert len(files("api")) == 6
    assert report["records_out"] == 100


def test_run_takes_overrides():
    Path("job.toml").write_text('input.paths = ["none.csv"]\noutput.path = "out"')
    partita.run("job.toml", input="orders.csv", set={"mapper.with.where": "id < 3", "output.sync": False})
    report = partita.run("job.toml", input=["orders.csv"], overwrite=True, report="report.json")
    assert report["records_out"] == 100
    assert Path("report.json").exists()


@pytest.mark.parametrize("form", ["parquet", "delta"])
def test_a_table_is_changed_in_place(form):
    partita.split("orders.csv", "t", format=form, max_rows=10)
    Path("new.csv").write_text("id,customer,country,total\n1,5,SE,1.25\n200,5,SE,2.25\n")
    partita.split("new.csv", "t", upsert=["id"])
    partita.delete("t", "id BETWEEN 2 AND 90")
    partita.compact("t", max_rows=100)
    if form == "delta":
        planned = partita.vacuum("t", keep="0s", check=True)
        assert planned["files"] > 0
        assert partita.vacuum("t", keep="0s") == planned
    assert table("t")["id"].to_pylist() == [1, *range(91, 101), 200]
    assert table("t")["country"][0].as_py() == "SE"


def test_text_stays_text():
    Path("--overwrite $(x).csv").write_text('a b,n\n"é\'""",007\n-x,1\n')
    partita.split(
        "--overwrite $(x).csv", "-out", rename={"a b": "id"}, type={"n": "string"}, format="parquet"
    )
    partita.delete("-out", "id = '-x'")
    assert table("-out").to_pylist() == [{"id": "é'\"", "n": "007"}]


def test_errors_keep_their_cause_and_cure(capfd):
    with pytest.raises(partita.Error, match=r"(?s)contry.*did you mean.*country") as wrong:
        partita.split("orders.csv", "out", by="contry")
    assert wrong.value.status == 2
    with pytest.raises(partita.Error, match=r"(?s)--overwrit'.*--overwrite"):
        partita.split("orders.csv", "out", overwrit=True)
    with pytest.raises(partita.Error, match="line 2") as failed:
        partita.split("orders.csv", "out", type={"country": "int64"})
    assert failed.value.status == 1
    with pytest.raises(TypeError, match="__arrow_c_stream__"):
        partita.split({"id": [1]}, "out")
    assert capfd.readouterr().err == ""
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["split", "run", "delete", "compact", "vacuum"])
def test_every_flag_has_a_type_hint(command, name):
    flags = set(re.findall(r"^ +(?:-\w, )?--([a-z-]+)", command(name, "-h").stdout, re.MULTILINE))
    hints = typing.get_type_hints(getattr(_flags, f"{name.title()}Flags"))
    parameters = {"split": {"output"}, "delete": {"where"}}.get(name, set())
    assert {hint.rstrip("_").replace("_", "-") for hint in hints} | parameters == flags - {"help"}


def test_paths_need_no_pyarrow():
    script = "import sys; sys.modules['pyarrow'] = None; import partita; partita.split('orders.csv', 'out')"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert len(files("out")) == 1


SLOW = """
import os, pathlib, time, partita
def slow(batch, reducers):
    pathlib.Path("started.part").write_text(str(os.getpid()))
    os.rename("started.part", "started")
    time.sleep(600)
partita.split("orders.csv", "out", partitioner=slow, reducers=2, overwrite=True)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_ctrl_c_leaves_the_old_result(send):
    partita.split("orders.csv", "out")
    old, names = files("out"), set(os.listdir())
    caller = subprocess.Popen([sys.executable, "-c", SLOW], stderr=subprocess.PIPE, start_new_session=True)
    eventually(Path("started").exists)
    send(caller.pid, signal.SIGINT)
    assert b"KeyboardInterrupt" in caller.communicate(timeout=30)[1]
    assert files("out") == old
    assert set(os.listdir()) == {*names, "started"}
    eventually(lambda: not is_running(Path("started").read_text()))


def test_progress_shows_in_a_terminal():
    ours, theirs = pty.openpty()
    caller = subprocess.Popen(
        [sys.executable, "-c", SLOW], stderr=theirs, env={**os.environ, "TERM": "xterm"}
    )
    try:
        shown = b""
        while b"mapping" not in shown.lower():
            shown += os.read(ours, 1000)
            assert b"stuck" not in shown
    finally:
        caller.send_signal(signal.SIGINT)
        caller.wait()
