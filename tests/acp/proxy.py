"""A spawned proxy, with the test as both its editor and its agent."""

import itertools
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress

import psutil

from tests.harness import PATIENCE
from tests.harness.importing import at_home

SESSION = "s.some-agent.acp"

# The agent hands its stdin and stdout to the test, and exits with the code that it is then sent.
_PUPPET = """
import os, signal, socket, sys
test = socket.socket(socket.AF_UNIX)
test.connect(sys.argv[1])
signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.signal(signal.SIGUSR1, lambda *_: os._exit(42))
socket.send_fds(test, [b"%d" % os.getpid()], [0, 1])
os.close(0), os.close(1)
os._exit(int(test.recv(9) or 0))
"""
_WITH_SETTINGS = """
from agent_sidecar import cli
from agent_sidecar.acp import tap
vars(tap).update({})
cli.main()
"""


class End:
    """The editor's pipes, or the agent's."""

    def __init__(self, reading, writing):
        self.reading, self.writing = reading, writing

    def write(self, data):
        self.writing.write(data)
        self.writing.flush()

    def read(self, size):
        """Less than `size` only at the end."""
        data = b""
        while len(data) < size:
            assert select.select([self.reading], [], [], PATIENCE)[0], "nothing came"
            if not (more := os.read(self.reading.fileno(), size - len(data))):
                break
            data += more
        return data

    def passes(self, data, other):
        self.write(data)
        assert other.read(len(data)) == data


def line(**message):
    return f"{json.dumps({'jsonrpc': '2.0', **message})}\n".encode()


def text(words):
    return {"type": "text", "text": words}


class Proxy:
    def __init__(self, data_dir, home, **settings):
        start = ["-c", _WITH_SETTINGS.format(settings)] if settings else ["-m", "agent_sidecar"]
        self._numbers = itertools.count(100)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := f"{short}/agent")
            listener.listen()
            listener.settimeout(PATIENCE)
            puppet = [sys.executable, "-S", "-c", _PUPPET, address]
            self.process = subprocess.Popen(
                [sys.executable, *start, "acp", "--data-dir", data_dir, "--", *puppet],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                cwd=home,
                env=at_home(home),
            )
            self._puppet, _ = listener.accept()
        pid, (stdin, stdout), *_ = socket.recv_fds(self._puppet, 99, 2)
        self.editor = End(self.process.stdout, self.process.stdin)
        self.agent = End(open(stdin, "rb"), open(stdout, "wb"))  # noqa: SIM115
        self.agent_process = psutil.Process(int(pid))
        self.from_editor(method="_ready")  # once this has passed, the recorder has been started
        [self.recorder] = set(psutil.Process(self.process.pid).children()) - {self.agent_process}

    def from_editor(self, **message):
        self.editor.passes(line(**message), self.agent)

    def from_agent(self, **message):
        self.agent.passes(line(**message), self.editor)

    def ask(self, method, **params):
        self.from_editor(id=(number := next(self._numbers)), method=method, params=params)
        return number

    def open(self, cwd, session="s", name="Some Agent"):
        self.from_agent(id=self.ask("initialize"), result={"agentInfo": {"name": name}})
        self.from_agent(id=self.ask("session/new", cwd=str(cwd)), result={"sessionId": session})
        return self

    def prompt(self, words, session="s"):
        return self.ask("session/prompt", sessionId=session, prompt=[text(words)])

    def update(self, kind, session="s", /, **fields):
        params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
        self.from_agent(method="session/update", params=params)

    def say(self, words, session="s", **fields):
        self.update("agent_message_chunk", session, content=text(words), **fields)

    def answer(self, prompt, reason="end_turn", **result):
        self.from_agent(id=prompt, result={"stopReason": reason, **result})

    def exit(self, code=0):
        """The agent exits. Gives the proxy's code, by which time all has been recorded."""
        self._puppet.send(b"%d" % code)
        return self.wait()

    def wait(self):
        self.agent.writing.close()
        return self.process.wait(PATIENCE)

    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode()

    def kill(self):
        self.process.kill()
        self.process.wait()
        for process in (self.recorder, self.agent_process):
            with suppress(psutil.Error):
                process.send_signal(signal.SIGKILL)
        for end in (self.editor, self.agent):
            for file in (end.reading, end.writing, self._puppet, self._log):
                with suppress(OSError):
                    file.close()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
