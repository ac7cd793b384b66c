"""`session/vacuumInto` writes one self-contained file, and never over another."""

import os
import shutil

import pytest

from tests.harness import Refused, edit, files_under, integrity


def test_a_copy_holds_every_write_sent_before_it(session, spawn, data_dir, tmp_path):
    target = tmp_path / "out" / ("it's a copy#.db" if os.name == "nt" else "it's a copy?.db")
    target.parent.mkdir()
    for number in range(100):
        session.notify("fileEdit/store", edit=edit(f"t{number}", f"c{number}", after=str(number)))
    session.call("session/vacuumInto", targetPath=str(target))
    session.call("turn/create", turnId="later")
    assert list(target.parent.iterdir()) == [target]
    assert integrity(target) == []

    folder = data_dir / "agentSessionData" / "restored"
    folder.mkdir(parents=True)
    shutil.copyfile(target, folder / "session.db")
    restored = spawn().initialize().open("restored", create=False)
    assert restored.turn_ids() == [f"t{number}" for number in range(100)]
    assert restored.content_after("c99") == b"99"


@pytest.mark.parametrize(
    "occupy",
    [
        pytest.param(lambda path: path.write_text("the user's"), id="file"),
        pytest.param(lambda path: path.touch(), id="empty file"),
        pytest.param(lambda path: path.mkdir(), id="folder"),
        pytest.param(lambda path: path.symlink_to(path.with_name("absent")), id="dangling link"),
    ],
)
def test_a_copy_never_overwrites(session, tmp_path, occupy):
    target = tmp_path / "target"
    occupy(target)
    found = files_under(tmp_path)
    assert session.attempt("session/vacuumInto", targetPath=str(target)) == Refused("alreadyExists")
    assert files_under(tmp_path) == found
    assert list(tmp_path.iterdir()) == [target]


def test_a_target_that_cannot_be_written_is_a_clear_error(session, tmp_path):
    (tmp_path / "file").touch()
    refusal = session.attempt("session/vacuumInto", targetPath=str(tmp_path / "file" / "copy.db"))
    assert refusal == Refused("ioError")
    assert session.turn_ids() == []
