"""A checkout removes only what its snapshot saw to be absent."""

from tests.harness import Refused
from tests.harness.workspace import Workspace


def test_what_was_ignored_and_the_archive_itself_stay(session, tmp_path):
    project = Workspace(tmp_path / "project")
    project.write(".gitignore", ".env\n")
    project.write(".env", "mine")
    session.call("checkpoint/create", turnId="t", workspace=str(project))
    session.call("snapshot/export", target=str(project / "saved.tar"))
    project.write(".gitignore", "")
    project.write("later", "goes")
    session.sidecar.call("snapshot/checkout", source=str(project / "saved.tar"))
    names = {path.name for path in project.path.iterdir()}
    assert names == {".git", ".gitignore", ".env", "saved.tar"}


def test_an_export_never_replaces_a_sessions_file(session):
    other = session.sidecar.open()
    refusal = session.attempt("snapshot/export", target=str(other.database), overwrite=True)
    assert (refusal, other.turn_ids()) == (Refused("alreadyExists"), [])
