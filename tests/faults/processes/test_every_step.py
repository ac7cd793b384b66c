"""A kill, or a failed operation, at each step of putting files back, with a second sidecar on."""

import itertools
import os
import shutil
import signal
import sys
import time

import pytest

from tests.harness import Gone, Refused, b64, event
from tests.harness.fuse import Fuse
from tests.harness.project import Project, read_tree
from tests.harness.snapshot import child_of, export
from tests.harness.workspace import Workspace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a forking parent")

BEFORE = "echo 1 > a; echo 1 > gone; mkdir -m 700 dir; echo 1 > dir/b; ln -s a link"
AFTER = "echo 2 > a; rm -r gone dir link; echo 2 > dir; mkdir new; echo 2 > new/c; chmod 555 new"


@pytest.fixture
def fuse(tmp_path):
    return Fuse(tmp_path / "fuse")


@pytest.fixture
def strike(preloaded, data_dir, fuse, long):
    """Makes a call again and again, with the fault one step later each time, until it gets through.

    Yields the sidecar that made the call and the outcome, which is None after a kill.
    """
    started = []

    def attempts(fault, method, params, opens=None, least=5):
        for steps in itertools.count(0, 1 if long else 2):
            started.append(sidecar := preloaded.start(data_dir, fuse=fuse).initialize())
            if opens:
                sidecar.open(opens)
            with fuse.lit(steps, fault):
                try:
                    outcome = sidecar.attempt(method, **params)
                except Gone:
                    outcome = None
                    sidecar.wait()
            yield sidecar, outcome
            sidecar.kill()
            if not fuse.has_blown:
                assert steps > least
                return

    yield attempts
    for sidecar in started:
        sidecar.kill()


def assert_whole(outcome, now, old, new):
    allowed = [old, new] if outcome is None else [old] if isinstance(outcome, Refused) else [new]
    assert now in allowed


@pytest.mark.parametrize("fault", ["kill", "error"])
def test_a_rewind_is_whole_for_whoever_looks_next(start, strike, tmp_path, fault):
    project = Project(start().initialize().open(), tmp_path / "work")
    session, neighbour = project.session, project.session.sidecar.open()
    project.shell(BEFORE)
    new = project.shell_turn("t", AFTER), []
    old = project.tree(), ["t"]
    params = {"session": session.id, "turnId": "t", "at": "start"}
    for sidecar, outcome in strike(fault, "session/rewind", params, session.id):
        if isinstance(outcome, Refused):
            assert project.tree() == old[0]
        elif outcome:
            sidecar.call("session/info", session=session.id)  # it tidies what it could not at once
        neighbour.turn_ids()
        assert_whole(outcome, now := (project.tree(), session.turn_ids()), old, new)
        if now == new:
            project.undo(session.call("session/listUndos")[0])


@pytest.mark.parametrize("fault", ["kill", "error"])
def test_a_checkout_is_whole_and_later_writes_last(start, strike, tmp_path, fault):
    other = start().initialize()
    project = Project(other.open(), tmp_path / "work")
    session, child = project.session, child_of(project.session)
    project.shell(BEFORE)
    project.checkpoint("t")
    source = str(export(session, tmp_path))

    def state():
        for one in (session, child):
            one.call("session/open", create=False)
        found = project.tree(), session.call("attachment/list"), child.events()
        session.call("metadata/set", key="k", value=(written := str(time.monotonic())))
        for one in (session, child):
            one.call("session/close")
        later = start().initialize()
        assert later.open(session.id).call("metadata/get", key="k") == written
        later.stop()
        return found

    new = state()
    project.shell(AFTER)
    session.call("attachment/put", name="later", content=b64("later"))
    child.append(event("later"))
    child.call("run/release")
    for one in (session, child):
        one.call("session/close")
    old = state()
    for sidecar, outcome in strike(fault, "snapshot/checkout", {"source": source}):
        if outcome:
            sidecar.call("session/info", session=session.id)
        assert_whole(outcome, now := state(), old, new)
        if now == new:
            undo_id = max(os.listdir(other.data_dir / "undo")).removesuffix(".tar")
            other.call("snapshot/undoCheckout", undoId=undo_id)
        assert list(other.data_dir.glob("pending/*")) == []


@pytest.mark.parametrize("method", ["snapshot/import", "snapshot/export", "session/vacuumInto"])
def test_a_kill_leaves_no_litter_among_the_users_files(start, strike, tmp_path, method):
    project = Project(start().initialize().open(), tmp_path / "work")
    project.shell(BEFORE)
    project.checkpoint("t")
    source, out = str(export(project.session, tmp_path)), tmp_path / "out"
    place, sidecar = str(out / "made"), project.session.sidecar
    params = {"session": project.session.id, "target": place, "targetPath": place}
    params |= {"source": source, "destination": place, "newSession": "new"}
    out.mkdir()
    for _ in strike("kill", method, params, least=0):
        sidecar.call("storage/check")
        assert os.listdir(out) in ([], ["made"])
        if method == "snapshot/import":
            has_landed = sidecar.call("session/info", session="new") is not None
            assert read_tree(out / "made") == (project.tree() if has_landed else {})
            sidecar.call("session/delete", session="new", permanent=True)
        shutil.rmtree(out)
        out.mkdir()


def test_a_kill_of_the_process_group_leaves_no_lock_in_the_repository(spawn, tmp_path):
    """A stand-in for git stops at the ref's deletion, and goes on only once the group is dead."""
    workspace, waiting = Workspace(tmp_path / "work"), tmp_path / "waiting"
    os.mkfifo(waiting)
    (tmp_path / "git").write_text(
        f"""#!/bin/sh
        case "$*" in *update-ref*) input=$(cat) ;; *) exec {shutil.which("git")} "$@" ;; esac
        case "$input" in delete*) echo there > {waiting}; read go < {waiting} ;; esac
        echo "$input" | {shutil.which("git")} "$@"
        case "$input" in delete*) echo done > {waiting} ;; esac
        """
    )
    (tmp_path / "git").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    sidecar = spawn(env=env, start_new_session=True).initialize()
    project = Project(sidecar.open(), workspace.path)
    project.checkpoint("t")
    project.session.send("session/delete", permanent=True)
    assert waiting.read_text() == "there\n"
    os.killpg(sidecar.process.pid, signal.SIGKILL)
    waiting.write_text("go\n")
    assert waiting.read_text() == "done\n"
    assert (workspace.agent_refs(), list((workspace / ".git").rglob("*.lock"))) == ([], [])
