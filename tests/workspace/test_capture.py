"""What a checkpoint holds, in the workspaces that people really have."""

import os
import shutil
import sys

import pytest

from tests.harness import Refused
from tests.harness.workspace import Workspace

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "work")


def capture(session, workspace):
    return session.call("checkpoint/create", turnId="t", workspace=str(workspace))


def names(session, workspace):
    return set(workspace.captured(capture(session, workspace)["ref"]))


def assert_exact(session, workspace, prefix="", left_out=None):
    """The checkpoint is the folder but for `left_out`, and the repository is as it was."""
    left_out, before = left_out or {}, workspace.fingerprint()
    checkpoint = capture(session, workspace)
    assert workspace.fingerprint() == before
    assert {one["path"]: one["reason"] for one in checkpoint["leftOut"]} == left_out
    assert workspace.captured(checkpoint["ref"]) == {
        prefix + name: entry
        for name, entry in workspace.tree().items()
        if not any(f"{name}/".startswith(f"{path}/") for path in left_out)
    }


@posix_only
def test_bytes_are_exact_and_nothing_of_the_users_runs(session, workspace, tmp_path):
    script = workspace.write("spy", f"#!/bin/sh\ntouch '{tmp_path}/ran'\n", executable=True)
    workspace.commit()
    for hook in ("reference-transaction", "post-index-change", "pre-commit", "post-commit"):
        workspace.write(f".git/hooks/{hook}", script.read_bytes(), executable=True)
    settings = {
        **dict.fromkeys(("core.fsmonitor", "filter.spy.clean", "gpg.program"), script),
        **dict.fromkeys(("core.autocrlf", "core.safecrlf", "commit.gpgSign"), "true"),
        **dict.fromkeys(("core.fileMode", "core.symlinks"), "false"),
        "core.logAllRefUpdates": "always",
    }
    for name, value in settings.items():
        workspace.git("config", name, value)
    attributes = "*.txt text eol=lf ident filter=spy\n*.u16 working-tree-encoding=UTF-16\n"
    workspace.write(".gitattributes", attributes)
    workspace.write("mixed.txt", "one\r\ntwo\n$Id: kept $\r\n")
    workspace.write("crlf", "one\r\n")
    workspace.write("wide.u16", "text".encode("utf-16"))
    workspace.write("binary", bytes(range(256)))
    (workspace / "outside").symlink_to(tmp_path)
    (workspace / "dangling").symlink_to("nowhere")
    assert_exact(session, workspace)
    assert not (tmp_path / "ran").exists()


@posix_only
def test_awkward_names(session, tmp_path):
    workspace = Workspace(tmp_path / "-a\nb")
    for name in ("a b", "-rf", "żółć/日本", ":(top)x", "*", 'q"\\', "line\nbreak", ":!x/y"):
        workspace.write(name, name)
    assert_exact(session, workspace)
    workspace.write("a/.GIT", "git refuses this name")
    assert_exact(session, workspace, left_out={"a/.GIT": "unreadable"})


@posix_only
def test_each_kind_of_change_is_seen(session, workspace):
    for name in ("renamed", "deleted", "mode", "file", "folder/a", "linked/a", "target/a"):
        workspace.write(name, name)
    assert_exact(session, workspace)
    (workspace / "renamed").rename(workspace / "new name")
    (workspace / "deleted").unlink()
    (workspace / "mode").chmod(0o755)
    (workspace / "file").unlink()
    workspace.write("file/inside", "a folder now")
    shutil.rmtree(workspace / "folder")
    workspace.write("folder", "a file now")
    shutil.rmtree(workspace / "linked")
    (workspace / "linked").symlink_to("target")
    assert_exact(session, workspace)


@posix_only
def test_a_change_that_keeps_size_and_time_is_seen(session, workspace):
    for content in "abcd":
        os.utime(workspace.write("file", content), (1e9, 1e9))
        assert_exact(session, workspace)


