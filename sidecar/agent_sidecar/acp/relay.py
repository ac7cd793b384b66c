"""Runs the agent, and passes its bytes, signals and exit on as if nothing stood in between."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NoReturn

from ..support import programs
from . import failures
from .tap import Kind, Tap, write_all

_STDIN, _STDOUT = 0, 1
_READ_BYTES = 65536
_SILENT_SECONDS = 0.5
_FORWARDED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")


def run(command: Sequence[str], data_dir: str | None) -> NoReturn:
    failures.keep_in(data_dir)
    try:
        agent = subprocess.Popen(
            programs.command_line(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
    except OSError as error:
        failures.warn(f"cannot start {command[0]!r}: {error.strerror}", "noAgent")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)  # as a shell does
    assert agent.stdin and agent.stdout
    _on_signals(lambda number, _: _forward(number, agent))
    if sys.platform != "win32":
        for descriptor in (_STDIN, _STDOUT):
            os.set_blocking(descriptor, True)
    tap = Tap(agent.pid, data_dir)
    to_editor = _Pump(agent.stdout.fileno(), _STDOUT, lambda data: _from_agent(data, tap))
    to_editor.start()
    _Pump(_STDIN, agent.stdin.fileno(), _PromptGate(tap).admit).start()
    code = agent.wait()
    _on_signals(signal.SIG_DFL)
    to_editor.drain()
    tap.close()
    if code < 0:
        with suppress(OSError, ValueError):  # SIGKILL has no handler to reset
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code if code >= 0 else 128 - code)  # the pumps may still be in a read


def _on_signals(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    for name in _FORWARDED:
        if number := getattr(signal, name, None):
            signal.signal(number, handler)


def _forward(number: int, agent: "subprocess.Popen[bytes]") -> None:
    with suppress(ValueError):  # Windows cannot send Ctrl-C, but its console gives it to both
        agent.send_signal(number)


class _Pump(threading.Thread):
    """One direction. When either end is closed, it closes the other."""

    def __init__(self, source: int, target: int, admit: Callable[[bytes], Iterator[bytes]]) -> None:
        super().__init__(daemon=True)
        self._source, self._target, self._admit = source, target, admit
        self._reads = self._writes = 0

    def run(self) -> None:
        with suppress(OSError):
            while data := os.read(self._source, _READ_BYTES):
                self._reads += 1
                for part in self._admit(data):
                    write_all(self._target, part)
                self._writes += 1
        # The numbers stay taken, so that no later file gets them.
        with open(os.devnull, "r+b") as nothing:
            for descriptor in (self._source, self._target):
                os.dup2(nothing.fileno(), descriptor)

    def drain(self) -> None:
        """Wait for the end of the source, or for silence: the agent's children may keep it open."""
        while self.is_alive():
            written = self._writes
            self.join(_SILENT_SECONDS)
            if self._reads == written:
                return


def _from_agent(data: bytes, tap: Tap) -> Iterator[bytes]:
    tap.copy(Kind.FROM_AGENT, data)  # first, so that the recorder never sees its answer before it
    yield data


class _PromptGate:
    """Holds back the bytes that complete a prompt's line. An agent acts only on a whole line."""

    def __init__(self, tap: Tap) -> None:
        self._tap = tap
        self._line = bytearray()

    def admit(self, data: bytes) -> Iterator[bytes]:
        start = 0
        while start < len(data):
            end = data.find(b"\n", start) + 1 or len(data)
            part, start = data[start:end], end
            self._line += part
            is_whole = part.endswith(b"\n")
            if is_whole and _is_prompt(self._line):
                self._tap.hold(part)
            else:
                self._tap.copy(Kind.FROM_EDITOR, part)
            if is_whole:
                self._line.clear()
            yield part


def _is_prompt(line: bytearray) -> bool:
    try:
        return b"prompt" in line and json.loads(line)["method"] == "session/prompt"
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
