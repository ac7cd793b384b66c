"""What the release stores opens whole today, and its commands print what they did."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import Sidecar, b64, event
from tests.harness.project import Link, Project, git, read_files, write_files
from tests.harness.snapshot import READS, child_of, declare, fill, folder_mount

CONTENT = [read for read in READS if read[0] != "environment/get"]
OF_A_SESSION = [
    *CONTENT,
    ("environment/get", {}),
    ("session/info", {}),
    ("session/tree", {}),
    ("session/resumeContext", {}),
    ("checkpoint/list", {}),
    ("session/listUndos", {}),
]
OF_THE_STORE = [
    ("session/list", {}),
    ("session/listTrash", {}),
    ("session/search", {"query": "hello"}),
    ("sandbox/list", {}),
]
FILES = [{"a": b"1\r\n"}, {"a": b"2\r\n", "deep/b": b"\0"}, {"a": b"3\r\n", "c": b"3"}]
"""The workspace after each of the turns `t1` to `t3`."""
MOUNTED = {"kept": b"\xff", "link": Link("kept")}
"""The release's snapshots hold no links."""


def known(now, then):
    """Today's JSON without the fields that the release did not have."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [known(*pair) for pair in zip(now, then, strict=True)]
    return now


def answers(target, reads):
    return {method: target.call(method, **params) for method, params in reads}


def write_store(sidecar, top):
    """Gives the release's own answers about what it has stored."""
    work = top / "work"
    write_files(work, {"a": b"0\r\n"})
    git(work, "init")
    main = fill(sidecar.open("main", title="Count up", cwd=str(work)))
    child = fill(child_of(main))
    child.call("run/release")
    project = Project(main, work)
    for turn, files in enumerate(FILES, 1):
        project.checkpoint(f"t{turn}", "start")
        main.append(event("message", role="user", content="é" * 5000) | {"turnId": f"t{turn}"})
        project.edits(f"t{turn}", dict.fromkeys(project.files()) | files)
        project.checkpoint(f"t{turn}")
    found = {"before the rewind": answers(main, CONTENT)}
    project.rewind("t2")

    write_files(top / "mount", MOUNTED)
    declare(main, mounts={"/data": folder_mount(top / "mount")})
    main.fork(newSession="fork")
    trashed = fill(sidecar.open("trashed"))
    found["trashed"] = answers(trashed, CONTENT)
    trashed.call("session/delete")
    made = sidecar.call("sandbox/create", provider="local", folder=str(top / "mount"))
    sandbox = {"provider": "local", "sandbox": made["sandbox"]}
    sidecar.call("sandbox/writeFile", **sandbox, path="new", content=b64("written"))
    sidecar.call("sandbox/pause", **sandbox)

    main.call("snapshot/export", target=str(top / "saved.tar"))
    main.call("session/export", format="jsonl", targetPath=str(top / "saved.jsonl"))
    for session in sidecar.listed():
        found[session] = answers(sidecar.open(session), OF_A_SESSION)
    return found | {"store": answers(sidecar, OF_THE_STORE), "sandbox": sandbox, "child": child.id}


class Written:
    """The folder in which the release has worked. It cannot move, since the store names it."""

    def __init__(self, release, folder):
        self.top, self._copy = folder / "top", folder / "copy"
        sidecar = Sidecar(self.top / "data", env=release.environment)
        try:
            self.answers = write_store(sidecar.initialize(), self.top)
        finally:
            sidecar.kill()  # so that its write-ahead logs are left too
        shutil.copytree(self.top, self._copy, symlinks=True)

    def renew(self):
        shutil.rmtree(self.top)
        shutil.copytree(self._copy, self.top, symlinks=True)
        return self


@pytest.fixture(scope="session")
def written_once(release, tmp_path_factory):
    return Written(release, tmp_path_factory.mktemp("written").resolve())


@pytest.fixture
def written(written_once):
    return written_once.renew()


def assert_answers(target, then, reads):
    for method, now in answers(target, reads).items():
        assert known(now, then[method]) == then[method], method


