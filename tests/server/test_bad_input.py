"""Whatever a host sends gets a clear error, and the process lives on where it can."""

import json

import pytest

from agent_sidecar_protocol.limits import MAX_FRAME_BYTES, MAX_JSON_DEPTH
from tests.harness import Refused, edit, frame, local_turn, outcome, request

CODES = {
    "parseError": -32700,
    "invalidRequest": -32600,
    "methodNotFound": -32601,
    "invalidParams": -32602,
}
HEAD = b'{"jsonrpc":"2.0","id":"bad","method":"session/list"'
DEEP = b"[" * 100_000 + b"]" * 100_000

BODIES = {
    "not JSON": (b"hello", "parseError", None),
    "empty": (b"", "parseError", None),
    "cut short": (HEAD + b',"params":{', "parseError", "bad"),
    "not UTF-8": (HEAD + b',"params":{"cwd":"\xff"}}', "parseError", "bad"),
    "two values": (HEAD + b"} {}", "parseError", "bad"),
    "NaN": (HEAD + b',"params":{"x":NaN}}', "parseError", "bad"),
    "deep nesting": (HEAD + b',"params":{"x":' + DEEP + b"}}", "parseError", "bad"),
    "batch": (b"[" + HEAD + b"}]", "invalidRequest", None),
    "empty batch": (b"[]", "invalidRequest", None),
    "bare number": (b"7", "invalidRequest", None),
    "no version": (b'{"id":"bad","method":"session/list"}', "invalidRequest", "bad"),
    "method not a string": (b'{"jsonrpc":"2.0","id":"bad","method":[]}', "invalidRequest", "bad"),
    "id an object": (b'{"jsonrpc":"2.0","id":{},"method":"session/list"}', "invalidRequest", None),
    "unknown method": (b'{"jsonrpc":"2.0","id":"bad","method":"x/y"}', "methodNotFound", "bad"),
    "params a string": (HEAD + b',"params":"x"}', "invalidParams", "bad"),
    "params by position": (HEAD + b',"params":[1]}', "invalidParams", "bad"),
}

PARAMS = [
    ("turn/create", {}, "turnId"),
    ("turn/create", {"turnId": None}, "turnId"),
    ("turn/create", {"turnId": 7}, "turnId"),
    ("turn/create", {"turnId": "t", "session": 7}, "session"),
    ("turn/create", {"turnId": "t", "session": ["s"]}, "session"),
    ("session/open", {"session": ""}, "session"),
    ("session/open", {"session": "x" * 5000}, "session"),
    ("session/open", {"create": "false"}, "create"),
    ("session/fork", {"newSession": {}}, "newSession"),
    ("session/list", {"limit": 0}, "limit"),
    ("session/list", {"limit": True}, "limit"),
    ("session/list", {"cursor": "not a cursor"}, "cursor"),
    ("session/vacuumInto", {"targetPath": "relative.db"}, "targetPath"),
    ("turn/remapIds", {"mapping": {"a": 1}}, "mapping"),
    ("metadata/getMany", {"keys": "abc"}, "keys"),
    ("localTurn/insert", {"record": local_turn("l", seq=1.9)}, "seq"),
    ("localTurn/insert", {"record": local_turn("l", seq=2**63)}, "seq"),
    ("fileEdit/store", {"edit": edit("t", "c") | {"kind": "move"}}, "kind"),
    ("fileEdit/store", {"edit": edit("t", "c") | {"afterContent": "!!"}}, "afterContent"),
    (
        "draft/set",
        {"chat": "c", "draft": json.loads("[" * (MAX_JSON_DEPTH + 2) + "]" * (MAX_JSON_DEPTH + 2))},
        "draft",
    ),
]


@pytest.mark.parametrize(("body", "kind", "reply_id"), BODIES.values(), ids=BODIES)
def test_a_bad_body_is_answered_under_its_id_where_that_can_be_read(
    shared_sidecar, body, kind, reply_id
):
    shared_sidecar.write(frame(body))
    reply = shared_sidecar.next_message(None)
    error = reply["error"]
    assert (reply["id"], error["code"], error["data"]["kind"]) == (reply_id, CODES[kind], kind)
    shared_sidecar.barrier()


