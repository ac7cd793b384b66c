"""Diffs from checkpoints and from stored edits, judged by `git apply`."""

import os
import shutil

import pytest

from tests.harness import Refused, b64
from tests.harness.project import (
    Executable,
    Link,
    Project,
    by_path,
    git,
    init_if_there_is_git,
    read_files,
    write_files,
)

TEXT = b"".join(b"line %d\n" % number for number in range(40))
ODD_NAMES = ["with space", "-dash", "naïve/日本語.txt", 'quo"te', "tab\there", "new\nline", ":(x)*"]
BEFORE = {
    "crlf": b"one\r\ntwo\r\n",
    "to crlf": b"one\ntwo\n",
    "binary": bytes(range(256)),
    "latin": "café\nthé\n".encode("latin-1"),
    "unended": b"one\ntwo",
    "emptied": b"something\n",
    "gone": b"farewell\n",
    "becomes a folder": b"a file\n",
    **{name: f"before {number}\n".encode() for number, name in enumerate(ODD_NAMES)},
}
AFTER = {
    "crlf": b"one\r\n2\r\n",
    "to crlf": b"one\r\ntwo\r\n",
    "binary": bytes(reversed(range(256))),
    "latin": "café\nmaté\n".encode("latin-1"),
    "unended": b"one\ntwo\nthree",
    "emptied": b"",
    "gone": None,
    "becomes a folder": None,
    "becomes a folder/inside": b"within\n",
    "new/empty": b"",
    **{name: f"after {number}\n".encode() for number, name in enumerate(ODD_NAMES)},
}


@pytest.fixture
def project(session, tmp_path):
    project = Project(session, tmp_path / "work")
    init_if_there_is_git(project.folder)
    return project


def copy_of(folder):
    return shutil.copytree(folder, folder.with_name("copy"), symlinks=True)


def applied(diff, folder, *options):
    patch = folder.with_name("changes.patch")
    patch.write_bytes(diff["patch"].encode())
    git(folder, "apply", *options, str(patch))
    return read_files(folder)


def summary(diff):
    return {f["path"]: (f["kind"], f["addedLines"], f["removedLines"]) for f in diff["files"]}


def test_a_diff_covers_a_turn_a_range_or_the_session(project, play):
    project.write({"a": b"1\n2\n", "b": b"old\n", "untouched": b"same\n"})
    play("t1", {"a": b"1\n2\n3\n", "brief": b"here\n"})
    play("t2", {"a": b"one\n2\n3\n", "b": None, "picture": b"\0\1"})
    play("t3", {"brief": None})

    second = {"a": ("edit", 1, 1), "b": ("delete", 0, 1), "picture": ("create", None, None)}
    first = {"a": ("edit", 1, 0), "brief": ("create", 1, 0)}
    assert summary(project.diff(turnId="t2")) == second
    assert summary(project.diff(toTurnId="t1")) == first
    assert summary(project.diff(fromTurnId="t2")) == second | {"brief": ("delete", 0, 1)}
    assert summary(project.diff(fromTurnId="t1", toTurnId="t2")) == (
        first | second | {"a": ("edit", 2, 1)}
    )
    whole = project.session.call("diff/get")
    assert summary(whole) == second | {"a": ("edit", 2, 1)}
    assert (whole["workspace"], whole["patch"]) == (str(project.folder), None)


@pytest.mark.skipif(os.name != "posix", reason="needs names that Windows refuses")
def test_the_patch_gives_the_exact_bytes_both_ways(project, play):
    project.write(BEFORE)
    copy = copy_of(project.folder)
    after = play("t1", AFTER)
    diff = project.diff(patch=True)
    assert applied(diff, copy) == after
    assert applied(diff, copy, "--reverse") == BEFORE


