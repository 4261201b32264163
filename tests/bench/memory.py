"""Puts free memory in the same state before every timed run.

Some virtual machines give freed memory back to their host within seconds, and it is many times
dearer to touch after that. Left alone, this favours whoever runs straight after a large program.
"""

import contextlib
import mmap
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

COLD_SECONDS = 5
# Well above the most that any run touches: the spills and the output of sort-10x take 4.5 GB.
WARM_BYTES_AT_SCALE_1 = 8e9


@dataclass(frozen=True)
class Memory:
    """`warm_bytes` are touched and freed before each run; with none, the machine rests instead."""

    warm_bytes: int

    def prepare(self) -> None:
        if self.warm_bytes:
            # In a child, since Linux would count this process's peak toward each contender's.
            subprocess.run([sys.executable, __file__, str(self.warm_bytes)], check=True)
        else:
            time.sleep(COLD_SECONDS)

    def __str__(self) -> str:
        if self.warm_bytes:
            return f"Memory is warm: {self.warm_bytes / 1e9:.2g} GB is touched and freed before each run."
        return f"Memory is cold: the machine rests for {COLD_SECONDS} s before each run."


COLD = Memory(0)


def warm(scale: float) -> Memory:
    about = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    half_of_available = int(about["MemAvailable:"]) * 1024 // 2
    return Memory(min(int(WARM_BYTES_AT_SCALE_1 * scale) + 1, half_of_available))


def touch(size: int) -> None:
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as pages:
        with contextlib.suppress(OSError):  # A kernel may lack huge pages.
            pages.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, size, mmap.PAGESIZE):
            pages[offset] = 1


if __name__ == "__main__":
    touch(int(sys.argv[1]))