@pytest.mark.parametrize(("method", "params", "field"), PARAMS, ids=[row[2] for row in PARAMS])
def test_a_wrong_param_is_named_and_changes_nothing(session, method, params, field):
    refusal = outcome(session.pipeline([(method, params)])[0])
    assert refusal == Refused("invalidParams")
    assert field in refusal.message
    assert session.turn_ids() == []


@pytest.mark.parametrize("params", [b"", b',"params":null', b',"params":[]', b',"params":{"x":1}'])
def test_omitted_params_are_an_empty_object_and_unknown_fields_are_ignored(shared_sidecar, params):
    reply = shared_sidecar.expect("ok")
    shared_sidecar.write(frame(b'{"jsonrpc":"2.0","id":"ok","method":"session/list"%b}' % params))
    assert "sessions" in outcome(reply)


@pytest.mark.parametrize(
    "headers",
    [
        b"content-length: %d\r\n\r\n",
        b"Content-Length:%d\r\nContent-Type: application/vscode-jsonrpc; charset=utf-8\r\n\r\n",
        b"Content-Type: application/vscode-jsonrpc\r\nContent-Length: %d\r\n\r\n",
    ],
)
def test_any_spelling_of_the_headers_is_read_a_byte_at_a_time(session, headers):
    body = json.dumps(request("slow", "turn/list", {"session": session.id})).encode()
    reply = session.sidecar.expect("slow")
    for byte in headers % len(body) + body:
        session.sidecar.write(bytes([byte]))
    assert outcome(reply) == []


def test_an_understated_length_costs_one_call(session):
    session.sidecar.write(b"Content-Length: 5\r\n\r\n" + HEAD + b"}")
    assert session.sidecar.next_message(None)["error"]["code"] == CODES["parseError"]
    assert session.turn_ids() == []


def test_stray_notifications_and_replies_are_ignored(session):
    seen = len(session.sidecar.received)
    session.sidecar.notify("workspace/didChangeConfiguration", settings={})
    session.sidecar.notify("$/setTrace", value="off")
    session.sidecar.answer({"id": "never-asked"}, result=None)
    assert session.turn_ids() == []
    assert len(session.sidecar.received) == seen + 1


@pytest.mark.parametrize(
    ("head", "tail"),
    [
        (b'{"jsonrpc":"2.0","id":"big","method":"metadata/set","params":{"id":1,"value":"', b'"}}'),
        (b'{"jsonrpc":"2.0","method":"metadata/set","params":{"id":1,"value":"', b'"},"id":"big"}'),
    ],
    ids=["id first", "id last"],
)
def test_a_frame_past_the_limit_is_refused_under_its_id(session, head, tail):
    sidecar, megabyte = session.sidecar, b"x" * 2**20
    reply = sidecar.expect("big")
    sidecar.write(b"Content-Length: %d\r\n\r\n%b" % (MAX_FRAME_BYTES + len(head + tail), head))
    for _ in range(MAX_FRAME_BYTES // len(megabyte)):
        sidecar.write(megabyte)
    sidecar.write(tail)
    assert outcome(reply) == Refused("tooLarge")
    assert session.turn_ids() == []


@pytest.mark.parametrize("header", [b"Content-Type: text/plain", b"Content-Length: -1"])
def test_framing_beyond_recovery_gets_an_error_and_a_clean_exit(sidecar, header):
    sidecar.write(header + b"\r\n\r\n{}")
    assert "Content-Length" in sidecar.next_message(None)["error"]["message"]
    assert sidecar.wait() == 1
    assert b"Traceback" not in sidecar.log


def test_messages_without_frames_are_reported_when_input_ends(sidecar):
    sidecar.write(json.dumps(request(1, "session/list", {})).encode() + b"\n")
    sidecar.process.stdin.close()
    assert sidecar.wait() == 0
    assert b"Content-Length" in sidecar.log


@pytest.mark.parametrize(("before", "after"), [("\ufeff", ""), (" \r\n", "\t\r\n")])
def test_a_byte_order_mark_or_white_space_around_a_body_is_ignored(session, before, after):
    reply = session.sidecar.expect("around")
    body = json.dumps(request("around", "turn/list", {"session": session.id}))
    session.sidecar.write(frame(f"{before}{body}{after}".encode()))
    assert outcome(reply) == []
