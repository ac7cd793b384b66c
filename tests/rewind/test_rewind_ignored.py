"""A file that a checkpoint ignored was not absent, whatever later brought it into view."""

import pytest

from tests.harness import Refused
from tests.harness.workspace import Workspace


@pytest.fixture
def repository(tmp_path):
    workspace = Workspace(tmp_path / "project")
    workspace.write(".git/info/exclude", ".env\n")
    workspace.write(".env", "mine")
    return workspace


def capture(session, folder, at):
    session.call("checkpoint/create", turnId="t", workspace=str(folder), at=at)


@pytest.mark.parametrize(
    "reveal",
    [lambda w: w.git("add", "-f", ".env"), lambda w: w.write(".git/info/exclude", "")],
    ids=["force-added", "no-longer-excluded"],
)
def test_a_file_that_comes_into_view_is_not_deleted(session, repository, tmp_path, reveal):
    capture(session, tmp_path / "project", "start")
    reveal(repository)
    capture(session, tmp_path / "project", "end")
    rewound = session.call("session/rewind", turnId="t", at="start")
    assert rewound["leftOut"] == [{"path": ".env", "reason": "ignored"}]
    assert (tmp_path / "project" / ".env").read_text() == "mine"


def test_a_file_that_becomes_ignored_is_not_shown_as_deleted(session, repository, tmp_path):
    repository.write("settings", "one")
    capture(session, tmp_path / "project", "start")
    repository.write(".gitignore", "settings\n")
    capture(session, tmp_path / "project", "end")
    assert [file["path"] for file in session.call("diff/get")["files"]] == [".gitignore"]


def test_the_first_start_is_the_baseline_and_another_folder_is_refused(
    session, repository, tmp_path
):
    capture(session, tmp_path / "project", "start")
    repository.write("made", "by the turn")
    capture(session, tmp_path / "project", "start")
    capture(session, tmp_path / "project", "end")
    elsewhere = session.attempt("session/rewind", turnId="t", at="start", workspace=str(tmp_path))
    assert elsewhere == Refused("invalidParams")
    rewound = session.call("session/rewind", turnId="t", at="start")
    assert rewound["changes"] == [{"path": "made", "kind": "delete"}]
