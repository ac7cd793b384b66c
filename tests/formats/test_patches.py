"""Edits that are known only as a patch: shown, found, and rewound without a guessed byte."""

import json
import random

import pytest

from agent_sidecar.workspace import hunks
from tests.formats.transcripts import Claude, Codex, Copilot, Pi
from tests.harness.importing import import_path
from tests.harness.project import Project, by_path

BEFORE, AFTER = b"one\n\ttwo\nthree\n", b"one\n\t2\nthree\n"
PATCH = "@@ -1,3 +1,3 @@\n one\n-\ttwo\n+\t2\n three\n"


def claude(folder):
    log, lines = Claude(folder), [" one", "-  two", "+  2", " three"]  # its tabs are spaces
    log.user("Change it")
    details = {"filePath": str(folder / "a.txt"), "originalFile": None}
    details["structuredPatch"] = [{"oldStart": 1, "newStart": 1, "lines": lines}]
    log.tool("Edit", {"old_string": "\ttwo", "new_string": "\t2"}, details)
    return log


def codex(folder):
    log = Codex(folder)
    log.user("Change it")
    log.patch({"a.txt": {"type": "update", "unified_diff": PATCH}})
    return log


def pi(folder):
    log = Pi(folder)
    log.user("Change it")
    log.tool("edit", {"path": "a.txt"}, {"diff": " 1 one\n-2 \ttwo\n+2 \t2\n 3 three"})
    return log


def copilot(folder):
    log = Copilot(folder)
    log.user("Change it")
    log.tool("edit", {"path": "a.txt", "old_str": "\ttwo", "new_str": "\t2"}, {"content": "ok"})
    return log


@pytest.fixture(params=[claude, codex, pi, copilot])
def project(request, shared_sidecar, tmp_path):
    log = request.param(tmp_path / "work")
    [session] = import_path(shared_sidecar, log.write(tmp_path))
    return Project(session, tmp_path / "work")


def test_it_is_shown_and_found_even_when_the_file_is_gone(project):
    diff = project.diff(patch=True)
    assert [(one["path"], one["addedLines"]) for one in diff["files"]] == [("a.txt", 1)]
    assert "two\n+" in diff["patch"]
    found = project.session.sidecar.call(
        "session/search", query="", file=str(project.folder / "a.txt")
    )
    assert project.session.id in json.dumps(found)


@pytest.mark.parametrize(
    "saved",
    [lambda text: text, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\xff\r\n"],
    ids=["plain", "with a mark and CRLF"],
)
def test_it_is_rewound_to_the_byte_and_brought_back(project, saved):
    project.write({"a.txt": saved(AFTER)})
    rewound = project.rewind(project.session.turn_ids()[0], at="start")
    assert project.files() == {"a.txt": saved(BEFORE)}
    project.undo(rewound)
    assert project.files() == {"a.txt": saved(AFTER)}
    assert project.diff()["files"]


@pytest.mark.parametrize("now", [b"the user's own\n", AFTER + AFTER, None])
def test_a_file_that_it_does_not_fit_in_one_place_is_named_and_left(project, now):
    project.write({"a.txt": now} if now else {})
    found = project.files()
    rewound = project.rewind(project.session.turn_ids()[0], at="start", force=True)
    assert (project.files(), rewound["changes"]) == (found, [])
    assert list(by_path(rewound["leftOut"], "reason")) == ["a.txt"]


def test_patches_that_follow_a_rename_are_taken_back_in_order(shared_sidecar, tmp_path):
    log = Codex(tmp_path / "work")
    log.user("Move it")
    log.patch({"a.txt": {"type": "update", "unified_diff": PATCH, "move_path": "b.txt"}})
    log.user("Change it again")
    log.patch({"b.txt": {"type": "update", "unified_diff": "@@ -2,2 +2,2 @@\n \t2\n-three\n+3\n"}})
    project = Project(import_path(shared_sidecar, log.write(tmp_path))[0], tmp_path / "work")
    project.write({"b.txt": b"one\n\t2\n3\n"})
    project.rewind(project.session.turn_ids()[0], at="start")
    assert project.files() == {"a.txt": BEFORE}


def test_a_crlf_file_that_claude_recorded_with_lf_gets_its_own_endings_back(
    shared_sidecar, tmp_path
):
    log = Claude(tmp_path / "work")
    log.user("Change it")
    details = {"filePath": "a.txt", "originalFile": BEFORE.decode()}
    log.tool("Edit", {"old_string": "two", "new_string": "2"}, details)
    project = Project(import_path(shared_sidecar, log.write(tmp_path))[0], tmp_path / "work")
    project.write({"a.txt": AFTER.replace(b"\n", b"\r\n")})
    project.rewind(project.session.turn_ids()[0], at="start")
    assert project.files() == {"a.txt": BEFORE.replace(b"\n", b"\r\n")}


def test_a_hunk_is_applied_only_in_the_block_that_it_names():
    patch = hunks.Patch.parse("@@ def f():\n-    return 2\n+    return 1\n")
    file = b"def f():\n    pass\n    return %d\ndef g():\n    return 2\n"
    assert (patch.apply(file % 2), patch.apply(file % 3)) == (file % 1, None)


def test_a_patch_gives_the_exact_text_or_nothing():
    chance, fitted = random.Random(1), 0
    for _ in range(2000):
        before, after = (
            "".join(chance.choices(["a\n", "b\n", "\n", "\tc\n", "d"], k=chance.randrange(9)))
            for _ in range(2)
        )
        patch = hunks.Patch.parse(hunks.between(before, after))
        for one, start, end in ((patch, before, after), (patch.reversed(), after, before)):
            result = one.apply(start.encode())
            assert result in (end.encode(), None), (before, after)
            fitted += result is not None
    assert fitted > 3400
