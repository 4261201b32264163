"""One check's own bucket and folder, and runs of the real binary on them."""

import os
import random
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from server import SECRET, Server, files


class Failure(Exception):
    """Partita did not do what it should."""


def expect(condition, complaint):
    if not condition:
        raise Failure(complaint)


def expect_same(found, expected, what):
    wrong = sorted(name for name in found.keys() | expected.keys() if found.get(name) != expected.get(name))
    expect(expected and not wrong, f"{what}: these differ: {wrong[:8]}")


@dataclass
class Trial:
    partita: Path
    server: Server
    bucket: str
    folder: Path
    chance: random.Random
    kills: int

    def __post_init__(self):
        (self.folder / "temp").mkdir(parents=True)
        self.server.client.create_bucket(Bucket=self.bucket)

    def start(self, command, through=None, launcher=(), **environment):
        """`@` in the command stands for the bucket. A variable that is None is unset."""
        defaults = {"TMPDIR": str(self.folder / "temp"), "AWS_ENDPOINT_URL": (through or self.server).url}
        environment = {
            name: value for name, value in (os.environ | defaults | environment).items() if value is not None
        }
        words = [word.replace("@", f"s3://{self.bucket}") for word in shlex.split(command)]
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "text": True,
        }
        return subprocess.Popen([*launcher, self.partita, *words], cwd=self.folder, env=environment, **pipes)

    def run(self, command, status=0, says="", **settings):
        return self.wait(self.start(command, **settings), status, says)

    def wait(self, process, status=0, says=""):
        said = process.communicate(timeout=300)[0]
        expect(
            status in (None, process.returncode) and says in said,
            f"{process.args[1:]} gave {process.returncode}:\n{said[-3000:]}",
        )
        expect(SECRET not in said, "it has shown the secret key")
        return said

    def run_in_128_mib(self, command):
        """Requires a peak that tests/stress/memory.py would allow. A process's count starts at its parent's size, so a
        small Python starts it."""
        measure = "import resource, subprocess, sys; "
        measure += (
            "print(subprocess.call(sys.argv[1:]), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        started = time.monotonic()
        said = self.wait(
            self.start(f"{command} --memory 128MiB -q", launcher=[sys.executable, "-c", measure])
        )
        status, peak_kib = map(int, said.split()[-2:])
        print(f"  {time.monotonic() - started:.1f} s, at a peak of {peak_kib >> 10} MiB")
        expect(status == 0 and peak_kib <= 176 << 10, said)

    def write(self, name, contents):
        """Both to the folder and to the bucket."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(contents)
        self.server.put(self.bucket, name, contents)

    def write_sales(self, name, days, amount="{}", count=3000):
        rows = (
            f"{self.chance.choice(days)},{amount.format(self.chance.randrange(999))},n{n}\n"
            for n in range(count)
        )
        self.write(name, ("day,amount,note\n" + "".join(rows)).encode())

    def objects(self, folder="out"):
        return self.server.files(self.bucket, folder)

    def both(self, command, folder="out"):
        """Runs a command on the disk and in the bucket, and requires the same result of both."""
        self.run(command.replace("@/", ""))
        said = self.run(command)
        expect_same(self.objects(folder), files(self.folder / folder), command)
        self.expect_tidy(folder)
        return said

    def expect_tidy(self, folder="out"):
        left = (
            self.server.keys(self.bucket, f"{folder}/_partita/")
            + self.server.unfinished_uploads()
            + os.listdir(self.folder / "temp")
        )
        expect(not left, f"these were left: {left[:5]}")
