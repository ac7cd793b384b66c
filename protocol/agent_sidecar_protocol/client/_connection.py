"""One life of the sidecar's process: frames out, replies matched to their requests."""

import itertools
import json
import logging
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from io import BufferedReader, BufferedWriter
from math import inf
from typing import Any, cast

from ..framing import BrokenFraming, FrameReader
from ._large import ContentFiles
from ._wire import decode_error, encode

log = logging.getLogger(__package__)

_READ_BYTES = 64 * 1024
_EXIT_SECONDS = 10

OnReply = Callable[[Any], None]
"""Takes a request's result, or the exception that stands for it. Runs on the reading thread."""


class SidecarDied(ConnectionError):
    """The process could not start, or ended before it answered.

    A write that was under way may or may not have happened. It is never sent again for you.
    """


class Connection:
    def __init__(
        self, command: Sequence[str], on_message: Callable[["Connection", dict[str, Any]], None]
    ) -> None:
        try:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            raise SidecarDied(f"cannot start {command[0]!r}: {error.strerror}") from error
        self._stdin = cast(BufferedWriter, self.process.stdin)
        self._stdout = cast(BufferedReader, self.process.stdout)
        self.content_files = ContentFiles()
        self._on_message = on_message
        self._ids = itertools.count(1)
        self._pending: dict[int, OnReply] = {}
        self._pending_changed = threading.Condition()
        self._ending: str | None = None
        self._write_lock = threading.Lock()
        self._cancels = ThreadPoolExecutor(1, "sidecar-cancel")
        self.reader = threading.Thread(target=self._run, name="sidecar-reader", daemon=True)
        self.reader.start()

    @property
    def alive(self) -> bool:
        # `poll` alone says nothing while the reading thread is inside `wait`.
        return self.process.poll() is None and not (self._stdin.closed or self._stdout.closed)

    def request(self, method: str, params: Any, on_reply: OnReply) -> int:
        """Send a request, and return its id. Unless this raises, `on_reply` is called once."""
        request_id = next(self._ids)
        data = encode(id=request_id, method=method, params=params)
        with self._pending_changed:
            if (ending := self._ending) is None:
                self._pending[request_id] = on_reply
        if ending is None:
            self.write(data)
        else:
            on_reply(SidecarDied(ending))
        return request_id

    def ask(self, method: str, params: Any) -> Future[Any]:
        """Send a request whose result is wanted as plain JSON."""
        future: Future[Any] = Future()
        self.request(method, params, lambda outcome: resolve(future, outcome))
        return future

    def notify(self, method: str, params: Any) -> None:
        self.write(encode(method=method, params=params))

    def cancel(self, request_id: int) -> None:
        """Never blocks, even on a full pipe, so an event loop may call it."""
        with suppress(RuntimeError):  # the process has ended
            self._cancels.submit(self.notify, "$/cancelRequest", {"id": request_id})

    def write(self, data: bytes) -> None:
        """Blocks while the sidecar is not reading. A dead one is the reader's to report."""
        with self._write_lock, suppress(OSError):
            if self._stdin.closed:
                return
            try:
                self._stdin.write(data)
                self._stdin.flush()
            except BaseException:
                # After half a frame (Ctrl-C, say), the next would be taken for the rest of it.
                self._stdin.close()
                raise

    @contextmanager
    def killed_after(self, seconds: float) -> Iterator[None]:
        """Bound a wait for the process: its death ends every one."""
        timer = threading.Timer(seconds, self.process.kill)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def wait_for_replies(self) -> None:
        with self._pending_changed:
            self._pending_changed.wait_for(lambda: not self._pending)

    def finish(self) -> None:
        """End the input, and wait until the process is gone and every request is settled."""
        self._close_input()
        self.reader.join()

    def _close_input(self) -> None:
        with self._write_lock, suppress(OSError):
            self._stdin.close()

    def _run(self) -> None:
        fault = ""
        try:
            self._read()
        except (BrokenFraming, LookupError, RecursionError, TypeError, ValueError) as error:
            fault = f"wrote something other than JSON-RPC ({error}) and "
            self.process.terminate()
        finally:
            self._stdout.close()
            with self.killed_after(_EXIT_SECONDS):
                code = self.process.wait()
            how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
            self._fail_pending(f"the sidecar {fault}{how}")
            self._close_input()
            self._cancels.shutdown(wait=False)

    def _read(self) -> None:
        frames = FrameReader(max_bytes=inf)
        while data := self._stdout.read1(_READ_BYTES):
            for body in frames.feed(data):
                assert isinstance(body, bytearray)
                self._receive(json.loads(body))

    def _receive(self, message: dict[str, Any]) -> None:
        if "method" in message:
            self._on_message(self, message)
            return
        outcome = decode_error(message["error"]) if "error" in message else message["result"]
        with self._pending_changed:
            on_reply = self._pending.pop(message["id"], None)
            if not self._pending:
                self._pending_changed.notify_all()
        if on_reply:
            on_reply(outcome)
        else:
            log.warning("the sidecar answered a request that is not pending: %r", message["id"])

    def _fail_pending(self, ending: str) -> None:
        with self._pending_changed:
            self._ending = ending
            pending, self._pending = self._pending, {}
            self._pending_changed.notify_all()
        for on_reply in pending.values():
            on_reply(SidecarDied(ending))


def resolve(future: Future[Any], outcome: Any) -> None:
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