def test_its_store_answers_as_it_did(written, spawn):
    sidecar, then = spawn(written.top / "data").initialize(), written.answers
    for session in ("main", "fork", then["child"]):
        assert_answers(sidecar.open(session, create=False), then[session], OF_A_SESSION)
    assert_answers(sidecar, then["store"], OF_THE_STORE)

    sidecar.call("session/undelete", session="trashed")
    assert_answers(sidecar.open("trashed", create=False), then["trashed"], CONTENT)
    sidecar.call("sandbox/resume", **then["sandbox"])
    assert sidecar.call("sandbox/readFile", **then["sandbox"], path="new") == b64("written")


def test_its_rewind_is_undone_and_its_checkpoints_rewind(written, spawn):
    session = spawn(written.top / "data").initialize().open("main", create=False)
    project = Project(session, written.top / "work")
    assert project.files() == FILES[1]
    [saved] = session.call("session/listUndos")
    project.undo(saved)
    assert project.files() == FILES[2]
    assert_answers(session, written.answers["before the rewind"], CONTENT)
    project.rewind("t1")
    assert project.files() == FILES[0]


def test_its_snapshot_opens_whole(written, sidecar):
    then = written.answers
    landed = sidecar.call("snapshot/import", source=str(written.top / "saved.tar"))
    assert read_files(Path(landed["folders"][""])) == FILES[1]
    assert read_files(Path(landed["folders"]["/data"])) == {"kept": b"\xff"}
    for session in ("main", then["child"]):
        assert_answers(sidecar.open(session, create=False), then[session], CONTENT)


def test_the_checkout_of_its_snapshot_spares_the_link_that_it_left_out(written, spawn):
    write_files(written.top / "mount", {"kept": b"later", "new": b"later"})
    sidecar = spawn(written.top / "data").initialize()
    sidecar.call("snapshot/checkout", source=str(written.top / "saved.tar"))
    assert read_files(written.top / "mount") == MOUNTED


def test_its_export_opens_whole(written, sidecar):
    imported = sidecar.call("session/import", path=str(written.top / "saved.jsonl"))
    assert (imported["sessions"], imported["warnings"]) == (["main"], [])
    assert_answers(sidecar.open("main", create=False), written.answers["main"], CONTENT)


_FAILING = 'call turn/list {"session":"missing"}'
_SNAPSHOT = "snapshot export main out.tar"
COMMANDS = [
    "list --all",
    "list --trash",
    "search hello",
    "show main",
    "show main --messages",
    "diff main t2",
    "context main",
    'call turn/list {"session":"main"}',
    _FAILING,
    "rewind main t1 --dry-run",
    "rewind main --undo",
    "rewind main t1",
    "fork main t1 --as second",
    "export main out.jsonl",
    "import saved.jsonl",
    _SNAPSHOT,
    "snapshot import saved.tar --fresh-ids --into landed",
    "delete fork",
    "undelete trashed",
    "move work moved --dry-run",
    "gc",
    "doctor",
]


_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{16}-[0-9a-f]{8}")
_SIZE_OR_TIME = re.compile(r'"(total|size|trash|checkpoints|catalogue|updatedAt)": ?\d+')


def printed(top, environment):
    """The exit code and JSON of each command in a pipe, without what differs from run to run."""
    for line in COMMANDS:
        command = [sys.executable, "-m", "agent_sidecar", *line.split(), "--data-dir", "data"]
        done = subprocess.run(command, cwd=top, env=environment, capture_output=True, input=b"")
        assert done.stdout, (line, done.stderr)
        text = _RANDOM_ID.sub("an id", done.stdout.decode())
        text = _SIZE_OR_TIME.sub(r'"\1": 0', text) if line == "gc" else text
        yield line, [done.returncode, json.loads(text)]


def test_its_commands_print_the_same_json_today(written, release):
    then = dict(printed(written.top, release.environment))
    assert [line for line, (code, _) in then.items() if code] == [_FAILING]
    # Today's snapshots hold links, so this one warning is gone.
    assert "link is skipped" in then[_SNAPSHOT][1]["warnings"].pop()
    for line, now in printed(written.renew().top, None):
        assert known(now, then[line]) == then[line], line
