"""Puts free memory in the same state before every timed run.

Some virtual machines give freed memory back to their host within seconds, and it is many times
dearer to touch after that. Left alone, this favours whoever runs straight after a large program.
Freeing plenty before each run is no cure: the host takes the surplus back during the run, with
time stolen from the cores. So a child keeps a reserve, and frees only what the next run needs.
"""

import contextlib
import mmap
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

COLD_SECONDS = 5
# Well above the most that any run touches: sort-10x writes 4.5 GB of spills and output.
RESERVE_AT_SCALE_1 = 8e9
# A program's need varies from run to run.
MARGIN = 1.25


class Cold:
    """The machine rests before each run."""

    warm_bytes = 0

    def prepare(self, need: int | None) -> None:
        time.sleep(COLD_SECONDS)

    def __str__(self) -> str:
        return f"Memory is cold: the machine rests for {COLD_SECONDS} s before each run."


@dataclass(frozen=True)
class Warm:
    """The pipes to the child that keeps a reserve of `warm_bytes`."""

    warm_bytes: int
    requests: IO[str]
    replies: IO[str]

    def prepare(self, need: int | None) -> None:
        """Frees `need` bytes of the reserve, or all of it for a program whose need is not known."""
        freed = self.warm_bytes if need is None else min(int(need * MARGIN), self.warm_bytes)
        print(freed, file=self.requests, flush=True)
        if not self.replies.readline():
            raise OSError(f"cannot keep {self.warm_bytes / 1e9:.2g} GB of memory warm; try --cold")

    def __str__(self) -> str:
        return "Memory is warm: what a program needs is touched and freed just before it runs."


Memory = Cold | Warm


@contextlib.contextmanager
def warm(scale: float) -> Iterator[Warm]:
    about = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    half_of_available = int(about["MemAvailable:"]) * 1024 // 2
    size = min(int(RESERVE_AT_SCALE_1 * scale) + 1, half_of_available)
    # In a child, since Linux would count this process's peak toward each contender's.
    command = [sys.executable, __file__, str(size)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as keeper:
        assert keeper.stdin and keeper.stdout
        yield Warm(size, keeper.stdin, keeper.stdout)


def keep_reserve(size: int) -> None:
    """For each number on standard input: refills the reserve, frees that many bytes, and answers."""
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as pages:
        with contextlib.suppress(OSError):  # A kernel may lack huge pages.
            pages.madvise(mmap.MADV_HUGEPAGE)
        freed = size
        for request in sys.stdin:
            for offset in range(0, freed, mmap.PAGESIZE):
                pages[offset] = 1
            freed = int(request)
            pages.madvise(mmap.MADV_DONTNEED, 0, freed)
            print(flush=True)


if __name__ == "__main__":
    keep_reserve(int(sys.argv[1]))
