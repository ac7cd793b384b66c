"""Rewinding in the repositories that people really have."""

import os
import random

import pytest

from tests.harness.project import Executable, Link, Project, by_path, git, read_files, write_files
from tests.harness.workspace import Workspace

TOO_LARGE = 64 * 2**20 + 1
BEFORE = {
    "crlf.txt": b"one\r\ntwo\r\n",
    "mixed.txt": b"one\r\ntwo\n",
    "filtered.up": b"lower $Id$\n",
    "binary": bytes(range(256)),
    "script": Executable(b"run\n"),
    "plain": b"plain\n",
    "link": Link("plain"),
    "file then link": b"file\n",
    "file then folder": b"file\n",
    "folder then file/deep/inside": b"inside\n",
    "folder then link/inside": b"inside\n",
    "link then folder": Link("elsewhere"),
    "elsewhere/inside": b"never touched\n",
    "old name": b"moved\n",
    "-rf": b"dash\n",
    "naïve/日本語": b"letters\n",
}
AFTER = {
    "crlf.txt": b"one\ntwo\n",
    "mixed.txt": b"one\r\ntwo\r\n",
    "filtered.up": b"other $Id$\n",
    "binary": b"\0",
    "script": b"run\n",
    "plain": Executable(b"plain\n"),
    "link": Link("dangling"),
    "file then link": Link("elsewhere/inside"),
    "file then folder": None,
    "file then folder/deep/inside": b"inside\n",
    "folder then file": b"file\n",
    "folder then link": Link("elsewhere"),
    "link then folder": None,
    "link then folder/inside": b"its own\n",
    "old name": None,
    "new name": b"moved\n",
    "-rf": None,
    "naïve/日本語": b"changed\n",
}


def commit(folder, files):
    write_files(folder, files)
    Workspace(folder, init=False).commit()


def no_repository(top):
    return top


def no_commits(top):
    git(top, "init")
    return top


def converting(top):
    git(top, "init")
    commit(top, BEFORE | {".gitattributes": b"*.txt text eol=crlf\n*.up filter=up ident\n"})
    git(top, "config", "core.autocrlf", "true")
    git(top, "config", "core.fileMode", "false")
    git(top, "config", "filter.up.clean", "tr a-z A-Z")
    git(top, "config", "filter.up.smudge", "tr a-z A-Z")
    return top


def linked_worktree(top):
    commit(no_commits(top), BEFORE)
    git(top, "worktree", "add", str(top.with_name("linked")))
    return top.with_name("linked")


def subfolder(top):
    commit(no_commits(top), {"plain": b"outside\n"})
    return top / "sub dir"


def merging_and_locked(top):
    commit(no_commits(top), {"plain": b"base\n"})
    git(top, "branch", "theirs")
    commit(top, {"plain": b"ours\n"})
    git(top, "switch", "theirs")
    commit(top, {"plain": b"theirs\n"})
    git(top, "merge", "@{-1}", check=False)
    assert (top / ".git/MERGE_HEAD").exists()
    (top / ".git/index.lock").touch()
    return top


def users_part(top):
    return (top / ".git").exists() and Workspace(top, init=False).fingerprint()


@pytest.fixture
def top(tmp_path):
    (tmp_path / "top").mkdir()
    return tmp_path / "top"


@pytest.fixture
def project(session, top):
    return Project(session, no_commits(top))


@pytest.mark.parametrize(
    "make", [no_repository, no_commits, converting, linked_worktree, subfolder, merging_and_locked]
)
def test_every_byte_goes_back_and_comes_forward(session, top, make):
    project = Project(session, make(top))
    repository = users_part(top)
    first = project.turn("t1", BEFORE)
    last = project.turn("t2", AFTER)
    everything = read_files(top)

    rewound = project.rewind("t1")
    assert project.files() == first
    undone = project.undo(rewound)
    assert (project.files(), read_files(top)) == (last, everything)
    project.undo(undone)
    assert project.files() == first
    assert users_part(top) == repository


def test_a_nested_repository_is_never_altered(project):
    project.turn("t1", {"a": b"1\n", "later/file": b"1\n"})
    for name in ("cloned", "later"):
        git(project.folder, "init", name)
        commit(project.folder / name, {"file": b"2\n"})
    last = project.turn("t2", {"a": b"2\n"})
    inner = read_files(project.folder / "cloned/.git")

    rewound = project.rewind("t1", force=True)
    assert project.files() == last | {"a": b"1\n"}
    assert read_files(project.folder / "cloned/.git") == inner
    assert by_path(rewound["leftOut"], "reason") == dict.fromkeys(
        ["cloned", "later"], "nestedRepository"
    )


def test_a_folder_that_became_a_repository_since_is_never_altered(project):
    project.turn("t1", {"lib/a": b"1\n"})
    last = project.turn("t2", {"lib/a": b"2\n", "lib/b": b"2\n"})
    git(project.folder, "init", "lib")
    project.rewind("t1", force=True)
    assert project.files() == last


