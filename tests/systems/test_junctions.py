"""A junction leads out of a workspace, so nothing goes through one.

Where none can be made, a plain folder is declared to be one. The calls run in this process.
"""

import sys
from contextlib import suppress
from pathlib import Path

import pytest

from agent_sidecar.support import files
from tests.cli.conftest import call, run  # noqa: F401
from tests.harness import edit, files_under
from tests.harness.project import write_files
from tests.harness.snapshot import Archive, folder_mount


@pytest.fixture
def junction(call, tmp_path, monkeypatch):  # noqa: F811
    """It is in the folder of the session `s`, and leads to a file named `theirs`."""
    write_files(tmp_path, {"project/ours": b"0", "outside/theirs": b"0"})
    junction, outside = tmp_path.resolve() / "project/shared", tmp_path / "outside"
    if sys.platform == "win32":
        import _winapi

        with suppress(OSError):
            _winapi.CreateJunction(str(outside), str(junction))
    if not files.is_junction(junction):
        with suppress(FileNotFoundError):
            junction.rmdir()
        outside.rename(junction)
        monkeypatch.setattr(files, "is_junction", lambda path: Path(path) == junction)
    call("session/open", session="s", cwd=str(junction.parent))
    return junction


def test_a_checkpoint_leaves_it_out_and_a_rewind_leaves_it_alone(call, junction):  # noqa: F811
    turn = {"session": "s", "turnId": "t1", "workspace": str(junction.parent)}
    taken = call("checkpoint/create", **turn, at="start")
    assert taken["leftOut"] == [{"path": "shared", "reason": "unreadable"}]
    write_files(junction.parent, {"ours": b"1", "shared/theirs": b"1"})
    call("checkpoint/create", **turn)
    call("session/rewind", **turn, at="start")
    assert [(junction / name).read_bytes() for name in ("../ours", "theirs")] == [b"0", b"1"]


def test_a_stored_edit_is_not_put_back_through_it(call, junction):  # noqa: F811
    gone = edit("t1", "c1", str(junction / "gone"), before="0") | {"kind": "delete"}
    call("fileEdit/store", session="s", edit=gone)
    call("session/rewind", session="s", turnId="t1", at="start", force=True)
    assert files_under(junction) == {"theirs": b"0"}


def test_a_snapshot_skips_it(call, junction, tmp_path):  # noqa: F811
    mounts = {"/data": folder_mount(junction.parent)}
    call("environment/set", session="s", environment={"mounts": mounts})
    call("snapshot/export", session="s", target=str(saved := tmp_path / "saved.tar"))
    tree = Archive(saved).manifest["folders"]["/data"]["tree"]
    assert ([file["path"] for file in tree["files"]], tree["skipped"]) == (["ours"], ["shared"])
