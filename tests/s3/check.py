#!/usr/bin/env python3
"""Starts an S3 server on loopback, and checks that Partita reads and writes it as it does a disk, whatever goes wrong.

It needs Linux, `minio` on PATH, boto3 and pyarrow. It reaches no other address.
"""

import argparse
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import faults
import reading
import server
import writing
from trial import Failure, Trial

CHECKS = {
    check.__name__.replace("_", "-"): check
    for check in [*reading.CHECKS, *writing.CHECKS, *faults.CHECKS, *faults.PATIENT_CHECKS]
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
    failed = []
    with (
        tempfile.TemporaryDirectory(prefix="partita-s3-check-") as name,
        server.running(Path(name, "server")) as store,
    ):

        def run(check):
            started = time.monotonic()
            try:
                CHECKS[check](
                    Trial(
                        options.partita,
                        store,
                        check,
                        Path(name, check),
                        random.Random(options.seed),
                        options.kills,
                    )
                )
                print(f"ok {check} ({time.monotonic() - started:.0f} s)", flush=True)
            except Failure as failure:
                print(f"FAILED {check}: {failure}", flush=True)
                failed.append(check)

        chosen = options.checks or CHECKS
        with ThreadPoolExecutor() as pool:
            patient = [pool.submit(run, check) for check in chosen if CHECKS[check] in faults.PATIENT_CHECKS]
            for check in chosen:
                if CHECKS[check] not in faults.PATIENT_CHECKS:
                    run(check)
            for future in patient:
                future.result()
    if failed:
        sys.exit(f"error: these checks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
