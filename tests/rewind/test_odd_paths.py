"""Paths that are no UTF-8, some of which Linux allows though SQLite does not."""

import os
import sys

import pytest

from tests.harness import Refused, event
from tests.harness.snapshot import folder_mount

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "caf\udce9").mkdir()
    return made


def test_jsonl_goes_out_to_such_a_folder_and_comes_in_from_it(session, sidecar, folder):
    said = event("message", role="user", content="hello")
    session.append(said)
    session.call("session/export", format="jsonl", targetPath=str(folder / "a.jsonl"))
    assert sidecar.call("session/import", path=str(folder))["sessions"] == [session.id]
    assert sidecar.open(session.id, create=False).events() == [said]


@pytest.mark.parametrize(
    ("method", "params"), [("session/vacuumInto", {}), ("session/export", {"format": "vscode"})]
)
def test_a_database_there_is_refused_and_leaves_nothing(session, folder, method, params):
    refusal = session.attempt(method, targetPath=str(folder / "session.db"), **params)
    assert refusal == Refused("notSupported")
    assert "must be UTF-8" in refusal.message
    assert os.listdir(folder) == []


def test_a_path_that_stands_for_no_bytes_is_invalid(session, tmp_path):
    path, invalid = str(tmp_path / "\ud800"), Refused("invalidParams")
    environment = {"mounts": {"/data": folder_mount(path)}}
    assert session.attempt("environment/set", environment=environment) == invalid
    assert session.attempt("snapshot/export", target=path) == invalid
    assert session.attempt("session/vacuumInto", targetPath=path) == invalid
    assert os.listdir(tmp_path) == []
