"""What git's own complaints are taken to mean."""

import os
import subprocess

import pytest

from agent_sidecar.support import git
from agent_sidecar_protocol import ErrorKind, SidecarError
from tests.harness.workspace import Workspace


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["pack-objects --stdout", "hash-object --stdin"])
def test_each_way_that_git_words_a_full_disk_is_known(tmp_path, command):
    with open("/dev/full", "wb") as full:
        process = subprocess.Popen(
            ["git", *command.split()],
            cwd=Workspace(tmp_path).path,
            env={"PATH": os.environ["PATH"]},
            stdin=subprocess.PIPE,
            stdout=full,
            stderr=subprocess.PIPE,
        )
    with pytest.raises(SidecarError) as raised:
        git.finish(process)
    assert raised.value.kind is ErrorKind.DISK_FULL


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("command", ["config a.b c", "update-ref refs/new HEAD"])
def test_a_write_that_git_gives_no_cause_for_counts_as_a_full_disk(tmp_path, command):
    workspace = Workspace(tmp_path)
    workspace.write("a", "1")
    workspace.commit()
    process = subprocess.Popen(
        ["sh", "-c", f"trap '' XFSZ; ulimit -f 0; exec git {command}"],
        cwd=workspace.path,
        env={"PATH": os.environ["PATH"]},
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    with pytest.raises(SidecarError) as raised:
        git.finish(process)
    assert raised.value.kind is ErrorKind.DISK_FULL
