"""Starting, finding the data directory, and draining on every way to end."""

import os
import subprocess
import sys

import psutil
import pytest

from agent_sidecar_protocol._loading import calls
from agent_sidecar_protocol.table import PROTOCOL_VERSION
from tests.harness import Refused, b64, edit, outcome, query, write_lock

posix_only = pytest.mark.skipif(not psutil.POSIX, reason="needs POSIX signals")


def test_calls_are_served_only_between_initialize_and_shutdown(spawn, data_dir):
    sidecar = spawn(args=["--stdio", f"--clientProcessId={os.getpid()}"])
    early = sidecar.attempt("session/open", session="early")
    assert (early.kind, early.code) == ("notInitialized", -32002)
    assert sidecar.attempt("initialize", capabilities=7) == Refused("invalidParams")

    offered = sidecar.initialize().initialized["capabilities"]["experimental"]["agentSessions"]
    assert offered["protocolVersion"] == PROTOCOL_VERSION
    assert set(offered["methods"]) == set(calls())
    assert sidecar.attempt("initialize", capabilities={}) == Refused("invalidRequest")
    assert sidecar.listed() == []

    assert sidecar.call("shutdown") is None
    assert sidecar.attempt("session/open", session="late") == Refused("invalidRequest")
    sidecar.notify("exit")
    assert sidecar.wait() == 0
    assert not list(data_dir.rglob("session.db"))


@pytest.mark.parametrize(
    "given", [("flag", "option", "variable"), ("option", "variable"), ("variable",)], ids="+".join
)
def test_the_data_directory_is_the_first_one_given(spawn, tmp_path, given):
    env = os.environ | {"AGENT_SIDECAR_DATA_DIR": str(tmp_path / "variable")}
    sidecar = spawn(tmp_path / "flag" if "flag" in given else None, env=env)
    sidecar.initialize(dataDir=str(tmp_path / "option") if "option" in given else None)
    assert sidecar.open("s").folder == tmp_path / given[0] / "agentSessionData" / "s"
    assert [path.name for path in tmp_path.iterdir()] == [given[0]]


def assert_drains(sidecar, end):
    """End a sidecar while writes wait behind a lock, and give its exit code."""
    session = sidecar.open()
    with write_lock(session.database):
        replies = []
        for number in range(100):
            session.notify("turn/create", turnId=f"notified-{number}")
            replies.append(session.send("turn/create", turnId=f"requested-{number}"))
        sidecar.barrier()
        end()
    code = sidecar.wait()
    assert [outcome(reply) for reply in replies] == [None] * 100
    assert query(session.database, "SELECT count(*) FROM turns") == [(200,)]
    return code


@pytest.mark.parametrize(
    ("end", "code"),
    [
        pytest.param(lambda s: (s.send("shutdown"), s.notify("exit")), 0, id="shutdown"),
        pytest.param(lambda s: s.notify("exit"), 1, id="exit without shutdown"),
        pytest.param(lambda s: s.process.stdin.close(), 0, id="end of stdin"),
        pytest.param(lambda s: s.process.terminate(), 0, id="SIGTERM", marks=posix_only),
        pytest.param(lambda s: s.write(b"Content-Length: x\r\n\r\n"), 1, id="broken framing"),
    ],
)
def test_every_ending_drains_accepted_writes(sidecar, end, code):
    assert assert_drains(sidecar, lambda: end(sidecar)) == code


@pytest.mark.parametrize("named_by", ["processId", "flag"])
def test_the_death_of_the_named_host_drains(spawn, named_by):
    wait = [sys.executable, "-c", "input()"]
    with subprocess.Popen(wait, stdin=subprocess.PIPE) as host:
        sidecar = spawn(args=[f"--clientProcessId={host.pid}"] if named_by == "flag" else [])
        sidecar.initialize(process_id=host.pid if named_by == "processId" else None)
        assert assert_drains(sidecar, lambda: (host.kill(), host.wait())) == 0


@posix_only
def test_the_death_of_the_parent_drains_though_stdin_stays_open(spawn):
    launcher = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    sidecar = spawn(launcher=launcher).initialize()
    assert_drains(sidecar, sidecar.process.kill)


def test_shutdown_is_answered_after_the_writes_before_it(sidecar):
    session = sidecar.open()
    with write_lock(session.database):
        write, shutdown = session.send("turn/create", turnId="t"), sidecar.send("shutdown")
        assert session.attempt("turn/list") == Refused("invalidRequest")
        assert not shutdown.done()
    shutdown.result()
    assert write.done()


def test_logs_hold_no_payloads(spawn):
    secret = "hunter2-secret"
    sidecar = spawn().initialize(hooks=["willDelete"])
    session = sidecar.open(title=secret)
    for send in (session.attempt, session.notify):
        send("metadata/set", key=secret, value=secret)
        send("metadata/set", key="k", value=[secret])
        send("draft/set", chat="c", draft={secret: secret})
        send("fileEdit/store", edit=edit("t", "c", after=secret))
        send("fileEdit/store", edit=edit("t", "c") | {"kind": secret, "afterContent": secret})
        send("no/suchMethod", value=secret)
    sidecar.write(b'Content-Length: 15\r\n\r\n"%b' % secret.encode())
    deleted = session.send("session/delete")
    sidecar.answer(sidecar.next_message("session/willDelete"), error={"code": 1, "message": "no"})
    deleted.result()
    assert sidecar.stop() == 0
    assert b"willDelete" in sidecar.log
    assert secret.encode() not in sidecar.log
    assert b64(secret).encode() not in sidecar.log


@pytest.mark.skipif(not psutil.POSIX, reason="needs a non-blocking pipe")
def test_input_that_does_not_block_is_waited_for(spawn):
    session = spawn(preexec_fn=lambda: os.set_blocking(0, False)).initialize().open()
    value = "x" * 2_000_000  # takes several reads
    session.call("metadata/set", key="k", value=value)
    assert session.call("metadata/get", key="k") == value
