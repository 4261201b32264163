"""A real S3 server on loopback: MinIO, with dummy keys."""

import glob
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import boto3
from botocore.config import Config

KEY, SECRET = "dummy-key", "dummy-secret-of-the-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Server:
    port: int
    data: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def variables(self):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @cached_property
    def client(self):
        return boto3.Session().client("s3", endpoint_url=self.url, config=Config(max_pool_connections=16))

    def keys(self, bucket, prefix=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def files(self, bucket, folder):
        """The bytes of every object in a folder, by its name from there on."""
        keys = self.keys(bucket, f"{folder}/")
        return {
            key[len(folder) + 1 :]: self.client.get_object(Bucket=bucket, Key=key)["Body"].read()
            for key in keys
        }

    def put(self, bucket, key, contents):
        self.client.put_object(Bucket=bucket, Key=key, Body=contents)

    def put_folder(self, bucket, prefix, folder):
        for name, contents in files(folder).items():
            self.put(bucket, f"{prefix}/{name}", contents)

    def unfinished_uploads(self):
        """In all buckets, as the server's own disk has them. Its API lists those of one key at a time."""
        return glob.glob(f"{self.data}/.minio.sys/multipart/*/*/xl.meta")


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def running(folder):
    """From here on, this process and its children know of no other endpoint or keys."""
    if not shutil.which("minio"):
        sys.exit(
            "error: minio is not on PATH: `micromamba create -p DIR -c conda-forge minio-server` installs it"
        )
    server = Server(free_port(), folder / "data")
    server.data.mkdir(parents=True)
    for name in [
        name for name in os.environ if name.startswith(("AWS_", "MINIO_")) or name.lower().endswith("_proxy")
    ]:
        del os.environ[name]
    os.environ |= server.variables | {
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    settings = {
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    command = [
        "minio",
        "server",
        "--quiet",
        "--certs-dir",
        folder / "certs",
        "--address",
        f"127.0.0.1:{server.port}",
        server.data,
    ]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            command, env=os.environ | settings, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        for _ in range(600):
            with suppress(OSError):
                urllib.request.urlopen(f"{server.url}/minio/health/cluster").close()
                break
            time.sleep(0.1)
        else:
            sys.exit(f"error: MinIO did not start:\n{(folder / 'log').read_text()}")
        yield server
    finally:
        process.kill()
        process.wait()