def test_what_the_user_ignores_is_left_out_unless_tracked(session, workspace, tmp_path):
    (tmp_path / "excludes").write_text("*.bak\n")
    workspace.git("config", "core.excludesFile", tmp_path / "excludes")
    workspace.write(".git/info/exclude", "private\n")
    workspace.write(".gitignore", "build/\n*.log\n!keep.log\n")
    kept = {"keep.log", "build/tracked", "tracked.log", "later", "folder/later"}
    for name in (*kept, "a.bak", "private", "build/out", "new/deep/a.log"):
        workspace.write(name, name)
    Workspace(workspace / "build/clone")
    workspace.git("add", "--force", "build/tracked", "tracked.log")
    assert capture(session, workspace)["leftOut"] == []
    assert names(session, workspace) == {".gitignore", *kept}
    workspace.write(".gitignore", "build/\n/later\nfolder/\n")
    workspace.git("rm", "--cached", "build/tracked")
    assert names(session, workspace) == {".gitignore", "keep.log", "tracked.log", "new/deep/a.log"}


def test_nested_repositories_and_submodules_are_left_out(session, workspace, tmp_path):
    library = Workspace(tmp_path / "library")
    library.write("a", "library")
    library.commit()
    workspace.git("-c", "protocol.file.allow=always", "submodule", "add", library, "module")
    Workspace(workspace / "deep/empty")
    workspace.write("later/a", "plain for now")
    left_out = dict.fromkeys(("module", "deep/empty"), "nestedRepository")
    assert_exact(session, workspace, left_out=left_out)
    later = Workspace(workspace / "later")
    before = later.fingerprint()
    assert_exact(session, workspace, left_out={**left_out, "later": "nestedRepository"})
    assert later.fingerprint() == before


@posix_only
def test_large_and_special_files_are_left_out_and_never_stale(session, workspace):
    workspace.write("grows", "small")
    workspace.write("pipe", "a file for now")
    assert_exact(session, workspace)
    os.truncate(workspace / "grows", 64 * 1024 * 1024 + 1)
    (workspace / "pipe").unlink()
    (workspace / "run").mkdir()
    for name in ("pipe", "run/pipe"):
        os.mkfifo(workspace / name)
    left_out = {"grows": "tooLarge", "pipe": "unreadable", "run/pipe": "unreadable"}
    for _ in range(2):
        assert_exact(session, workspace, left_out=left_out)
    workspace.write("grows", "small again")
    assert names(session, workspace) == {"grows"}


@posix_only
def test_what_cannot_be_read_is_left_out(spawn, workspace):
    launcher = ()
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root reads everything")
        launcher = ("setpriv", "--bounding-set=-dac_override,-dac_read_search")
    session = spawn(launcher=launcher).initialize().open()
    for name in ("file", "folder/a", "fine"):
        workspace.write(name, name)
    assert_exact(session, workspace)
    for name in ("file", "folder"):
        (workspace / name).chmod(0)
    checkpoint = capture(session, workspace)
    (workspace / "folder").chmod(0o700)
    assert checkpoint["leftOut"] == [
        {"path": name, "reason": "unreadable"} for name in ("file", "folder")
    ]
    assert set(workspace.captured(checkpoint["ref"])) == {"fine"}


def test_in_a_merge_with_a_stash_and_a_locked_index(session, workspace):
    workspace.write("a", "base\n")
    workspace.commit()
    workspace.write("a", "stashed\n")
    workspace.git("stash")
    for branch in ("theirs", "ours"):
        workspace.git("switch", "--create", branch, "main")
        workspace.write("a", f"{branch}\n")
        workspace.commit()
    workspace.git("merge", "theirs", check=False)
    assert b"<<<<<<<" in (workspace / "a").read_bytes()
    workspace.write(".git/index.lock", "")
    assert_exact(session, workspace)


