"""No id or attachment name leaves its folder or meets another, and folders are private."""

import os
import stat
import uuid
from pathlib import Path

import pytest

from agent_sidecar_protocol import disk_name
from tests.harness import Refused, b64, check

NAMES = [
    *("../x", "../../x", "..", ".", "/x", "..\\x", "C:\\x", "x"),
    *("a/b", "a-b", "a\\b", "a b", "a%2Fb", disk_name("a/b")),
    *("CON", "con", "nul.txt", "dot.", "dot", "session.db"),
    *("Case", "case", "CASE", "é", "e\u0301", "a\0b", "\ud83d", "\ud83e"),
    *("n" * 1000, "n" * 999 + "m"),
]


def assert_apart(folder, count):
    """Also on a file system that ignores case, or on Windows."""
    names = {path.name.casefold().rstrip(". ") for path in folder.iterdir()}
    assert len(names) == count
    assert not {name.split(".")[0] for name in names} & {"con", "nul"}


def test_each_id_has_a_folder_of_its_own(sidecar, data_dir, tmp_path):
    sessions = [sidecar.open(name) for name in NAMES]
    for session in sessions:
        session.call("turn/create", turnId=session.id)
    for name, session in zip(NAMES, sessions, strict=True):
        assert session.turn_ids() == [name]
        assert session.folder == data_dir / "agentSessionData" / disk_name(name)
    assert_apart(data_dir / "agentSessionData", len(NAMES))
    assert list(tmp_path.iterdir()) == [data_dir]
    assert sorted(sidecar.listed()) == sorted(NAMES)

    for count, session in enumerate(sessions, 1):
        session.call("session/delete")
        assert_apart(data_dir / "agentSessionData", len(NAMES) - count)
    assert sorted(row["session"] for row in sidecar.call("session/listTrash")) == sorted(NAMES)


def test_each_attachment_has_a_file_of_its_own(session):
    contents = {name: b64(ascii(name)) for name in NAMES}
    reads = [("attachment/read", {"name": name}, content) for name, content in contents.items()]
    reads += [("attachment/list", {}, sorted(NAMES))]
    check(
        session, [("attachment/put", {"name": n, "content": c}, None) for n, c in contents.items()]
    )
    check(session, reads)
    check(session.fork(), reads)
    assert_apart(session.folder / "attachments", len(NAMES))


def test_attachment_calls_do_not_reach_files_outside(session, tmp_path):
    outside = tmp_path / "mine.txt"
    outside.write_text("the user's")
    session.call("attachment/put", name="first", content="")
    relative = os.path.relpath(outside, session.folder / "attachments")
    for name in (str(outside), relative, "../session.db"):
        assert session.call("attachment/read", name=name) is None
        session.call("attachment/delete", name=name)
        session.call("attachment/put", name=name, content=b64("overwritten"))
    assert outside.read_text() == "the user's"
    assert session.database.read_bytes().startswith(b"SQLite format 3")


@pytest.mark.parametrize(
    ("uri", "session_id"),
    [
        ("copilot:/{}", "{}"),
        ("copilot:/{}/b?query#fragment", "{}/b"),
        ("copilot://host/{}%20b", "host-{} b"),
    ],
)
def test_a_uri_names_the_session_of_its_id(shared_sidecar, uri, session_id):
    unique = uuid.uuid4()
    session = shared_sidecar.open(uri.format(unique))
    assert session.id == session_id.format(unique)
    shared_sidecar.notify("turn/create", session=uri.format(unique), turnId="t")
    assert session.turn_ids() == ["t"]


def test_asking_about_an_absent_session_creates_nothing(shared_sidecar):
    absent = {"session": str(uuid.uuid4())}
    check(
        shared_sidecar,
        [
            ("session/open", absent | {"create": False}, None),
            ("turn/create", absent | {"turnId": "t"}, Refused("sessionNotOpen")),
            ("session/close", absent, Refused("sessionNotOpen")),
            ("session/fork", absent, Refused("sessionNotFound")),
            ("session/undelete", absent, Refused("sessionNotFound")),
            ("session/delete", absent, None),
        ],
    )
    assert not Path(shared_sidecar.call("session/dataDir", **absent)).exists()


def test_opens_are_counted(session):
    session.call("session/open")
    check(
        session,
        [
            ("session/close", {}, None),
            ("turn/list", {}, []),
            ("session/close", {}, None),
            ("turn/list", {}, Refused("sessionNotOpen")),
        ],
    )


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_folders_are_private_whatever_the_umask(spawn, data_dir):
    session = spawn(umask=0).initialize().open()
    session.call("attachment/put", name="a", content="")
    fork = session.fork()
    session.call("session/delete")
    for folder in (data_dir, fork.folder, *(data_dir / "trash").iterdir()):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700, folder