def test_the_patch_carries_modes_links_and_renames(project):
    project.write({"script": b"run\n", "link": Link("a"), "to link": b"plain\n", "old name": TEXT})
    project.write({"tool": Executable(b"tool\n"), "old latin": b"\xe9" + TEXT[::-1]})
    copy = copy_of(project.folder)
    changes = {
        "script": Executable(b"run\n"),
        "tool": b"no tool\n",
        "link": Link("no/such é"),
        "to link": Link("script"),
        "old name": None,
        "new/näme": TEXT + b"more\n",
        "old latin": None,
        "new latin": b"\xe8" + TEXT[::-1],
    }
    after = project.turn("t1", changes, start=True)
    diff = project.diff(patch=True)
    assert applied(diff, copy) == after
    assert summary(diff)["new/näme"] == ("rename", 1, 0)
    assert by_path(diff["files"], "originalPath")["new/näme"] == "old name"


def test_a_rename_to_crlf_beside_text_that_is_not_utf8(project):
    project.write({"old": TEXT, "latin": BEFORE["latin"]})
    copy = copy_of(project.folder)
    changes = {"old": None, "new": TEXT.replace(b"\n", b"\r\n"), "latin": AFTER["latin"]}
    after = project.turn("t1", changes, start=True)
    diff = project.diff(patch=True)
    assert by_path(diff["files"], "kind") == {"latin": "edit", "new": "rename"}
    assert applied(diff, copy) == after


def test_a_stored_rename_is_one_file_of_the_diff(project):
    project.write({"old": TEXT})
    copy = copy_of(project.folder)
    project.rename("t1", "old", "new")
    after = project.edits("t2", {"new": TEXT + b"more\n"})
    diff = project.diff(patch=True)
    assert summary(diff) == {"new": ("rename", 1, 0)}
    assert applied(diff, copy) == after
    assert project.session.call("diff/readFile", path="new", originalPath="old") == {
        "beforeContent": b64(TEXT),
        "afterContent": b64(after["new"]),
    }


def test_in_a_subfolder_the_patch_applies_at_the_top(project, play):
    top = project.folder
    project.write({"outside": b"mine\n", "sub dir/a": b"1\n"})
    copy = copy_of(top)
    project.folder = top / "sub dir"
    play("t1", {"a": b"2\n", "deep/b": b"new\n"})
    diff = project.diff(patch=True)
    assert list(summary(diff)) == ["a", "deep/b"]
    assert applied(diff, copy) == read_files(top)


def test_the_users_diff_settings_do_not_shape_the_patch(project, play):
    project.write({"a": TEXT, ".gitattributes": b"a diff=shout\n"})
    copy = copy_of(project.folder)
    settings = {
        "diff.noprefix": "true",
        "diff.context": "0",
        "color.ui": "always",
        "diff.external": "false",
        "diff.shout.textconv": "tr a-z A-Z <",
    }
    for setting in settings.items():
        git(project.folder, "config", *setting)
    after = play("t1", {"a": TEXT.replace(b"line 20", b"twenty")})
    assert applied(project.diff(patch=True), copy) == after


def test_the_users_own_attributes_file_does_not_shape_the_counts(spawn, tmp_path):
    write_files(tmp_path, {"settings/git/attributes": b"* binary\n"})
    sidecar = spawn(env={**os.environ, "XDG_CONFIG_HOME": str(tmp_path / "settings")})
    project = Project(sidecar.initialize().open(), tmp_path / "work")
    project.edits("t1", {"a": b"one\ntwo\n"})
    assert summary(project.diff()) == {"a": ("create", 2, 0)}


def test_a_file_is_reviewed_until_its_content_changes(project, play):
    play("t1", {"a b": b"1\n", "other": b"other\n"})
    first = project.diff()["files"][0]
    assert (first["uri"], first["reviewed"]) == ((project.folder / "a b").as_uri(), False)
    project.session.call("review/mark", uri=first["uri"], nonce=first["nonce"])

    play("t2", {"other": b"changed\n"})
    assert by_path(project.diff()["files"], "reviewed") == {"a b": True, "other": False}
    play("t3", {"a b": b"2\n"})
    assert by_path(project.diff()["files"], "reviewed") == {"a b": False, "other": False}
    assert by_path(project.diff(turnId="t1")["files"], "reviewed")["a b"]
    play("t4", {"a b": b"1\n"})
    assert project.diff()["files"][0] == first | {"reviewed": True}


