"""What Windows does differently. None of these needs git, and most run on any system."""

import json
import os
import stat
import subprocess
import sys
import venv
from base64 import b64decode
from pathlib import Path

import pytest

from agent_sidecar.store.database import Database
from agent_sidecar.support import files
from agent_sidecar.workspace.edits import local_path
from tests.harness import Refused, edit, files_under
from tests.harness.project import Project, write_files
from tests.harness.snapshot import Archive, declare, export, folder_mount, load, pack

is_windows = sys.platform == "win32"
windows_only = pytest.mark.skipif(not is_windows, reason="needs Windows")


@pytest.fixture
def project(session, tmp_path):
    return Project(session, tmp_path.resolve() / "project")


def read_only(path, content=b"kept"):
    write_files(path.parent, {path.name: content})
    path.chmod(0o444)
    return path


def is_read_only(path):
    return not path.stat().st_mode & stat.S_IWUSR


def test_read_only_files_are_synced_replaced_and_removed(tmp_path):
    top = tmp_path / "top"
    old, new = read_only(top / "objects/old"), read_only(top / "objects/new", b"new")
    files.sync_tree(top)
    assert is_read_only(old)
    files.move(new, old)
    assert (files_under(top), is_read_only(old)) == ({"objects/old": b"new"}, True)
    files.remove_tree(top)
    files.remove_tree(read_only(tmp_path / "alone"))
    assert os.listdir(tmp_path) == []


def test_a_read_only_file_is_rewound_and_comes_back(project):
    project.write({"edited": b"0"})
    project.edits("t1", {"edited": b"1", "made": b"1"})
    for name in ("edited", "made"):
        (project.folder / name).chmod(0o444)
    rewound = project.rewind("t1", at="start")
    assert files_under(project.folder) == {"edited": b"0"}
    assert is_read_only(project.folder / "edited")
    project.undo(rewound)
    assert files_under(project.folder) == {"edited": b"1", "made": b"1"}
    assert all(map(is_read_only, project.folder.iterdir()))


def test_a_batch_file_that_was_put_back_does_not_seem_changed(project):
    """Python says of it that it may be executed."""
    project.write({"build.bat": b"0"})
    project.edits("t1", {"build.bat": None})
    project.undo(project.rewind("t1", at="start"))
    assert files_under(project.folder) == {}


def mount_of(session):
    return Path(session.call("environment/get")["mounts"]["/data"]["path"])


def test_a_snapshot_keeps_a_file_read_only(session, tmp_path):
    read_only(tmp_path / "data/file")
    declare(session, mounts={"/data": folder_mount(tmp_path / "data")})
    landed = mount_of(load(session.sidecar, export(session, tmp_path))[0])
    assert (files_under(landed), is_read_only(landed / "file")) == ({"file": b"kept"}, True)


@pytest.mark.skipif(is_windows, reason="needs POSIX permissions")
@pytest.mark.parametrize("from_windows", [True, False])
def test_the_umask_closes_only_the_permissions_that_windows_made_up(spawn, tmp_path, from_windows):
    session = spawn(umask=0o027).initialize().open()
    for name, bits in {"text": 0o666, "run.bat": 0o777}.items():
        read_only(tmp_path / "files" / name).chmod(bits)
    declare(session, mounts={"/data": folder_mount(tmp_path / "files")})
    archive = Archive(saved := export(session, tmp_path))
    if from_windows:
        archive.manifest["folders"]["/data"]["tree"]["modes"] = {}
        saved.write_bytes(pack(archive.members()))
    landed = mount_of(load(session.sidecar, saved)[0])
    found = [stat.S_IMODE((landed / name).stat().st_mode) for name in ("text", "run.bat")]
    assert found == ([0o640, 0o750] if from_windows else [0o666, 0o777])


def test_a_sandbox_with_read_only_files_is_written_to_and_destroyed(shared_sidecar, tmp_path):
    read_only(tmp_path / "objects/one")
    made = shared_sidecar.call("sandbox/create", provider="local", folder=str(tmp_path))
    box = {"provider": "local", "sandbox": made["sandbox"]}
    shared_sidecar.call("sandbox/writeFile", **box, path="objects/one", content="")
    assert files_under(Path(made["folder"])) == {"objects/one": b""}
    shared_sidecar.call("sandbox/destroy", **box)
    assert not Path(made["folder"]).exists()


