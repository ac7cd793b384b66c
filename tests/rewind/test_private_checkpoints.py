"""The private store, and what the default one keeps out of the user's repository."""

import os
import shutil
import stat
import subprocess
import sys

import pytest

from tests.harness import files_under
from tests.harness.project import Project, by_path, read_tree
from tests.harness.snapshot import Archive, export, load
from tests.harness.workspace import Workspace

SECRET = b"KEY=hush-hush"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "work")
    workspace.write(".gitignore", ".env\n*.bin\n/build/\n")
    workspace.write("sub/a", "0\n")
    workspace.commit()
    workspace.write(".env", SECRET).chmod(0o600)
    return workspace


@pytest.fixture
def project(session, workspace):
    return Project(session, workspace.path, "private")


def every_object(workspace, git_dir=".git"):
    return workspace.git("--git-dir", git_dir, "cat-file", "--batch-all-objects", "--batch")


def test_the_users_repository_gains_nothing(project, workspace):
    repository = files_under(workspace / ".git")
    project.shell_turn("t1", "echo 1 > sub/a")
    project.shell_turn("t2", "echo 2 > b", ends=False)
    fork = project.session.fork()
    project.undo(project.rewind("t1", at="start", force=True))
    fork.call("session/delete", permanent=True)
    assert files_under(workspace / ".git") == repository


@pytest.mark.parametrize(
    "event",
    [
        "rm -rf .git",
        "git -c gc.reflogExpire=now gc -q --prune=now",
        "git clone -q --no-local . ../new; rm -rf .git; mv ../new/.git .",
    ],
)
def test_it_outlives_the_repository_and_brings_back_small_ignored_files(project, event):
    found = project.shell_turn("t1", "rm .env; echo 1 > sub/a; echo new > sub/.env")
    project.shell(event)
    project.shell_turn("t2", "echo 2 > b")
    rewound = project.rewind("t1", at="start")
    assert (project.tree(), rewound["leftOut"], rewound["warnings"]) == (found, [], [])


def test_large_ignored_files_and_ignored_folders_are_named_instead(project):
    project.write({"large.bin": bytes(2**20 + 1), "small.bin": bytes(2**20), "build/out": b"x"})
    project.shell_turn("t", "git clean -qfdx")
    rewound = project.rewind("t", at="start")
    assert by_path(rewound["changes"], "kind") == {".env": "create", "small.bin": "create"}
    assert by_path(rewound["leftOut"], "reason") == {"build": "ignored", "large.bin": "ignored"}


@pytest.mark.parametrize("ends", [True, False])
def test_ignored_files_never_travel(project, workspace, tmp_path, ends):
    project.shell_turn("t", "echo KEY=hush-again > .env; echo 1 > sub/a", ends=ends)
    diff = project.diff(patch=True)
    assert ("hush" in diff["patch"], by_path(diff["leftOut"], "reason")) == (
        False,
        {".env": "ignored"},
    )
    assert project.session.call("diff/readFile", path=".env") is None
    project.session.call("session/export", format="jsonl", targetPath=str(tmp_path / "out.jsonl"))
    source = export(project.session, tmp_path)
    archive = Archive(source)
    (tmp_path / "bundle").write_bytes(
        archive.blobs[archive.manifest["sessions"][0]["checkpoints"]["sha256"]]
    )
    elsewhere = Workspace(tmp_path / "elsewhere")
    elsewhere.git("bundle", "unbundle", tmp_path / "bundle")
    for travelled in (
        source.read_bytes(),
        every_object(elsewhere),
        (tmp_path / "out.jsonl").read_bytes(),
    ):
        assert b"hush" not in travelled

    loaded, _ = load(project.session.sidecar, source, destination=str(tmp_path / "there"))
    loaded.call("session/rewind", turnId="t", at="start", force=True)
    assert (tmp_path / "there/sub/a").read_bytes() == b"0\n"


def test_a_checkout_keeps_the_ignored_files_of_live_checkpoints(project, tmp_path):
    found = project.shell_turn("t", "rm .env")
    sidecar = project.session.sidecar
    sidecar.call("snapshot/checkout", source=str(export(project.session, tmp_path)))
    sidecar.call("storage/prune", emptyTrash=True)
    project.rewind("t", at="start")
    assert project.tree() == found