def test_sources_agree_on_a_nonce_and_can_be_picked(project):
    project.checkpoint("t1", "start")
    project.edits("t1", {"by tool": b"1\n"})
    project.turn("t1", {"by shell": b"2\n"})
    project.edits("t2", {"no checkpoint": b"3\n"})
    nonces = {
        source: by_path(project.diff(source=source)["files"], "nonce")
        for source in ("both", "checkpoints", "edits")
    }
    assert set(nonces["checkpoints"]) == {"by tool", "by shell"}
    assert set(nonces["edits"]) == {"by tool", "no checkpoint"}
    assert nonces["checkpoints"]["by tool"] == nonces["edits"]["by tool"]
    assert nonces["both"] == nonces["checkpoints"] | nonces["edits"]


def test_the_users_work_between_turns_is_not_the_sessions(project, play):
    play("t1", {"a": b"1\n"})
    project.write({"mine": b"by hand\n"})
    play("t2", {"b": b"2\n"})
    assert list(summary(project.diff())) == ["a", "b"]


def test_a_file_of_a_diff_can_be_read_whole(project, play):
    project.write({"a": b"\xff\r\n"})
    play("t1", {"a": b"", "b": b"new"})
    play("t2", {"a": None})

    def read(path, **params):
        return project.session.call("diff/readFile", path=path, **params)

    assert read("a", turnId="t1") == {"beforeContent": b64(b"\xff\r\n"), "afterContent": ""}
    assert read("a") == {"beforeContent": b64(b"\xff\r\n"), "afterContent": None}
    assert read("b") == {"beforeContent": None, "afterContent": b64("new")}
    assert read("b", turnId="t2") is None


def test_edits_that_cannot_be_shown_are_reported(project):
    project.edits("t1", {"a": b"1\n", "../elsewhere": b"2\n"})
    project.store("t1", "unknown", "edit")
    diff = project.diff()
    assert list(summary(diff)) == ["a"]
    assert sorted(row["reason"] for row in diff["leftOut"]) == ["noContent", "outsideWorkspace"]


def test_a_file_that_became_ignored_is_not_shown_as_deleted(project):
    project.write({"notes": b"still here\n", "gone": b"1\n"})
    project.turn("t1", {".gitignore": b"notes\n", "gone": None}, start=True)
    diff = project.diff()
    assert by_path(diff["files"], "kind") == {".gitignore": "create", "gone": "delete"}
    assert by_path(diff["leftOut"], "reason") == {"notes": "ignored"}


def test_stored_edits_give_a_patch_after_their_folder_is_gone(project):
    copy = copy_of(project.folder)
    after = project.edits("t1", {"a": b"1\n"})
    shutil.rmtree(project.folder)
    assert applied(project.diff(patch=True), copy) == after


def test_an_empty_session_has_an_empty_diff(session):
    assert session.call("diff/get")["files"] == []


@pytest.mark.parametrize(
    ("params", "kind"),
    [
        ({"turnId": "absent"}, "turnNotFound"),
        ({"toTurnId": "absent"}, "turnNotFound"),
        ({"fromTurnId": "t2", "toTurnId": "t1"}, "invalidParams"),
        ({"turnId": "t1", "toTurnId": "t2"}, "conflictingOptions"),
    ],
)
def test_a_bad_range_is_refused(project, params, kind):
    project.edits("t1", {"a": b"1\n"})
    project.edits("t2", {"a": b"2\n"})
    assert project.session.attempt("diff/get", **params) == Refused(kind)
