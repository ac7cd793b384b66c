"""An attachment's path keeps its ending, and always leads to its present content."""

import os
from pathlib import Path

import pytest

from agent_sidecar_protocol import disk_name
from tests.harness import b64
from tests.harness.snapshot import export


def put(session, name, content):
    assert session.call("attachment/put", name=name, content=b64(content)) is None


def path_of(session, name):
    return Path(session.call("attachment/path", name=name))


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("plain.png", ".png"),
        ("IMG_1.JPG", ".JPG"),
        ("My work.tar.gz", ".tar.gz"),
        ("../../up é.pdf", ".pdf"),
        ("nul.txt", ".txt"),
        ("No ending", ""),
        ("odd.a/../b", ""),
        ("x" * 4000 + ".png", ".png"),
    ],
    ids=lambda text: text[:20],
)
def test_the_path_has_the_ending_and_follows_the_content(session, name, ending):
    assert session.call("attachment/path", name=name) is None
    put(session, name, "old")
    path = path_of(session, name)
    assert ("".join(path.resolve().suffixes), path.read_text()) == (ending, "old")
    assert path.resolve().is_relative_to(session.folder.resolve())

    put(session, name, "new")
    assert (path.read_text(), path_of(session, name)) == ("new", path)
    assert os.listdir(session.folder / "attachments") == [disk_name(name)]
    assert session.call("attachment/list") == [name]
    session.call("attachment/delete", name=name)
    assert (path.exists(), session.call("attachment/path", name=name)) == (False, None)


def test_names_that_differ_in_case_and_another_programs_file(session):
    put(session, "A.png", "upper")
    put(session, "A.PNG", "all upper")
    assert str(path_of(session, "A.png")).lower() != str(path_of(session, "A.PNG")).lower()
    (foreign := session.folder / "attachments" / "Their shot.png").write_text("theirs")
    assert path_of(session, foreign.name) == foreign


def test_a_fork_and_a_checkout_never_show_other_content(session, tmp_path):
    put(session, "Shot.png", "saved")
    path, fork, source = path_of(session, "Shot.png"), session.fork(), export(session, tmp_path)
    assert "own files" not in str(session.call("snapshot/copy")["warnings"])
    put(session, "Shot.png", "later")
    assert path_of(fork, "Shot.png").read_text() == "saved"
    session.sidecar.call("snapshot/checkout", source=str(source))
    assert not path.exists()
    assert (path_of(session, "Shot.png"), path.read_text()) == (path, "saved")


def test_a_link_is_not_counted_as_more_data(sidecar):
    put(session := sidecar.open(), "Shot.png", bytes(2**20))
    before = sidecar.call("storage/usage")
    path_of(session, "Shot.png")
    after = sidecar.call("storage/usage")
    assert after["sessions"] == before["sessions"]
    assert after["total"] - before["total"] < 2**16  # the link's folder
