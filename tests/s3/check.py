#!/usr/bin/env python3
"""Starts an S3 server on loopback, and checks that Partita reads and writes it as it does a disk, whatever goes wrong.

It needs Linux, `minio` on PATH, boto3, pyarrow, and pyspark with Java 17. It reaches no other address.
"""

import argparse
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import changes
import faults
import reading
import server
import sign_in
import strictness
import writing
from trial import Failure, Trial

CHECKS = {
    check.__name__.replace("_", "-"): check
    for check in [
        *reading.CHECKS,
        *writing.CHECKS,
        *changes.CHECKS,
        *strictness.CHECKS,
        *sign_in.CHECKS,
        *faults.CHECKS,
        *faults.PATIENT_CHECKS,
    ]
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Checks: {', '.join(CHECKS)}.")
    parser.add_argument(
        "partita",
        type=lambda path: Path(path).resolve(),
        help="the binary, with the example plugins beside it",
    )
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="what to run (default: all)")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := [name for name in options.checks if name not in CHECKS]:
        parser.error(f"there is no check {unknown[0]}")
    chosen, failed = options.checks or CHECKS, []

    def run(names, store, folder):
        for name in names:
            started = time.monotonic()
            try:
                CHECKS[name](
                    Trial(
                        options.partita,
                        store,
                        name,
                        folder / name,
                        random.Random(options.seed),
                        options.kills,
                    )
                )
                print(f"ok {name} ({time.monotonic() - started:.0f} s)", flush=True)
            except Failure as failure:
                print(f"FAILED {name}: {failure}", flush=True)
                failed.append(name)

    # The checks that mostly wait run beside the rest, each on a server of its own, since a check counts a server's uploads.
    patient = [name for name in chosen if CHECKS[name] in faults.PATIENT_CHECKS]
    with (
        tempfile.TemporaryDirectory(prefix="partita-s3-check-") as folder,
        ExitStack() as servers,
        ThreadPoolExecutor(len(patient) + 1) as pool,
    ):
        groups = [[name] for name in patient] + [[name for name in chosen if name not in patient]]
        stores = [servers.enter_context(server.running(Path(folder, str(n)))) for n in range(len(groups))]
        list(pool.map(run, groups, stores, [Path(folder)] * len(groups)))
    if failed:
        sys.exit(f"error: these checks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
