"""A secret that went in through every method comes out of every place."""

import base64
import json
from pathlib import Path

from agent_sidecar.support import layout
from agent_sidecar_protocol.table import CALLS, Write, call_named
from tests.harness import snapshot
from tests.harness.disk import query
from tests.harness.importing import write_log
from tests.harness.project import Project
from tests.harness.session import b64, edit, event, local_turn

CORE = "zq7hunter9vkx2mw4"
SECRET = f'{CORE}"é\\/tail'
"""JSON must escape it. What is looked for afterwards is its plain beginning."""
SAID = f"my key is {SECRET}, keep it"

# Each takes only numbers, flags and the names of what exists, or copies or removes what is stored.
STORES_NO_NEW_TEXT = """
    attachment/delete event/delete localTurn/delete restore/claim restore/claimTurn review/unmark
    run/own run/release sandbox/copy sandbox/destroy sandbox/end sandbox/expire sandbox/fork
    sandbox/makeFolder sandbox/move sandbox/pause sandbox/remove sandbox/restore sandbox/resume
    sandbox/retry sandbox/snapshot sandbox/start session/cleanupOrphans session/close session/export
    session/forkWorktree session/move session/revertFile session/undelete session/undoRewind
    session/vacuumInto snapshot/copy snapshot/undoCheckout storage/check storage/erase storage/prune
    turn/delete turn/deleteAfter turn/deleteAll turn/truncateFrom
"""

ERASED = {"agentSessionData", "trash", "checkpoints", "catalogue-5.db", "catalogue*", "undo"}
ERASED |= {"hook-health", "sandboxes.db", "pending", "journal"}
REPORTED = {"workspaces", "sandboxes", "run/processes"}
HOLDS_NO_TEXT = {"deleted-imports", "erased", "run/changed", "run/claimed", "run/locks"}
HOLDS_NO_TEXT |= {"run/reserve"}


def plant_records(session):
    for method, params in {
        "session/update": {"title": SAID, "tag": SAID, "model": SAID, "provider": SAID},
        "turn/create": {"turnId": f"old {SECRET}"},
        "turn/remapIds": {"mapping": {f"old {SECRET}": f"new {SECRET}"}},
        "turn/setData": {"turnId": "t0", "key": SECRET, "value": json.dumps({"prompt": SAID})},
        "turn/setEventId": {"turnId": "t0", "eventId": SAID},
        "turn/setCheckpointRef": {"turnId": "t0", "ref": SAID},
        "metadata/set": {"key": SECRET, "value": f"\ud800 {SAID}"},
        "draft/set": {"chat": SECRET, "draft": {"text": SAID}},
        "review/mark": {"uri": SAID, "nonce": SAID},
        "localTurn/insert": {"record": local_turn("l1", "t0", text=SAID)},
        "fileEdit/store": {"edit": edit("t0", "c1", before=SAID * 9, after="clean " * 30)},
        "attachment/put": {"name": "Key.TXT", "content": b64(SAID)},
        "environment/set": {"environment": {"profiles": {"note": SAID}}},
        "session/batch": {
            "calls": [{"method": "metadata/set", "params": {"key": "b", "value": SAID}}]
        },
    }.items():
        session.call(method, **params)
    session.call("attachment/put", name=SAID, content=b64("named"))
    pieces = SAID[:14], SAID[14:20], SAID[20:]
    session.append(
        event("message", role="user", content=SAID) | {"id": SAID},
        event("message", role="assistant", content=SAID + "x" * 3000),
        event("tool_call", id="c", name="run", arguments=json.dumps({"command": SAID})),
        event("sdk_item", item={SECRET: json.dumps(json.dumps(SAID))}),
        *(event("message_delta", messageId="m", content=piece) for piece in pieces),
    )
    [gone] = session.append(event("message", role="user", content=SAID * 40))
    session.call("event/delete", sequences=[gone])