def test_the_files_of_a_repository_that_was_nested_are_not_deleted(project):
    git(project.folder, "init", "lib")
    project.turn("t1", {"lib/a": b"1\n"})
    last = project.turn("t2", {"lib/.git": None})
    project.rewind("t1", force=True)
    assert project.files() == last


def test_a_file_that_is_or_was_too_large_is_never_lost(project):
    def resize(name, size):
        (project.folder / name).touch()
        os.truncate(project.folder / name, size)

    for name, size in {"shrinks": TOO_LARGE, "grows": 1, "grows since": 1}.items():
        resize(name, size)
    project.checkpoint("t1")
    sizes = {"shrinks": 2, "grows": TOO_LARGE, "new": TOO_LARGE, "grows since": 2}
    for name, size in sizes.items():
        resize(name, size)
    project.checkpoint("t2")
    resize("grows since", TOO_LARGE)

    rewound = project.rewind("t1", force=True)
    found = {name: (project.folder / name).stat().st_size for name in sizes}
    assert found == sizes | {"grows since": TOO_LARGE}
    assert by_path(rewound["leftOut"], "reason") == dict.fromkeys(sizes, "tooLarge")


def test_a_file_that_is_or_was_ignored_is_never_lost(project):
    ignored = {".env": b"secret\n", "cache/deep/data": b"costly\n"}
    first = project.turn("t1", {".gitignore": b".env\ncache/\n", "notes": b"1\n", **ignored})
    project.turn("t2", {".gitignore": b"notes\nout/*.o\n", "out/a.c": b"2\n", "out/a.o": b"2\n"})
    project.write({"notes": b"by hand\n"})
    assert project.conflicts("t1") == {"notes": "changedSince"}
    rewound = project.rewind("t1", force=True)
    assert project.files() == first | {"out/a.o": b"2\n"}
    assert by_path(rewound["leftOut"], "reason") == dict.fromkeys(ignored, "ignored")
    project.undo(rewound)
    assert project.files()["notes"] == b"by hand\n"


def test_a_rewind_and_its_undo_outlast_garbage_collection(project):
    first = project.turn("t1", BEFORE)
    last = project.turn("t2", AFTER)
    git(project.folder, "gc", "--prune=now")
    rewound = project.rewind("t1")
    assert project.files() == first
    git(project.folder, "gc", "--prune=now")
    project.undo(rewound)
    assert project.files() == last
    project.rewind("t1")
    assert project.files() == first


@pytest.mark.parametrize("make", [no_repository, no_commits])
def test_a_fork_rewinds_after_its_parent_is_gone_for_good(session, top, make):
    parent = Project(session, make(top))
    first = parent.turn("t1", BEFORE)
    parent.turn("t2", AFTER)
    fork = Project(session.fork(turnIdMapping={"t1": "f1", "t2": "f2"}), top)
    session.call("session/delete", permanent=True)
    if make is no_commits:
        git(top, "gc", "--prune=now")
    fork.rewind("f1")
    assert (fork.files(), fork.session.turn_ids()) == (first, ["f1"])


def random_changes(chance, project):
    """Few names at any depth, so that files, links and folders keep replacing each other."""
    for _ in range(chance.randint(1, 6)):
        parts = chance.choices(["a.txt", "b c", "-é"], k=chance.randint(1, 3))
        name, present = "/".join(parts), project.files()
        project.write({above: None for above in present if name.startswith(f"{above}/")})
        content = b"".join(
            chance.choices([b"x\n", b"y\r\n", b"\0", b"\xe9"], k=chance.randrange(5))
        )
        value = chance.choice([content, content, Executable(content), Link(parts[0]), None])
        if present and chance.random() < 0.3:
            moved = chance.choice(sorted(present))
            project.write({moved: None})
            value = present[moved]
        project.write({name: value})


@pytest.mark.parametrize("seed", range(4))
def test_random_turns_rewinds_and_undos_are_exact(session, top, seed):
    chance, project = random.Random(seed), Project(session, converting(top))
    repository = users_part(top)
    history = [("t0", project.turn("t0", {}))]
    undos = []

    for number in range(1, 21):
        action = chance.choice(["turn", "turn", "rewind", "undo"]) if number > 3 else "turn"
        if action == "rewind":
            kept = history[: chance.randint(1, len(history))]
            undos.append((project.rewind(kept[-1][0]), history))
            history = kept
        elif action == "undo" and undos:
            # Only with no turn since: an undo leaves the other files of such turns as they are.
            rewound, earlier = undos.pop()
            undos.append((project.undo(rewound), history))
            history = earlier
        else:
            if chance.random() < 0.5:
                project.checkpoint(f"t{number}", "start")
            random_changes(chance, project)
            history = [*history, (f"t{number}", project.turn(f"t{number}", {}))]
            undos.clear()
        assert project.files() == history[-1][1], f"step {number}: {action}"
        assert session.turn_ids() == [turn for turn, _ in history]
        assert users_part(top) == repository

    project.rewind("t0")
    assert project.files() == history[0][1]
    git(top, "fsck", "--strict")
