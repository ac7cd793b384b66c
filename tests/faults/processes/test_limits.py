"""Each limit in docs/durability.md holds, in a process with little memory and processor time."""

import base64
import contextlib
import json
import os
import tarfile

import psutil
import pytest

from tests.harness import Refused, b64, event, frame, outcome, request, write_lock
from tests.harness.project import Project, by_path
from tests.harness.snapshot import Archive, export, pack

MIB = 2**20
CAPS = {"DATA": 224 * MIB, "CPU": 15}
"""Less memory than one frame may hold, so that keeping a refused input is fatal."""


@pytest.fixture
def session(start):
    session = start(**CAPS).initialize().open()
    yield session
    assert session.attempt("metadata/get", key="alive") is None


def hollow_file(path, size):
    path.touch()
    os.truncate(path, size)


def test_a_frame(session, long):
    sidecar, size = session.sidecar, 2048 if long else 256
    head, tail = b'{"jsonrpc":"2.0","id":"big","method":"metadata/set","params":{"v":"', b'"}}'
    reply, piece = sidecar.expect("big"), b"x" * MIB
    sidecar.write(b"Content-Length: %d\r\n\r\n%b%b" % (size * MIB + len(head + tail), head, piece))
    assert outcome(reply) == Refused("tooLarge"), "the answer does not wait for the rest"
    for _ in range(size - 1):
        sidecar.write(piece)
    sidecar.write(tail)


@pytest.mark.parametrize(
    ("piece", "count"), [(b"[],", 7_000_000), (b" ", 250 * MIB)], ids=["parsed", "read"]
)
def test_a_legal_frame_that_memory_cannot_hold(start, piece, count):
    session = start(AS=300 * MIB).initialize().open()
    call = request("big", "draft/set", {"session": session.id, "chat": "c", "draft": ["DRAFT"]})
    reply = session.sidecar.expect("big")
    session.sidecar.write(
        frame(json.dumps(call).encode().replace(b'"DRAFT"', piece * count + b"0"))
    )
    assert outcome(reply) == Refused("tooLarge")
    assert session.call("draft/get", chat="c") is None


def test_the_headers_of_a_frame(start):
    sidecar = start(**CAPS).initialize()
    sidecar.write(b"x" * 64 * 1024)
    assert sidecar.next_message(None)["error"]["data"]["kind"] == "parseError"
    assert sidecar.wait() == 1


@pytest.mark.parametrize(
    ("draft", "kind"),
    [
        pytest.param(b"[" * 500 + b"0" + b"]" * 500, None, id="500 levels"),
        pytest.param(b"[" * 501 + b"0" + b"]" * 501, "invalidParams", id="501 levels"),
        pytest.param(b"[" * 10**6 + b"]" * 10**6, "parseError", id="a million levels"),
        pytest.param(b"9" * 4300, None, id="4,300 digits"),
        pytest.param(b"9" * 4301, "parseError", id="4,301 digits"),
        pytest.param(b"9" * 10**7, "parseError", id="ten million digits"),
    ],
)
def test_a_hosts_json(session, draft, kind):
    call = request("json", "draft/set", {"session": session.id, "chat": "c", "draft": "DRAFT"})
    reply = session.sidecar.expect("json")
    session.sidecar.write(frame(json.dumps(call).encode().replace(b'"DRAFT"', draft)))
    assert outcome(reply) == (kind and Refused(kind))


def test_ids_and_names(session):
    longest = session.sidecar.open("x" * 4096)
    longest.call("attachment/put", name=longest.id, content="")
    for name in ("x" * 4097, "x" * 10**7):
        assert session.sidecar.attempt("session/open", session=name) == Refused("invalidParams")
        assert session.attempt("attachment/put", name=name, content="") == Refused("invalidParams")


def test_the_path_of_a_database(session, tmp_path):
    (folder := tmp_path / os.fsdecode(b"\xff")).mkdir()
    target = str(folder / "copy.db")
    assert session.attempt("session/vacuumInto", targetPath=target) == Refused("notSupported")


def test_the_message_of_an_error(session):
    assert len(session.sidecar.attempt("x" * 10**6).message) <= 2000


def test_the_entries_of_a_page(session):
    session.append(*[event("tick")] * 10_001)
    page = session.call("event/list", limit=10**9)
    assert (len(page["events"]), page["nextCursor"]) == (10_000, 10_000)


def test_the_bytes_of_a_page(session):
    session.append(*[event("large", text="x" * MIB)] * 9)
    page = session.call("event/list")
    assert (len(page["events"]), page["nextCursor"]) == (8, 8)


def test_the_failures_that_are_remembered(session):
    for _ in range(1005):
        session.sidecar.notify("turn/create", session="not open", turnId="t")
    idle = session.sidecar.call("sidecar/whenIdle")
    assert (len(idle["failures"]), idle["omitted"]) == (1000, 5)


