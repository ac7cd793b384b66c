"""Calls on one session, and builders of their params."""

import base64
import json
from pathlib import Path


def b64(content):
    if content is None:
        return None
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def edit(turn, call, path="/w/a.py", *, before=None, after=None):
    """The `edit` of `fileEdit/store`."""
    return {
        "turnId": turn,
        "toolCallId": call,
        "filePath": path,
        "kind": "edit",
        "beforeContent": b64(before),
        "afterContent": b64(after),
    }


def local_turn(turn, anchor=None, seq=1, **payload):
    """The `record` of `localTurn/insert`."""
    return {
        "turnId": turn,
        "chatUri": "chat:/main",
        "anchorTurnId": anchor,
        "seq": seq,
        "payload": json.dumps({"id": turn, **payload}),
    }


def event(kind, /, **payload):
    """One of the `events` of `event/append`."""
    return {"type": kind, "payload": payload}


class Session:
    """A sidecar's ways to call, with `session` filled in."""

    def __init__(self, sidecar, session_id, folder):
        self.sidecar = sidecar
        self.id = session_id
        self.folder = Path(folder)
        self.database = self.folder / "session.db"

    def pipeline(self, calls):
        return self.sidecar.pipeline(
            [(method, {"session": self.id, **params}) for method, params in calls]
        )

    def send(self, method, /, **params):
        return self.sidecar.send(method, session=self.id, **params)

    def call(self, method, /, **params):
        return self.sidecar.call(method, session=self.id, **params)

    def attempt(self, method, /, **params):
        return self.sidecar.attempt(method, session=self.id, **params)

    def notify(self, method, /, **params):
        self.sidecar.notify(method, session=self.id, **params)

    def fork(self, **params):
        """Fork it, and open the fork."""
        return self.sidecar.open(self.call("session/fork", **params)["session"], create=False)

    def append(self, *events):
        return self.call("event/append", events=events)["sequences"]

    def events(self):
        """Every stored event's type and payload, as `event` builds them."""
        page = self.call("event/list", raw=True)
        return [{"type": one["type"], "payload": one["payload"]} for one in page["events"]]

    def turn_ids(self):
        return [turn["turnId"] for turn in self.call("turn/list")]

    def content_after(self, call, path="/w/a.py"):
        content = self.call("fileEdit/readContent", toolCallId=call, filePath=path)
        return base64.b64decode(content["afterContent"])