def test_one_store_serves_a_workspace_and_goes_with_its_last_session(sidecar, workspace, data_dir):
    first, second = (Project(sidecar.open(), workspace.path, "private") for _ in range(2))
    found = first.shell_turn("t", "rm .env")
    fork = Project(first.session.fork(turnIdMapping={"t": "t"}), workspace.path)
    second.shell_turn("t", "true")
    assert len(list(data_dir.glob("checkpoints/*"))) == 1
    for one in (first, second):
        one.session.call("session/delete", permanent=True)
    fork.rewind("t", at="start")
    assert fork.tree() == found
    fork.session.call("session/delete", permanent=True)
    assert list(data_dir.glob("checkpoints/*")) == []


def test_the_patch_of_a_subfolder_starts_at_the_repositorys_top(session, workspace):
    project = Project(session, workspace / "sub", "private")
    project.shell_turn("t", "echo 1 > a")
    assert project.diff(patch=True)["patch"].startswith("diff --git a/sub/a b/sub/a")


@posix
@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_by_default_a_private_file_stays_out_of_the_repository(session, tmp_path, object_format):
    workspace = Workspace(tmp_path / "work", init=False)
    workspace.git("init", f"--object-format={object_format}")
    project = Project(session, workspace.path)
    project.shell("chmod 755 .git .git/objects; echo public > tracked; echo open > a")
    workspace.commit()
    project.shell(
        "mkdir -m 700 vault; echo hush-1 > vault/note; echo hush-2 > key; echo hush-3 > tracked"
    )
    project.shell("chmod 600 key tracked")
    found = project.shell_turn("t", "rm -r vault key; echo hush-4 > tracked")
    workspace.git("gc", "--prune=now")
    assert b"hush" not in every_object(workspace)
    start = session.call("checkpoint/list")[0]["ref"]
    assert workspace.captured(start) == {
        "a": ("100644", b"open\n"),
        "tracked": ("100644", b"public\n"),
    }

    loaded, _ = load(
        session.sidecar, export(session, tmp_path), destination=str(tmp_path / "there")
    )
    for one, folder in ((session, workspace.path), (loaded, tmp_path / "there")):
        one.call("session/rewind", turnId="t", at="start")
        assert read_tree(folder) == found


@posix
def test_a_repository_that_is_as_private_holds_the_file_itself(session, workspace):
    (workspace / ".git").chmod(0o700)
    workspace.write("key", "mine").chmod(0o600)
    ref = Project(session, workspace.path).checkpoint("t")["ref"]
    assert workspace.captured(ref)["key"] == ("100644", b"mine")


@posix
def test_no_hook_from_gits_settings_runs(spawn, workspace, tmp_path):
    newer = os.environ.get("NEWER_GIT") or shutil.which("git")
    if b"hook.<friendly-name>.command" not in subprocess.check_output([newer, "help", "--config"]):
        pytest.skip("needs git 2.54 or later, on PATH or in NEWER_GIT")
    ran = tmp_path / "ran"
    for number, event in enumerate(["reference-transaction", "post-index-change", "post-checkout"]):
        workspace.git("config", f"hook.odd=name.{number}.event", event)
        workspace.git("config", f"hook.odd=name.{number}.command", f"touch '{ran}' #")
    path = f"{os.path.dirname(newer)}{os.pathsep}{os.environ['PATH']}"
    project = Project(spawn(env=os.environ | {"PATH": path}).initialize().open(), workspace.path)
    project.shell_turn("t", "echo 1 > sub/a")
    project.session.call("session/forkWorktree")
    project.rewind("t", at="start")
    project.session.call("session/delete", permanent=True)
    assert not ran.exists()
    subprocess.run([newer, "branch", "by-the-user"], cwd=workspace.path, check=True)
    assert ran.exists()


@posix
def test_a_containers_safe_directory_is_honoured(spawn, workspace):
    if os.geteuid():
        pytest.skip("only root can give a folder to another user")
    subprocess.run(["chown", "-R", "12345", workspace.path], check=True)
    settings = {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "core.bare",
        "GIT_CONFIG_VALUE_0": "true",
    }
    settings |= {"GIT_CONFIG_KEY_1": "safe.directory", "GIT_CONFIG_VALUE_1": str(workspace)}
    project = Project(spawn(env=os.environ | settings).initialize().open(), workspace.path)
    found = project.shell_turn("t", "echo 1 > sub/a")
    project.rewind("t", at="start")
    status = (workspace / "sub/a").stat()
    assert (project.tree(), status.st_uid, stat.S_ISREG(status.st_mode)) == (found, 12345, True)
