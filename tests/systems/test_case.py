"""A data directory and a workspace on a file system that ignores letter case."""

import shutil
import subprocess
import sys
import uuid
from types import SimpleNamespace

import pytest

from benchmarks.xfs import Disk
from tests.harness import Refused, Sidecar, b64, files_under
from tests.harness.project import Project, write_files
from tests.harness.snapshot import declare, export, folder_mount

_MOUNT_AND_WAIT = '"$@" & exec cat'


@pytest.fixture(scope="module")
def disk(tmp_path_factory, pytestconfig):
    """The usual disk if it will do, or else a mount in namespaces that end with the tests."""
    folder = tmp_path_factory.mktemp("caseless").resolve()
    if folder.with_name(folder.name.upper()).exists():
        yield SimpleNamespace(path=folder, launcher=[], from_outside=lambda path: path)
        return
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("needs Linux's unshare and nsenter")
    places = [folder / "plain", folder / "mounted"]
    for place in places:
        place.mkdir()
    serve = [sys.executable, "-P", pytestconfig.rootpath / "tests/harness/caseless.py", *places]
    command = ["unshare", "--mount", "--pid", "--fork", "sh", "-c", _MOUNT_AND_WAIT, "sh", *serve]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as holder:
        if (said := holder.stdout.readline()) != "mounted\n":
            said += holder.communicate()[0]
            pytest.skip(f"nothing can be mounted through FUSE: {said.strip()[-200:]}")
        yield Disk(folder / "mounted", holder.pid)


@pytest.fixture(scope="module")
def sidecar(disk):
    process = Sidecar(disk.path / "data", launcher=disk.launcher)
    yield process.initialize()
    process.kill()


@pytest.fixture(scope="module")
def quick_sidecar(disk, tmp_path_factory):
    """Its data directory is on the usual disk, where git is much quicker."""
    process = Sidecar(tmp_path_factory.mktemp("data"), launcher=disk.launcher)
    yield process.initialize()
    process.kill()


@pytest.fixture
def project(disk, quick_sidecar):
    project = Project(quick_sidecar.open(), disk.from_outside(disk.path / uuid.uuid4().hex))
    assert project.folder.with_name(project.folder.name.upper()).exists()
    return project


def test_ids_that_differ_in_case_are_two_sessions(sidecar):
    ids = ["twin", "Twin", "TWIN", "é", "É"]
    for one in ids:
        sidecar.open(one).call("metadata/set", key="id", value=one)
    sidecar.call("session/delete", session=ids.pop(0))
    assert [sidecar.call("metadata/get", session=one, key="id") for one in ids] == ids
    assert {*ids, "twin"} & {*sidecar.listed()} == {*ids}


def test_attachments_that_differ_in_case_are_two_files(sidecar):
    session, names = sidecar.open(), ["shot.png", "Shot.png", "shot.PNG"]
    for name in names:
        session.call("attachment/put", name=name, content=b64(name.encode()))
    assert session.call("attachment/read", name="SHOT.png") is None
    session.call("attachment/delete", name=names.pop(0))
    fork = session.sidecar.open(session.call("session/fork")["session"])
    for one in (session, fork):
        assert [one.call("attachment/read", name=name) for name in names] == [
            b64(name.encode()) for name in names
        ]


def files_of(project):
    return {path: data for path, data in files_under(project.folder).items() if ".git" not in path}


def rename(folder, old, new):
    (folder / old).rename(folder / "between")
    (folder / "between").rename(folder / new)


@pytest.mark.parametrize(
    ("old", "new", "in_repository"), [("src/a.txt", "src/A.txt", True), ("src", "Src", False)]
)
def test_a_rename_of_case_alone_is_shown_rewound_and_undone(disk, project, old, new, in_repository):
    project.write({"src/a.txt": b"a", "src/deep/b.txt": b"b"})
    if in_repository:
        script = 'cd "$0" && git init -q && git add .'
        subprocess.run([*disk.launcher, "sh", "-c", script, project.folder], check=True)
    before = files_of(project)
    project.checkpoint("t1", "start")
    rename(project.folder, old, new)
    project.checkpoint("t1")
    after = files_of(project)
    assert {file["path"] for file in project.diff()["files"]} == after.keys() - before.keys()
    rewound = project.rewind("t1", at="start")
    assert files_of(project) == before != after
    project.undo(rewound)
    assert files_of(project) == after


def test_a_stored_rename_of_case_alone_is_rewound_and_undone(project):
    project.write({"a.txt": b"a"})
    project.rename("t1", "a.txt", "A.txt")
    rewound = project.rewind("t1", at="start")
    assert files_under(project.folder) == {"a.txt": b"a"}
    project.undo(rewound)
    assert files_under(project.folder) == {"A.txt": b"a"}


@pytest.mark.parametrize("name", ["notes.txt", "src/notes.txt"])
def test_a_file_does_not_come_back_over_the_users_in_another_case(project, play, name):
    project.write({name: b"old", "other": b"0"})
    play("t1", {name.partition("/")[0]: None} if play != project.edits else {name: None})
    project.write({name.partition("/")[0]: None, name.upper(): b"the user's"})
    (conflict,) = project.rewind("t1", at="start", dryRun=True)["conflicts"]
    assert (conflict["path"].lower(), conflict["reason"]) == (name, "blocked")
    project.rewind("t1", at="start", force=True)
    assert files_under(project.folder) == {name.upper(): b"the user's", "other": b"0"}


def test_an_edit_that_spells_its_file_in_another_case_is_rewound(project):
    project.write({"Docs/README.md": b"0"})
    (project.folder / "docs/readme.md").write_bytes(b"1")
    project.store("t1", "docs/readme.md", "edit", before=b"0", after=b"1")
    project.edits("t1", {"docs/new.md": b"1"})
    project.rewind("t1", at="start")
    assert files_under(project.folder) == {"Docs/README.md": b"0"}


@pytest.mark.parametrize("twins", [("a", "A"), ("a/one", "A/two"), ("a", "A/two")])
def test_a_snapshot_whose_names_collide_is_refused_whole(disk, sidecar, session, tmp_path, twins):
    if not disk.launcher:
        pytest.skip("needs a disk that can hold both names")
    write_files(tmp_path / "files", dict.fromkeys(twins, b""))
    declare(session, mounts={"/data": folder_mount(tmp_path / "files")})
    reply = sidecar.attempt("snapshot/import", source=str(export(session, tmp_path)))
    assert (reply, "letter case" in reply.message) == (Refused("notSupported"), True)
    assert session.id not in sidecar.listed()
