"""Permissions, links and empty folders come back as they were, and never more open."""

import os
import shutil
import sys

import pytest

from tests.harness import Refused, Sidecar
from tests.harness.project import Project, by_path, read_tree
from tests.harness.snapshot import declare, export, folder_mount, load

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")

BEFORE = """
    echo k > key; chmod 600 key; echo s > script; chmod 750 script; ln -s key link
    echo g > shared; chmod 664 shared; mkdir opened; chmod 500 opened
    mkdir -m 700 vault; echo v > vault/note; mkdir -p hollow/inner stays
    mkdir locked; echo l > locked/file; chmod 555 locked
"""
AFTER = """
    rm -r key vault hollow link; chmod 777 script; echo 2 > shared; echo in > stays/new
    chmod u+w locked; echo 2 > locked/file; echo 2 > locked/new; chmod 555 locked
    mkdir -p cache/deep; echo c > cache/deep/c; chmod -R a-w cache; chmod 755 opened
    mkdir -m 700 made; echo m > made/m; ln -s nowhere key; mkdir link
"""


@pytest.fixture(scope="module")
def unprivileged(tmp_path_factory):
    """A sidecar that permissions hold for, even when the tests run as root."""
    launcher = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    if launcher and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to give up its rights")
    process = Sidecar(tmp_path_factory.mktemp("modes") / "data", launcher=launcher)
    yield process.initialize()
    process.kill()


@pytest.fixture
def project(unprivileged, tmp_path):
    project = Project(unprivileged.open(), tmp_path / "work")
    project.shell(BEFORE)
    return project


@pytest.mark.parametrize("repository", ["true", "git init -q"])
@pytest.mark.parametrize("ends", [True, False])
def test_a_rewind_and_its_undo_are_exact(project, repository, ends):
    project.shell(repository)
    found = project.shell_turn("t", AFTER, ends=ends)
    left = project.tree()
    rewound = project.rewind("t", at="start", force=not ends)
    assert project.tree() == found
    folders = {
        path: kind for path, kind in by_path(rewound["changes"], "kind").items() if path[-1] == "/"
    }
    assert folders == {"hollow/inner/": "create", "opened/": "edit"}
    project.undo(rewound)
    assert project.tree() == left


@pytest.mark.parametrize("kind", ["workspace", "mount", "both"])
def test_a_checkout_its_undo_and_an_import_are_exact(project, tmp_path, kind):
    session, sidecar, saved = project.session, project.session.sidecar, project.tree()
    if kind != "mount":
        project.checkpoint("t")
    if kind != "workspace":
        declare(session, mounts={"/data": folder_mount(project.folder)})
    source = export(session, tmp_path)
    project.shell(AFTER)
    later = project.tree()
    landed = sidecar.call("snapshot/checkout", source=str(source))
    assert (project.tree(), landed["warnings"]) == (saved, [])
    sidecar.call("snapshot/undoCheckout", undoId=landed["undoId"])
    assert project.tree() == later

    (tmp_path / "there").mkdir(0o700)
    load(sidecar, source, destination=str(tmp_path / "there"))
    assert (read_tree(tmp_path / "there"), read_tree(tmp_path)["there"][0]) == (saved, "700")


def test_what_the_user_closed_stays_closed(project):
    project.shell_turn("t1", "echo 1 > shared; chmod 755 script")
    project.shell("chmod 600 shared; chmod 700 script")
    project.shell_turn("t2", "echo 2 > shared")
    project.rewind("t1", at="start")
    assert (project.tree()["shared"], project.tree()["script"][0]) == (("600", b"g\n"), "700")


def test_a_stored_rename_takes_its_permissions_back(project):
    project.shell("mv key moved")
    project.store("t", "moved", "rename", original="key", before=b"k\n", after=b"k\n")
    project.rewind("t", at="start")
    assert project.tree()["key"] == ("600", b"k\n")


def test_a_folder_that_cannot_be_entered_is_left_out_and_opened_again(project):
    found = project.shell_turn("t", "chmod 644 vault; echo 2 > key")
    assert project.session.call("checkpoint/list")[1]["leftOut"] == [
        {"path": "vault", "reason": "unreadable"}
    ]
    project.rewind("t", at="start")
    assert project.tree() == found


def test_another_users_folder_blocks_a_rewind_and_refuses_a_checkout(project, tmp_path):
    if os.geteuid():
        pytest.skip("only root can give a folder to another user")
    project.shell_turn("t1", "true")
    source = str(export(project.session, tmp_path))
    project.shell_turn("t2", "echo 2 > key; echo 2 > stays/new; chown 12345 stays")
    later = project.tree()
    assert project.session.sidecar.attempt("snapshot/checkout", source=source) == Refused(
        "readOnly"
    )
    assert project.conflicts("t1") == {"stays/new": "blocked"}
    assert project.tree() == later
    project.rewind("t1", force=True)
    assert project.tree() == later | {"key": ("600", b"k\n")}


@pytest.mark.skipif(sys.platform != "linux", reason="needs extended attributes")
def test_a_replaced_file_keeps_its_extended_attributes(project):
    project.shell_turn("t", "echo 2 > key")
    try:
        os.setxattr(project.folder / "key", "user.label", b"mine")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    project.undo(project.rewind("t", at="start"))
    assert os.getxattr(project.folder / "key", "user.label") == b"mine"


@pytest.mark.parametrize("name", ["key", ".env"])
def test_a_file_that_only_an_edit_holds_comes_back_closed(project, name):
    project.shell("git init -q; echo .env > .gitignore; echo s > .env; chmod 600 .env")
    found = project.tree()
    project.checkpoint("t1")
    project.edits("t2", {name: None})
    project.rewind("t1")
    assert project.tree() == found


def test_a_checkpoint_says_what_its_ref_lacks(project):
    project.shell("git init -q")
    assert project.checkpoint("t")["warnings"][0].endswith(": key, script, vault/note")


def test_a_change_to_the_workspaces_own_permissions_is_named(project):
    project.shell("chmod 700 .")
    project.shell_turn("t", "chmod 777 .")
    assert project.rewind("t", at="start")["warnings"] == [
        "the workspace's own permissions went from 700 to 777, which is not put back"
    ]


def test_a_checkout_does_not_open_a_folder_with_files_that_it_never_saw(project, tmp_path):
    project.shell_turn("t", "git init -q; echo '*.log' > .gitignore")
    source = str(export(project.session, tmp_path))
    project.shell("chmod 700 stays; echo secret > stays/later.log")
    [warning] = project.session.sidecar.call("snapshot/checkout", source=source)["warnings"]
    assert (project.tree()["stays"][0], "stays closed" in warning) == ("700", True)