@pytest.mark.parametrize(
    ("uri", "on_windows", "elsewhere"),
    [
        ("file:///c%3A/a%20b/%C3%A9", r"c:\a b\é", "/c:/a b/é"),
        ("file:///C:/a", r"C:\a", "/C:/a"),
        ("file://localhost/C:/a", r"C:\a", "/C:/a"),
        ("file://server/share/a", r"\\server\share\a", "//server/share/a"),
    ],
)
def test_each_form_of_file_uri_is_understood(uri, on_windows, elsewhere):
    assert str(local_path(uri)) == (on_windows if is_windows else elsewhere)


def test_an_edit_is_rewound_by_the_uri_that_vs_code_gives_it(project):
    project.write({"a b": b"1", "other": b"1"})
    path = (project.folder / "a b").as_uri().removeprefix("file://")
    uris = ["file://" + path[:2].lower() + path[2:].replace(":", "%3A")]
    uris += ["file://elsewhere.invalid" + path.replace("a%20b", "other")]
    for uri in uris:
        project.session.call("fileEdit/store", edit=edit("t1", uri, uri, before="0", after="1"))
    rewound = project.rewind("t1", at="start")
    assert files_under(project.folder) == {"a b": b"0", "other": b"1"}
    assert rewound["leftOut"] == [{"path": uris[1], "reason": "outsideWorkspace"}]


def test_a_database_is_read_by_any_path(tmp_path):
    """On Windows, a path that begins with two backslashes has a host in its URI."""
    path = Path("\\\\.\\" * is_windows + str(tmp_path), "é #1 %41&.db")
    with Database(tmp_path / path.name, create=True) as db:
        db.connection.execute("PRAGMA user_version = 7")
    with Database(path, read_only=True) as db:
        assert db.connection.pragma("user_version") == 7


def test_a_later_write_changes_the_change_time(tmp_path):
    (path := tmp_path / "file").write_bytes(b"0")
    before = files.changed_at(path.stat())
    os.utime(path, ns=(later := before + 10**10, later))
    assert files.changed_at(path.stat()) == (later if is_windows else path.stat().st_ctime_ns)


@windows_only
def test_a_sandbox_runs_a_batch_file_by_its_bare_name(shared_sidecar, tmp_path):
    script = f'@"{sys.executable}" -c "import json, sys; print(json.dumps(sys.argv[1:]))" %*\r\n'
    write_files(tmp_path, {"my tools/npm.cmd": script.encode(), "project/own.cmd": b"@exit 3\r\n"})
    made = shared_sidecar.call("sandbox/create", provider="local", folder=str(tmp_path / "project"))
    env = {"Path": f"{tmp_path / 'my tools'};{os.environ['PATH']}"}

    def run(*command):
        box = {"provider": "local", "sandbox": made["sandbox"]}
        return shared_sidecar.call("sandbox/run", **box, command=command, env=env)

    words = ["install", "a b", "react@^18", "x&exit", "", "a folder\\"]
    assert json.loads(b64decode(run("npm", *words)["stdout"])) == words
    codes = [run(*one)["exitCode"] for one in (["npm", "%PATH%"], ["own"], ["./own"])]
    assert codes == [126, 127, 3]


@windows_only
def test_a_snapshot_with_a_name_that_windows_cannot_hold_is_refused(session, tmp_path):
    write_files(tmp_path, {"data/file": b"0"})
    declare(session, mounts={"/data": folder_mount(tmp_path / "data")})
    archive = Archive(saved := export(session, tmp_path))
    for name in ("log:stream", "nul", "ends.", "what?"):
        archive.manifest["folders"]["/data"]["tree"]["files"][0]["path"] = name
        saved.write_bytes(pack(archive.members()))
        reply = session.sidecar.attempt("snapshot/import", source=str(saved), freshIds=True)
        assert (reply, repr(name) in reply.message) == (Refused("notSupported"), True)


def test_a_hook_in_a_virtual_environment_knows_who_called_it(tmp_path):
    """On Windows, a launcher stands between the two."""
    venv.create(tmp_path, symlinks=not is_windows)
    python = tmp_path / ("Scripts/python.exe" if is_windows else "bin/python")
    code = "from agent_sidecar.support import processes; print(processes.of_caller()[0])"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([python, "-c", code], env=env, input=b"", capture_output=True)
    assert done.stdout.strip() == b"%d" % os.getpid(), done.stderr
