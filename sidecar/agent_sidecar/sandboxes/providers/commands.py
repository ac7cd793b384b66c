"""Running one command within its limits, and leaving none of its processes behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from agent_sidecar_protocol import CommandResult, ErrorKind, RunCommand, SidecarError

from ...support import programs

_POLL_SECONDS = 0.05
_DRAIN_SECONDS = 2
# The end of its input tells it that the sidecar has died, however that came about.
_GUARD = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]


def validate(request: RunCommand) -> None:
    if not request.command or not request.command[0]:
        raise SidecarError(ErrorKind.INVALID_PARAMS, "`command` must name a program")
    if any(not name or "=" in name for name in request.env):
        raise SidecarError(ErrorKind.INVALID_PARAMS, "a name in `env` is empty or holds `=`")
    with suppress(UnicodeError):
        if b"\0" not in os.fsencode(
            "".join([*request.command, *request.env, *request.env.values()])
        ):
            return
    raise SidecarError(ErrorKind.INVALID_PARAMS, "`command` and `env` must be text without NUL")


def run(
    command: list[str],
    cwd: Path,
    env: Mapping[str, str],
    request: RunCommand,
    check: Callable[[], None],
) -> CommandResult:
    """`request` gives the input and the limits. `check` is called often, and raises to stop it."""
    deadline = time.monotonic() + request.timeout_ms / 1000
    with _process_group() as group:
        try:
            process = subprocess.Popen(
                programs.command_line(command, cwd, env),
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                process_group=group,
            )
        except (FileNotFoundError, PermissionError) as error:
            code = 127 if isinstance(error, FileNotFoundError) else 126  # as a shell has it
            return CommandResult(exit_code=code, stderr=os.fsencode(f"{error}\n"))
        try:
            assert process.stdin and process.stdout and process.stderr
            stdout = _Output(process.stdout, request.max_output_bytes)
            stderr = _Output(process.stderr, request.max_output_bytes)
            threading.Thread(target=_feed, args=(process.stdin, request.stdin), daemon=True).start()
            while process.poll() is None and (left := deadline - time.monotonic()) > 0:
                check()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(left, _POLL_SECONDS))
            exit_code = process.returncode
        finally:
            _kill(process)
    return CommandResult(
        exit_code=128 - exit_code if exit_code and exit_code < 0 else exit_code,
        stdout=stdout.finish(),
        stderr=stderr.finish(),
        timed_out=exit_code is None,
        truncated=stdout.truncated or stderr.truncated,
    )


@contextmanager
def _process_group() -> Iterator[int | None]:
    """A group to join, which is killed when the block ends or the sidecar does."""
    if sys.platform == "win32":
        yield None
    else:
        null = subprocess.DEVNULL
        with subprocess.Popen(
            _GUARD, stdin=subprocess.PIPE, stdout=null, stderr=null, env={}, process_group=0
        ) as guard:
            try:
                yield guard.pid
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(guard.pid, signal.SIGKILL)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Its descendants too: they may have left the group, and Windows has none."""
    if process.poll() is None:
        import psutil

        with suppress(psutil.Error):
            for descendant in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    descendant.kill()
        process.kill()
        process.wait()


def _feed(stream: IO[bytes], content: bytes | None) -> None:
    left = memoryview(content or b"")
    with suppress(OSError), stream:  # a command need not read its input
        while left:
            left = left[stream.write(left) :]


class _Output:
    """Keeps a stream's first bytes, and reads on so that the command is never held up."""

    def __init__(self, stream: IO[bytes], limit: int) -> None:
        self.truncated = False
        self._kept = bytearray()
        self._reader = threading.Thread(target=self._read, args=(stream, limit), daemon=True)
        self._reader.start()

    def finish(self) -> bytes:
        self._reader.join(_DRAIN_SECONDS)  # a daemon that got away may hold the pipe for ever
        return bytes(self._kept)

    def _read(self, stream: IO[bytes], limit: int) -> None:
        with stream:
            while chunk := stream.read(64 * 1024):
                room = limit - len(self._kept)
                self._kept += chunk[:room]
                self.truncated |= len(chunk) > room
