"""A peer that does on cue what the real sidecar does not: `metadata/get`'s key is the cue."""

import json
import sys

from agent_sidecar_protocol.framing import FrameReader, frame


def send(**message):
    sys.stdout.buffer.write(frame({"jsonrpc": "2.0", **message}))
    sys.stdout.buffer.flush()


def messages():
    reader = FrameReader()
    while data := sys.stdin.buffer.read1():
        yield from map(json.loads, reader.feed(data))


def main():
    inbox = messages()
    for message in inbox:
        if "id" not in message:
            continue
        reply = {"result": None}
        match message["params"].get("key", message["method"]):
            case "session/open":
                reply = {"result": {"session": "s", "dataDir": "/d", "created": True, "new": 1}}
            case "newer error":
                data = {"kind": "overQuota", "message": "inner", "quota": 3}
                reply = {"error": {"code": 1999, "message": "over quota", "data": data}}
            case "attachment/put":
                data = {"params": message["params"]}
                reply = {"error": {"code": 1999, "message": "it came so", "data": data}}
            case "wrong type":
                reply = {"result": 7}
            case "newer messages":
                send(method="newer/notice", params={})
                send(id="q", method="newer/hook", params={})
                reply = {"result": next(inbox)["error"]["data"]["kind"]}
            case "garbage":
                sys.stdout.buffer.write(b"Content-Length: 2\r\n\r\n{]")
                sys.stdout.buffer.flush()
                continue
            case "await cancel":
                send(method="sidecar/writeFailed", params=notice("waiting"))
                if next(inbox) == cancel_of(message):
                    send(method="sidecar/writeFailed", params=notice("cancelled"))
        send(id=message["id"], **reply)


def notice(text):
    return {"call": "", "code": 0, "kind": "", "message": text}


def cancel_of(request):
    return {"jsonrpc": "2.0", "method": "$/cancelRequest", "params": {"id": request["id"]}}


if __name__ == "__main__":
    main()
