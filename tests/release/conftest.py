"""The real code of release 690a4f4, taken from the git history."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

COMMIT = "690a4f4"


class Release:
    def __init__(self, folder):
        self.folder = folder
        paths = os.pathsep.join(str(folder / name) for name in ("sidecar", "protocol"))
        self.environment = os.environ | {"PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": ""}
        """With it, `python -m agent_sidecar` is the release."""


@pytest.fixture(scope="session")
def release(tmp_path_factory, pytestconfig):
    if not shutil.which("git"):
        pytest.skip(f"release {COMMIT} is taken from the git history, and git is not installed")
    command = ["git", "archive", COMMIT, "sidecar", "protocol", "examples", "docs"]
    archive = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True)
    if archive.returncode:
        pytest.skip(f"the git history lacks release {COMMIT}: {archive.stderr.decode().strip()}")
    found = Release(tmp_path_factory.mktemp("release"))
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(found.folder, filter="data")
    where = [sys.executable, "-c", "import agent_sidecar; print(agent_sidecar.__file__)"]
    imported = subprocess.check_output(where, env=found.environment, text=True)
    assert Path(imported.strip()).is_relative_to(found.folder)
    return found
