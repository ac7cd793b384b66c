"""Installs the agents from their makers' npm packages, into a cache that is kept between runs."""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager

import platformdirs

CACHE = platformdirs.user_cache_path("agent-sidecar-ci") / "agents"
RUNTIME = CACHE / "runtime"
"""Node and ripgrep, from conda-forge. Under an older Node, npm takes older agents unasked."""


def installed(program, *, newest):
    """The path of its executable."""
    with _once(RUNTIME) as is_needed:
        if is_needed:
            packages = ["--channel", "conda-forge", "nodejs=24", "ripgrep"]
            _run("micromamba", "create", "--yes", "--prefix", RUNTIME, *packages)
    version = _run("npm", "view", program.package, "version") if newest else program.version
    with _once(folder := CACHE / f"{program.tool}-{version}") as is_needed:
        if is_needed:
            package = f"{program.package}@{version}"
            _run("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", folder, package)
    # Builds for particular processors and C libraries have longer names.
    found = (folder / "node_modules").glob(program.executable)
    return min(found, key=lambda path: len(str(path)))


@contextmanager
def _once(folder):
    """Whether the folder has yet to be filled. Test processes take turns at that."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_needed := not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
        yield is_needed
        (folder / ".complete").touch()


def _run(*command):
    environment = os.environ | {"PATH": f"{RUNTIME / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
