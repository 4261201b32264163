"""Moves the jobs in `jobs` to a bucket."""

import re
import shutil
from pathlib import Path

JOBS = Path(__file__).resolve().parents[2] / "jobs"


def copy_jobs(folder, server=None, bucket=None):
    """Copies them into `folder`, and gives their names. With a bucket, the copies read and write there instead."""
    shutil.copytree(JOBS, folder / "jobs")
    jobs = sorted((folder / "jobs").glob("*.toml"))
    if bucket:
        server.put_folder(bucket, "data", JOBS / "data")
        for job in jobs:
            text = re.sub(
                r"paths = .*",
                lambda line: line[0].replace('"data/', f'"s3://{bucket}/data/'),
                job.read_text(),
            )
            text = text.replace('"../out/', f'"s3://{bucket}/out/')
            assert f"{bucket}/data/" in text and f"{bucket}/out/{job.stem}" in text, job
            job.write_text(text)
    assert jobs
    return [job.stem for job in jobs]