def plant(sidecar, data_dir, tmp_path):
    """Returns the sessions that stay open."""
    session = sidecar.open("main", title=SAID)
    plant_records(session)
    project = Project(session, tmp_path / "work")
    project.turn("t1", {"a.txt": b"one"}, start=True)
    project.turn("t2", {"a.txt": SAID.encode(), "b.txt": b"two"}, start=True)
    session.append(event("message", role="user", content=SAID) | {"turnId": "t2"})
    exported = snapshot.export(session, tmp_path)
    copy, _ = snapshot.load(sidecar, exported)
    sidecar.call("snapshot/checkout", source=str(exported), drift="off")
    session.call("attachment/path", name="Key.TXT")
    fork = session.fork()
    session.fork().call("session/delete")
    project.rewind("t1")

    run = sidecar.call("run/prepare", newSession="run", title=SAID, prompt=SAID)["session"]
    child = sidecar.call("run/prepare", callingSession=run, agent=SAID, taskId=SAID, prompt=SAID)
    sidecar.call("restore/deliver", session=child["session"], summary=SAID, output=SAID)
    record = {"type": "user", "uuid": "u1", "sessionId": "s1", "timestamp": "2026-01-01T00:00:00Z"}
    said = record | {"message": {"role": "user", "content": SAID}}
    sidecar.call("session/import", path=str(write_log(tmp_path / "s1.jsonl", [said])))

    box = {"provider": "local"}
    box["sandbox"] = sidecar.call("sandbox/create", **box)["sandbox"]
    sidecar.call("sandbox/writeFile", **box, path="a", content=b64(SAID))
    sidecar.call("sandbox/appendFile", **box, path="b", content=b64(SAID))
    sidecar.call("sandbox/run", **box, command=["sh", "-c", "cat > c"], stdin=b64(SAID))
    remembered = "INSERT INTO box (provider, label, state, provider_state) VALUES (?, ?, ?, ?)"
    query(data_dir / "sandboxes.db", remembered, "host", "old", "destroyed", json.dumps(SAID))

    sidecar.call("session/search", query="key")
    for name in ("catalogue-2.db", "hook-health/codex.failed", "pending/x", "journal/x"):
        (data_dir / name).parent.mkdir(exist_ok=True)
        (data_dir / name).write_text(SAID)
    (session.folder / "session.vscode.db").write_text(SAID)
    (next((data_dir / "run/processes").iterdir()) / "x").write_text(SAID)
    return session, fork, copy


def replies(session):
    chats = session.call("event/list"), session.call("session/info"), session.call("turn/list")
    stored = session.call("fileEdit/readContent", toolCallId="c1", filePath="/w/a.py")
    assert stored.get("beforeContent") is None
    assert base64.b64decode(stored["afterContent"]) == b"clean " * 30  # it was packed against that
    return [*chats, session.call("attachment/list"), session.call("metadata/getMany", prefix="")]


def test_a_secret_from_every_method_leaves_every_place(spawn, data_dir, tmp_path, holders):
    sidecar, used = spawn().initialize(), set()
    send = sidecar.pipeline
    sidecar.pipeline = lambda calls: used.update(method for method, _ in calls) or send(calls)
    sessions = plant(sidecar, data_dir, tmp_path)

    writes = {method for method in CALLS if issubclass(call_named(method), Write)}
    assert writes - used - {*STORES_NO_NEW_TEXT.split()} == set(), "plant the secret through these"
    assert {place.pattern for place in layout.PLACES} <= ERASED | REPORTED | HOLDS_NO_TEXT
    planted = holders(CORE)

    def has(pattern, paths):
        paths = [path.removesuffix("-wal") for path in paths]
        places = {str(data_dir / one) for path in paths for one in (path, *Path(path).parents)}
        return not places.isdisjoint(map(str, data_dir.glob(pattern)))

    assert [one for one in ERASED | REPORTED if not has(one, planted)] == []
    in_session = [f"agentSessionData/*/{place.pattern}" for place in layout.IN_A_SESSION]
    assert [one for one in in_session if not has(one, planted)] == []

    eraser = spawn().initialize()  # the first has the sessions open
    preview = eraser.call("storage/erase", text=SECRET, dryRun=True)
    assert holders(CORE) == planted - {"pending/x", "journal/x"}  # any call settles those
    done = eraser.call("storage/erase", text=SECRET)

    left = holders(CORE)
    assert [path for path in left if not any(has(one, [path]) for one in REPORTED)] == []
    named = {one["path"] for one in done["remaining"] if one["what"] != "unfinished reply"}
    assert named == {str(tmp_path / "s1.jsonl"), *(str(data_dir / path) for path in left)}
    assert {one["path"] for one in done["found"]} == {one["path"] for one in preview["found"]}
    answers = [preview, done, sidecar.listed(), sidecar.call("session/search", query="key")]
    assert CORE not in json.dumps([*answers, *map(replies, sessions)])
    texts = [one["payload"].get("content") for one in sessions[0].call("event/list")["events"]]
    assert texts.count("my key is [ERASED], keep it") == 2  # one of them was streamed
    assert eraser.call("storage/check")["problems"] == []

    sessions[0].call(
        "session/undoRewind", undoId=sessions[0].call("session/listUndos")[0]["undoId"]
    )
    sidecar.call("session/undelete", session=sidecar.call("session/listTrash")[0]["session"])
    eraser.stop()
    [saved] = (data_dir / "undo").glob("*.tar")
    sidecar.call("snapshot/undoCheckout", undoId=saved.stem)
    assert holders(CORE) <= left
