"""VS Code's folders in the data directory: what is adopted, and what is left alone."""

import shutil
import uuid

import pytest

from tests.harness import Refused, b64, files_under, query

TURNS = ["turn-c", "turn-a", "turn-d", "turn-b"]


@pytest.fixture
def plant(shared_data, shared_sidecar):
    def copy(version=13, prefix="vscode"):
        folder = shared_sidecar.data_dir / "agentSessionData" / f"{prefix}-{uuid.uuid4()}"
        folder.mkdir(parents=True)
        shutil.copyfile(shared_data / f"vscode/v{version}.db", folder / "session.db")
        return folder

    return copy


@pytest.mark.parametrize("prefix", ["lower", "Mixed-Case"])
def test_an_adopted_session_is_an_ordinary_one(shared_sidecar, plant, prefix):
    folder = plant(prefix=prefix)
    (folder / "attachments/shots").mkdir(parents=True)
    (folder / "attachments/shots/One.png").write_bytes(b"picture")
    assert shared_sidecar.attempt("session/open", session=folder.name) == Refused("foreignFormat")

    adopted = shared_sidecar.open(folder.name, adopt=True)
    adopted.call("turn/create", turnId="ours")
    adopted.call("session/close")
    adopted = shared_sidecar.open(folder.name, adopt=True)
    assert adopted.turn_ids() == [*TURNS, "ours"]
    assert folder.name in shared_sidecar.listed()

    fork = adopted.fork(throughTurnId="turn-a", turnIdMapping={"turn-c": "1", "turn-a": "2"})
    assert fork.turn_ids() == ["1", "2"]
    assert fork.call("attachment/list") == ["shots/One.png"]
    assert fork.call("attachment/read", name="shots/One.png") == b64("picture")
    assert not (fork.folder / "session.vscode.db").exists(), "the original holds dropped turns"


@pytest.mark.parametrize(
    ("method", "params"), [("session/open", {"create": False}), ("session/fork", {})]
)
def test_nothing_adopts_without_being_asked(shared_sidecar, plant, method, params):
    folder = plant()
    found = files_under(folder)
    assert shared_sidecar.attempt(method, session=folder.name, **params) == Refused("foreignFormat")
    unreadable = shared_sidecar.call("session/list")["unreadable"]
    assert {"folder": folder.name, "session": None, "kind": "foreignFormat"} in unreadable
    assert files_under(folder) == found


def test_a_schema_past_the_last_known_one_is_left_untouched(shared_sidecar, plant):
    folder = plant()
    query(folder / "session.db", "PRAGMA user_version = 15")
    found = files_under(folder)
    refusal = shared_sidecar.attempt("session/open", session=folder.name, adopt=True)
    assert refusal == Refused("newerFormat")
    assert files_under(folder) == found


def test_a_file_that_lacks_an_optional_table_is_adopted(shared_sidecar, plant):
    folder = plant(version=11)
    query(folder / "session.db", "DROP TABLE turn_delegation; DROP TABLE turn_workspace_transition")
    assert shared_sidecar.open(folder.name, adopt=True).turn_ids() == TURNS


def test_a_failed_adoption_changes_nothing(shared_sidecar, plant):
    folder = plant()
    database = folder / "session.db"
    database.write_bytes(database.read_bytes()[:20_000])
    found = files_under(folder)
    refusal = shared_sidecar.attempt("session/open", session=folder.name, adopt=True)
    assert refusal == Refused("corrupt")
    assert files_under(folder) == found


def test_two_sidecars_adopting_at_once_keep_one_true_original(shared_sidecar, spawn, plant):
    other = spawn(shared_sidecar.data_dir).initialize()
    for _ in range(5):
        folder = plant()
        original = (folder / "session.db").read_bytes()
        for process in (shared_sidecar, other):
            process.notify("session/open", session=folder.name, adopt=True)
            process.notify("turn/create", session=folder.name, turnId=str(process.process.pid))
        for process in (shared_sidecar, other):
            assert process.call("sidecar/whenIdle", session=folder.name)["failures"] == []
        assert len(other.call("turn/list", session=folder.name)) == len(TURNS) + 2
        assert (folder / "session.vscode.db").read_bytes() == original


@pytest.mark.parametrize(("uri", "folder"), [("copilot:/x/y", "x-y"), ("copilot:/😀Z", "--Z")])
def test_a_folder_under_vscodes_spelling_of_an_id_is_never_passed_over(
    sidecar, shared_data, uri, folder
):
    source = sidecar.open()
    (source.folder.parent / folder).mkdir()
    shutil.copy(shared_data / "vscode" / "v9.db", source.folder.parent / folder / "session.db")
    assert sidecar.attempt("session/open", session=uri) == Refused("foreignFormat")
    assert sidecar.attempt("session/delete", session=uri) == Refused("foreignFormat")
    assert source.attempt("session/fork", newSession=uri) == Refused("alreadyExists")
    assert sidecar.open(uri, adopt=True).turn_ids() == ["turn-c", "turn-a", "turn-d", "turn-b"]
