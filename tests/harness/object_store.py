"""A real S3 server, SeaweedFS, that listens on loopback alone."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from .process import PATIENCE

BUCKET = "snapshots"
KEY_ID, SECRET = "dummy-key-id", "dummy-secret-key"


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


def environment(endpoint, secret=SECRET):
    """Keys and endpoint are explicit, so that a client asks no other address for them."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith("AWS_") and not name.upper().endswith("_PROXY")
    }
    return inherited | {
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
        "NO_PROXY": "127.0.0.1",
    }


@contextlib.contextmanager
def serve(folder):
    """Yield the endpoint and a client of the bucket, once it takes writes.

    A server that has just started holds its second write back for about 13 s.
    """
    if not (weed := shutil.which("weed")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("SeaweedFS's `weed` is not on PATH")
    keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, _free_ports(len(names)), strict=True))
    options = ports | {
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.ip.bind": "127.0.0.1",
        "s3.config": "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("wb") as log:
        server = subprocess.Popen(
            command, cwd=folder, env=environment(endpoint), stdout=log, stderr=log
        )
    try:
        bucket = S3Store(
            BUCKET,
            endpoint=endpoint,
            access_key_id=KEY_ID,
            secret_access_key=SECRET,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )
        deadline = time.monotonic() + PATIENCE
        while not _takes_writes(bucket):
            assert server.poll() is None, (folder / "log").read_text()
            assert time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.1)
        yield endpoint, bucket
    finally:
        server.kill()
        server.wait()
        for part in parts:
            Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(
                missing_ok=True
            )


def _takes_writes(bucket):
    """An administrator's first write makes the bucket."""
    try:
        bucket.put("ready", b"ready")
    except (BaseError, FileNotFoundError):
        return False
    return True