def test_a_linked_worktree_and_a_subfolder(session, workspace, tmp_path):
    workspace.write("top", "top")
    workspace.write("sub folder/[deep]/a", "a")
    workspace.commit()
    workspace.git("worktree", "add", tmp_path / "linked")
    for top in (workspace.path, tmp_path / "linked"):
        part = Workspace(top / "sub folder/[deep]", init=False)
        for content in ("first", "second"):
            part.write("b", content)
            assert_exact(session, part, prefix="sub folder/[deep]/")
        assert_exact(session, Workspace(top, init=False))


def test_a_sparse_checkout_and_sha256(session, tmp_path):
    workspace = Workspace(tmp_path / "work", init=False)
    workspace.git("init", "--object-format=sha256")
    for name in ("in/a", "out/a"):
        workspace.write(name, name)
    workspace.commit()
    workspace.git("sparse-checkout", "set", "--sparse-index", "in")
    for content in ("first", "second"):
        workspace.write("out/untracked", content)
        assert_exact(session, workspace)


@pytest.mark.parametrize("is_enclosed", [False, True], ids=["plain", "ignored by its repository"])
def test_a_folder_without_a_repository(sidecar, data_dir, tmp_path, is_enclosed):
    if is_enclosed:
        Workspace(tmp_path / "outer").write(".gitignore", "scratch/\n")
    folder = Workspace(tmp_path / "outer/scratch/plain", init=False)
    folder.write(".gitignore", "*.log\n")
    folder.write("a", "one\r\n")
    expected = folder.tree()
    folder.write("a.log", "ignored")
    checkpoint = capture(sidecar.open(), folder)
    (store,) = data_dir.glob("checkpoints/*/repository")
    assert folder.captured(checkpoint["ref"], store) == expected
    assert sorted(os.listdir(folder.path)) == [".gitignore", "a", "a.log"]


def test_the_data_directory_is_never_captured(spawn, workspace):
    workspace.write("state/a", "a")
    session = spawn(workspace / "state/data").initialize().open()
    assert names(session, workspace) == {"state/a"}


def test_the_hosts_git_variables_are_not_followed(spawn, workspace, tmp_path):
    other = Workspace(tmp_path / "other")
    before = other.fingerprint()
    env = {**os.environ, "GIT_DIR": str(other / ".git"), "GIT_INDEX_FILE": str(other / ".git/x")}
    workspace.write("a", "a")
    assert_exact(spawn(env=env).initialize().open(), workspace)
    assert (other.fingerprint(), other.agent_refs()) == (before, [])


@posix_only
def test_objects_in_a_shared_repository_stay_open_to_the_group(session, workspace):
    workspace.git("config", "core.sharedRepository", "group")
    workspace.write("a", "a")
    commit = capture(session, workspace)["commit"]
    assert (workspace / ".git/objects" / commit[:2]).stat().st_mode & 0o070 == 0o070


def test_our_index_heals_itself(sidecar, workspace, data_dir):
    session = sidecar.open()
    workspace.write("folder/a", "a")
    workspace.git("update-ref", "-d", capture(session, workspace)["ref"])
    workspace.git("gc", "--prune=now")
    assert_exact(session, workspace)
    (folder,) = data_dir.glob("checkpoints/*/capture")
    for name in ("index.lock", "index", "config", "recent.json"):
        (folder / name).write_bytes(b"cut sh")
        workspace.write("b", name)
        assert_exact(session, workspace)


def test_a_capture_that_fails_records_nothing(session, workspace):
    workspace.write("a", "old")
    first = capture(session, workspace)
    workspace.write("a", "new")
    workspace.write(".git/index", "damaged")
    for folder, kind in (
        (workspace, "ioError"),
        (workspace / "absent", "ioError"),
        (workspace / "a", "ioError"),
        (workspace / ".git", "invalidParams"),
        (session.sidecar.data_dir, "invalidParams"),
    ):
        refusal = session.attempt("checkpoint/create", turnId="next", workspace=str(folder))
        assert refusal == Refused(kind)
    assert session.call("checkpoint/list") == [first]
    assert (session.turn_ids(), workspace.agent_refs()) == (["t"], [first["ref"]])
    (workspace / ".git/index").unlink()
    assert_exact(session, workspace)
