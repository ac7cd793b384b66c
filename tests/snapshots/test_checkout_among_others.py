"""A checkout in a folder that other sessions share, or of a session that has changed folders."""

from tests.harness import Refused
from tests.harness.project import Project
from tests.harness.snapshot import export


def test_another_project_does_not_get_the_files(session, tmp_path):
    Project(session, tmp_path / "first").turn("t1", {"a": b"a"})
    source = str(export(session, tmp_path))
    second = Project(session, tmp_path / "second")
    files = second.turn("t2", {"b": b"b"})
    assert session.sidecar.attempt("snapshot/checkout", source=source) == Refused("conflict")
    assert second.files() == files


def test_another_sessions_work_is_named(session, tmp_path):
    ours, other = Project(session, tmp_path / "work"), session.sidecar.open()
    saved = ours.turn("t1", {"a": b"0", "b": b"0"})
    source = str(export(session, tmp_path))
    ours.turn("t2", {"a": b"ours"}, start=True)
    Project(other, ours.folder).turn("t", {"b": b"theirs", "c": b"theirs"}, start=True)
    assert session.sidecar.call("snapshot/checkout", source=source)["warnings"] == [
        f"work of session {other.id!r} is replaced, and an undo brings it back: b, c"
    ]
    assert ours.files() == saved
