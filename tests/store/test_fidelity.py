"""What a host stores comes back equal."""

import json
import random

import pytest

from agent_sidecar_protocol.limits import MAX_JSON_DEPTH
from tests.harness import b64, check, edit, local_turn, query

STRINGS = [
    "",
    "a\0b",
    "\ud83d",
    "\udc00\ud83d",
    "\\ud83d",
    "é日😀",
    "007",
    "'; DROP TABLE turns;--",
]
DRAFTS = {
    "keys": {"class": 1, "_x": 2, "a-b": 3, "type_name": 4, "": 5, "\ud83d": 6},
    "a message": {"inner": {"jsonrpc": "2.0", "id": 1, "method": "exit"}},
    "numbers": [2**64 + 1, -(10**100), 0.1, 1e300, 1.0, True],
    "strings": STRINGS,
    "nulls": {"a": None, "b": [None]},
    "deep": json.loads("[" * MAX_JSON_DEPTH + "]" * MAX_JSON_DEPTH),
    "empty array": [],
    "empty object": {},
    "false": False,
    "zero": 0,
}


@pytest.mark.parametrize("draft", DRAFTS.values(), ids=DRAFTS)
def test_a_draft_comes_back_equal(session, draft):
    session.call("draft/set", chat="c", draft=draft)
    assert json.dumps(session.call("draft/get", chat="c")) == json.dumps(draft)


def test_a_payload_comes_back_equal(session):
    payloads = [*DRAFTS.values(), *STRINGS, 5e-324, -0.0, 1e16, "\x7f\u2028", "\ud83d" * 999]
    for payload in payloads:
        session.call("event/append", events=[{"type": "own", "payload": payload}])
        [event] = session.call("event/list", newestFirst=True, limit=1)["events"]
        assert json.dumps(event["payload"]) == json.dumps(payload)


@pytest.mark.parametrize("text", STRINGS, ids=ascii)
def test_any_string_is_an_id_a_key_and_a_value(session, text):
    record = local_turn(text, text) | {"chatUri": text, "payload": text}
    info = dict.fromkeys(("turnId", "toolCallId", "filePath", "originalPath"), text)
    info |= {"kind": "rename", "addedLines": 0, "removedLines": None}
    writes = [
        ("turn/setEventId", {"turnId": text, "eventId": text}),
        ("turn/setCheckpointRef", {"turnId": text, "ref": text}),
        ("turn/setData", {"turnId": text, "key": text, "value": text}),
        ("metadata/set", {"key": text, "value": text}),
        ("review/mark", {"uri": text, "nonce": text}),
        ("localTurn/insert", {"record": record}),
        ("fileEdit/store", {"edit": info}),
        ("turn/remapIds", {"mapping": {text: text}}),
    ]
    reads = [
        ("turn/list", {}, [{"turnId": text, "eventId": text, "checkpointRef": text}]),
        ("turn/getData", {"turnId": text, "key": text}, text),
        ("metadata/getMany", {"keys": [text, f"{text}?"]}, {text: text, f"{text}?": None}),
        ("review/list", {"uri": text}, [{"uri": text, "nonce": text}]),
        ("localTurn/list", {}, [record]),
        ("fileEdit/list", {"toolCallIds": [text]}, [info]),
    ]
    check(session, [(method, params, None) for method, params in writes] + reads)
    check(session.fork(throughTurnId=text, turnIdMapping={text: text}), reads)


def test_a_host_can_ask_for_well_formed_text(spawn):
    session = spawn().initialize(wellFormedText=True).open()
    session.call("metadata/set", key="k", value="😀 \ud83d")
    assert session.call("metadata/get", key="k") == "😀 \ufffd"


def test_every_version_of_a_file_reads_back_after_earlier_ones_are_deleted(session):
    chance = random.Random(0)
    versions = [chance.randbytes(20_000)]
    for _ in range(100):
        at = chance.randrange(len(versions[-1]))
        versions.append(versions[-1][:at] + chance.randbytes(8) + versions[-1][at:])
    edits = [edit(f"t{n}", f"c{n}", before=versions[n - 1], after=versions[n]) for n in range(101)]
    check(session, [("fileEdit/store", {"edit": one}, None) for one in edits])
    check(session, [("turn/delete", {"turnId": f"t{n}"}, None) for n in range(101) if n % 7 != 6])
    assert all(session.content_after(f"c{n}") == versions[n] for n in range(6, 101, 7))

    session.call("turn/deleteAll")
    assert query(session.database, "SELECT count(*) FROM contents") == [(0,)]


def test_attachments_are_put_replaced_listed_and_deleted(session):
    check(
        session,
        [
            ("attachment/list", {}, []),
            ("attachment/read", {"name": "b.png"}, None),
            ("attachment/put", {"name": "b.png", "content": b64("old")}, None),
            ("attachment/put", {"name": "b.png", "content": b64(bytes(range(256)))}, None),
            ("attachment/put", {"name": "a", "content": ""}, None),
            ("attachment/list", {}, ["a", "b.png"]),
            ("attachment/read", {"name": "a"}, ""),
            ("attachment/read", {"name": "b.png"}, b64(bytes(range(256)))),
            ("attachment/delete", {"name": "a"}, None),
            ("attachment/delete", {"name": "unknown"}, None),
            ("attachment/list", {}, ["b.png"]),
        ],
    )
    assert (session.folder / "attachments/b.png").read_bytes() == bytes(range(256))
