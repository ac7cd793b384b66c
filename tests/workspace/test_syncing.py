"""What is flushed in the user's repository and workspace before a call is answered."""

import os
import stat
import sys

import pytest

from agent_sidecar.store.undo_file import About
from agent_sidecar.support import files
from agent_sidecar.workspace import refs, replacing, repository
from agent_sidecar.workspace.capture import capture
from agent_sidecar.workspace.plan import Plan
from tests.harness.workspace import Workspace

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


@pytest.fixture
def synced(monkeypatch):
    """The status that each file or folder had when it was flushed, by its inode."""
    seen, sync = {}, files.sync_descriptor

    def watched(descriptor):
        status = os.fstat(descriptor)
        seen[status.st_ino] = status
        sync(descriptor)

    monkeypatch.setattr(files, "sync_descriptor", watched)
    return seen


def test_the_names_of_a_checkpoints_objects_are_flushed_and_then_its_refs(tmp_path, synced):
    workspace = Workspace(tmp_path / "work")
    workspace.write("folder/a", "a")
    found = repository.find(tmp_path, str(workspace))

    def unsynced(kind):
        top = found.git_dir / kind
        holders = {folder for path in top.rglob("*") if path.is_file() for folder in path.parents}
        holders -= set(top.parents)
        assert len(holders) > 1
        return {folder for folder in holders if folder.stat().st_ino not in synced}

    commit = capture(found).commit
    assert unsynced("objects") == set()
    refs.create(found, {f"{refs.namespace('s')}1": commit})
    assert unsynced("refs") == set()


def test_a_folder_that_did_not_change_is_not_flushed(tmp_path, synced):
    found = repository.find(tmp_path, str(Workspace(tmp_path / "work")))
    for name in ("objects", "refs"):
        os.utime(found.git_dir / name, (1e9, 1e9))
    with found.syncing(["objects", "refs", "absent"]):
        (found.git_dir / "refs" / "agents").mkdir()
    assert set(synced) == {(found.git_dir / "refs").stat().st_ino}


def test_a_file_has_its_permissions_when_it_is_flushed(tmp_path, synced):
    plan = Plan(tmp_path)
    plan.put("run", None, stat.S_IFREG | 0o755, lambda: b"true\n")
    replacing.save(tmp_path / "saved.db", About("", str(tmp_path), False), plan)
    replacing.apply(tmp_path / "saved.db")
    assert tmp_path.stat().st_ino in synced
    flushed = synced[(tmp_path / "run").stat().st_ino]
    assert (stat.S_IMODE(flushed.st_mode), flushed.st_size) == (0o755, 5)
