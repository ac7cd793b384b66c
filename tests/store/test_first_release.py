"""What the first release left beside its sessions still works: saved states and a journal."""

import os
import tarfile
from pathlib import Path

import pytest

from tests.harness import event, query
from tests.harness.project import Project, read_files

FIXTURE = Path(__file__).parents[1] / "fixtures" / "first_release" / "data.tar.gz"
RECORDED_IN = "/tmp/fixture-files"


@pytest.fixture(autouse=True)
def unpacked(tmp_path, data_dir):
    with tarfile.open(FIXTURE) as tar:
        tar.extractall(tmp_path, filter="tar")
    [plan] = data_dir.glob("journal/*/plan.json")
    written = plan.stat().st_mtime_ns + 10**9  # a tar keeps whole seconds
    plan.write_text(plan.read_text().replace(RECORDED_IN, tmp_path.as_posix()))
    os.utime(plan, ns=(written, written))


def test_its_saved_state_is_undone_and_its_checkpoints_rewind(sidecar, tmp_path):
    sidecar.call("session/move", fromPath=RECORDED_IN, toPath=str(tmp_path))
    project = Project(sidecar.open("rewound", create=False), tmp_path / "work")
    [saved] = project.session.call("session/listUndos")
    project.undo(saved)
    assert project.tree().keys() == {"a", "new", "new/c"}
    assert (project.files()["a"], project.session.turn_ids()) == (b"3", ["t1", "t2", "t3"])

    (project.folder / "empty").mkdir()
    project.turn("t4", {"a": b"4"})
    project.rewind("t1")
    assert (project.files(), project.tree().keys()) == ({"a": b"1"}, {"a", "empty"})


def test_its_killed_checkout_is_finished(sidecar, tmp_path, data_dir):
    session = sidecar.open("checked-out", create=False)
    assert (session.events(), os.listdir(data_dir / "journal")) == ([], [])
    assert read_files(tmp_path / "mount") == {"a": b"saved", "b": b"saved"}
    assert (session.folder / "hosts-own").read_bytes() == b"kept"


def test_its_killed_checkout_spares_a_session_that_was_written_since(spawn, tmp_path, data_dir):
    database = data_dir / "agentSessionData/checked-out/session.db"
    query(database, "UPDATE session SET updated_at = updated_at + 60000000")
    session = spawn().initialize().open("checked-out", create=False)
    assert session.events() == [event("later")]
    assert read_files(tmp_path / "mount") == {"a": b"saved", "b": b"later"}
    assert len(list(data_dir.glob("undo/*.tar"))) == 1