def test_the_warnings_of_an_import(session, tmp_path):
    record = {"type": "user", "sessionId": "s", "uuid": "u", "message": {"content": "hello"}}
    (path := tmp_path / "s.jsonl").write_text(f"{json.dumps(record)}\n" + "?\n" * 10_000)
    assert len(session.sidecar.call("session/import", path=str(path))["warnings"]) == 101


def test_the_words_of_a_search(session):
    session.append(event("message", role="user", content="present"))

    def hits(query):
        return len(session.sidecar.call("session/search", query=query)["hits"])

    assert hits("present " * 63 + "absent") == 0
    assert hits("present " * 64 + "absent " * 100_000) == 1
    assert hits("x" * 10**6) == 0


def test_the_wait_for_a_lock(session, long):
    if not long:
        pytest.skip("waiting out the 30 seconds takes --long")
    with write_lock(session.database):
        assert session.attempt("turn/create", turnId="t") == Refused("busy")
    assert session.turn_ids() == []


def test_slow_calls_at_once(session):
    sidecar = session.sidecar
    sessions = [sidecar.open() for _ in range(40)]
    with contextlib.ExitStack() as locks:
        for one in sessions:
            locks.enter_context(write_lock(one.database))
        replies = [one.send("turn/create", turnId="t") for one in sessions]
        sidecar.barrier()
        sidecar.barrier()  # the first may be answered before the calls are handed out
        assert psutil.Process(sidecar.process.pid).num_threads() < len(sessions) - 8
    assert [outcome(reply) for reply in replies] == [None] * len(sessions)


def test_calls_queued_behind_a_question_to_the_host(start):
    sidecar = start(**CAPS | {"DATA": 320 * MIB})
    session = sidecar.initialize(hooks=["willDelete"], willDeleteTimeoutMs=600_000).open()
    sidecar.open().send("session/delete")
    sidecar.next_message("session/willDelete")
    with write_lock(session.database):
        replies = [session.send("metadata/set", key="k", value="x" * MIB) for _ in range(130)]
        sidecar.barrier()
    assert [outcome(reply) for reply in replies] == [None] * 128 + [Refused("busy")] * 2


def test_a_file_in_a_checkpoint(session, tmp_path):
    project = Project(session, tmp_path / "work")
    hollow_file(project.folder / "just over", 64 * MIB + 1)
    hollow_file(project.folder / "huge", 8192 * MIB)
    left_out = by_path(project.checkpoint("t")["leftOut"], "reason")
    assert left_out == {"just over": "tooLarge", "huge": "tooLarge"}


def test_a_file_that_a_rewind_would_save(session, tmp_path):
    project = Project(session, tmp_path / "work")
    project.edits("t", {"grown": b"small"})
    os.truncate(project.folder / "grown", 8192 * MIB)
    left_out = by_path(project.rewind("t", at="start", force=True)["leftOut"], "reason")
    assert left_out == {"grown": "tooLarge"}
    assert (project.folder / "grown").stat().st_size == 8192 * MIB


def test_what_a_snapshot_claims_to_hold(session, tmp_path):
    session.call("attachment/put", name="a", content=b64("x" * 12345))
    archive, source = Archive(export(session, tmp_path)), tmp_path / "large.tar"
    claimed = json.dumps(archive.manifest).replace('"size": 12345', f'"size": {64 * 2**30}')
    archive.manifest = json.loads(claimed)
    manifest = tarfile.TarInfo("manifest.json")
    manifest.size = 256 * MIB + 1
    for content in (pack(archive.members()), manifest.tobuf()):
        source.write_bytes(content)
        refusal = session.sidecar.attempt("snapshot/import", source=str(source), freshIds=True)
        assert refusal == Refused("tooLarge")


def test_the_files_and_output_of_a_sandbox(session, tmp_path):
    made = session.sidecar.call("sandbox/create", provider="local")
    folder = tmp_path / made["folder"]

    def attempt(method, **params):
        return session.sidecar.attempt(method, provider="local", sandbox=made["sandbox"], **params)

    for size in (64 * MIB + 1, 8192 * MIB):
        hollow_file(folder / "large", size)
        assert attempt("sandbox/readFile", path="large") == Refused("tooLarge")

    (folder / "0").write_bytes(b"end")
    for number in range(1, 42):
        (folder / str(number)).symlink_to(str(number - 1))
    assert attempt("sandbox/readFile", path="40") == b64("end")
    assert attempt("sandbox/readFile", path="41") == Refused("invalidParams")
    assert attempt("sandbox/readFile", path="a/" * 128) == Refused("fileNotFound")
    assert attempt("sandbox/readFile", path="a/" * 129) == Refused("invalidParams")

    ran = attempt("sandbox/run", command=["head", "-c", str(256 * MIB), "large"])
    assert (len(base64.b64decode(ran["stdout"])), ran["truncated"]) == (MIB, True)
    assert attempt("sandbox/run", command=["sleep", "600"], timeoutMs=50)["timedOut"]
