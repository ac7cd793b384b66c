"""A sidecar process on raw pipes. It shares no code with the product, so that it can judge it."""

import contextlib
import itertools
import json
import queue
import re
import subprocess
import sys
import threading
import uuid
from collections import defaultdict
from concurrent.futures import Future

from .session import Session
from .waiting import PATIENCE, wait_until

SERVE = [sys.executable, "-m", "agent_sidecar", "serve"]


class Gone(Exception):
    """The sidecar's output ended before the reply came."""


class Refused(Exception):
    """An error reply. Two are equal when their kinds are."""

    def __init__(self, kind, message="", code=None):
        super().__init__(kind, message)
        self.kind, self.message, self.code = kind, message, code

    def __eq__(self, other):
        return isinstance(other, Refused) and self.kind == other.kind

    def __hash__(self):
        return hash(self.kind)


def frame(message):
    """Frame a JSON value, or bytes as they are."""
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def request(request_id, method, params):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def freeze(process):
    """Suspend a psutil process. Its threads run on until one of them has taken the signal."""
    process.suspend()
    if sys.platform != "win32":  # where there is no signal, and Wine does not report the state
        wait_until(lambda: process.status() == "stopped", "the process stops")


def outcome(reply):
    """Wait for a reply, and give its result or its `Refused`."""
    try:
        return reply.result(PATIENCE)
    except Refused as refusal:
        return refusal


def check(target, table):
    """Send rows of (method, params, expected) to a sidecar or session, all in one write."""
    replies = target.pipeline([(method, params) for method, params, _ in table])
    for row, ((method, params, expected), reply) in enumerate(zip(table, replies, strict=True)):
        assert outcome(reply) == expected, f"row {row}: {method} {params!a:.300}"


class Sidecar:
    """`received` holds every message in the order it came, and `log` the standard error.

    It spawns its own process, unless it is given one that is already running.
    """

    def __init__(self, data_dir, *, args=(), launcher=(), process=None, **popen):
        self.data_dir = data_dir
        self.received = []
        self.log = b""
        self._ids = itertools.count(1)
        self._replies = {}
        self._inbox = defaultdict(queue.Queue)
        self._lock = threading.Lock()
        self._ended = False
        self._stray_output = None
        flag = ["--data-dir", str(data_dir)] if data_dir else []
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*launcher, *SERVE, *flag, *args]
        self.process = process or subprocess.Popen(command, **pipes, **popen)
        self._readers = [
            threading.Thread(target=read, daemon=True)
            for read in (self._read_frames, self._read_log)
        ]
        for reader in self._readers:
            reader.start()

    def initialize(self, host="test-host", *, hooks=(), process_id=None, **options):
        """`hooks` are those that the host answers; `options` are `initializationOptions`."""
        self.initialized = self.call(
            "initialize",
            processId=process_id,
            clientInfo={"name": host} if host else None,
            capabilities={"experimental": {"agentSessions": dict.fromkeys(hooks, True)}},
            initializationOptions=options,
        )
        self.notify("initialized")
        return self

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def expect(self, request_id):
        """The future reply to a request that is about to be written."""
        reply = Future()
        reply.id = request_id
        with self._lock:
            if self._ended:
                reply.set_exception(Gone())
            else:
                self._replies[request_id] = reply
        return reply

    def pipeline(self, calls):
        """Send (method, params) pairs in one write, and give their future replies."""
        requests = [request(next(self._ids), method, params) for method, params in calls]
        replies = [self.expect(message["id"]) for message in requests]
        self.write(b"".join(map(frame, requests)))
        return replies

    def send(self, method, /, **params):
        return self.pipeline([(method, params)])[0]

    def call(self, method, /, **params):
        """The result. An error reply raises `Refused`."""
        return self.send(method, **params).result(PATIENCE)

    def attempt(self, method, /, **params):
        """The result, or the `Refused`."""
        return outcome(self.send(method, **params))

    def notify(self, method, /, **params):
        self.write(frame({"jsonrpc": "2.0", "method": method, "params": params}))

    def answer(self, asked, **result_or_error):
        self.write(frame({"jsonrpc": "2.0", "id": asked["id"], **result_or_error}))

    def next_message(self, method, timeout=PATIENCE):
        """The sidecar's next request or notification of a method; with None, a stray reply."""
        with self._lock:
            inbox = self._inbox[method]
        return inbox.get(timeout=timeout)

    def open(self, session=None, **params):
        """Open a session, by default a new one."""
        opened = self.call("session/open", session=session or str(uuid.uuid4()), **params)
        return Session(self, opened["session"], opened["dataDir"])

    def prepare(self, **params):
        """The session that `run/prepare` gives, open and owned."""
        run = self.call("run/prepare", **params)
        return Session(self, run["session"], run["dataDir"])

    def listed(self, **params):
        """The ids on the first page of `session/list`."""
        return [info["session"] for info in self.call("session/list", **params)["sessions"]]

    def barrier(self):
        """Return once the sidecar has read all that was sent, whether or not it has run it."""
        assert self.attempt("no/suchMethod") == Refused("methodNotFound")

    def stop(self):
        """End it as LSP says, and give the exit code."""
        self.call("shutdown")
        self.notify("exit")
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()

    def wait(self):
        """The exit code, once all output has been read."""
        code = self.process.wait(PATIENCE)
        for reader in self._readers:
            reader.join(PATIENCE)
        assert self._ended, "the sidecar's output is still open"
        assert self._stray_output is None, "stdout must carry frames only"
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        return code

    def _read_log(self):
        with self.process.stderr as stream:
            while chunk := stream.read1():
                self.log += chunk

    def _read_frames(self):
        with self.process.stdout as stream:
            while (header := stream.readline() + stream.readline()).endswith(b"\r\n\r\n"):
                if not (length := re.fullmatch(rb"Content-Length: (\d+)\s+", header)):
                    break
                body = stream.read(int(length[1]))
                if len(body) == int(length[1]):  # A kill may cut the last one short.
                    self._deliver(json.loads(body.decode()))
            self._stray_output = header or None
        with self._lock:
            self._ended = True
            for reply in self._replies.values():
                reply.set_exception(Gone())

    def _deliver(self, message):
        self.received.append(message)
        with self._lock:
            if "method" in message or message["id"] not in self._replies:
                self._inbox[message.get("method")].put(message)
                return
            reply = self._replies.pop(message["id"])
        if error := message.get("error"):
            reply.set_exception(Refused(error["data"]["kind"], error["message"], error["code"]))
        else:
            reply.set_result(message["result"])
