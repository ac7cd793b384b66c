"""The thread that reads stdin, and runs the small calls that it finds there."""

import io
import json
import logging
import select
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import msgspec

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol.framing import EDGE_BYTES, BrokenFraming, FrameReader, Oversized
from agent_sidecar_protocol.limits import MAX_FRAME_BYTES

from .envelope import read_envelope
from .rpc import SidecarProtocol

logger = logging.getLogger(__name__)

_READ_BYTES = 512 * 1024
_AROUND_JSON = " \t\r\n\N{BYTE ORDER MARK}"
_QUIET_SECONDS = 0.05
_LAST_CALL_SECONDS = 2


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_decode = msgspec.json.Decoder().decode
_decode_any = json.JSONDecoder(parse_constant=_refuse_constant).decode


class Inbox:
    """Reads stdin on a thread of its own.

    A blocking read is the one way to wait on a pipe that every platform has.
    """

    def __init__(
        self, descriptor: int, protocol: SidecarProtocol, on_end: Callable[[int], None]
    ) -> None:
        self._input = io.FileIO(descriptor, closefd=False)
        # One buffer for all reads, since making one of this size takes system calls.
        self._buffer = memoryview(bytearray(_READ_BYTES))
        self._protocol = protocol
        self._on_end = on_end
        self._frames = FrameReader()
        self._handling = threading.Lock()
        self._handled_at = time.monotonic()
        self._refused_oversized = False
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # a roomier pipe lets more writes share a commit
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _READ_BYTES)
        self._thread = threading.Thread(target=self._run, name="inbox", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Take in what the host has already sent, and then nothing more."""
        deadline = time.monotonic() + _LAST_CALL_SECONDS
        self._handled_at = time.monotonic()
        while self._thread.is_alive() and time.monotonic() < deadline and not self._is_quiet():
            self._thread.join(0.01)
        self._handling.acquire()

    def _is_quiet(self) -> bool:
        return not self._handling.locked() and time.monotonic() > self._handled_at + _QUIET_SECONDS

    def _run(self) -> None:
        exit_code = 1
        try:
            while not self._protocol.has_exited and (data := self._read()):
                with self._handling:
                    self._handle(data)
                    self._handled_at = time.monotonic()
            if self._frames.is_within_frame:
                logger.warning("input ended within a frame; each needs a Content-Length header")
            exit_code = 0
        except BrokenFraming as error:
            logger.error("%s; exiting", error)
            self._protocol.refuse({}, SidecarError(ErrorKind.PARSE_ERROR, str(error)))
        finally:
            self._on_end(exit_code)

    def _read(self) -> memoryview | None:
        """What has arrived, which the next read overwrites."""
        try:
            while (count := self._input.readinto(self._buffer)) is None:
                select.select([self._input], [], [])  # the host gave us a non-blocking pipe
        except OSError:
            return None
        return self._buffer[:count]

    def _handle(self, data: memoryview) -> None:
        try:
            for body in self._frames.feed(data):
                if isinstance(body, Oversized):
                    self._refuse_oversized(body)
                    continue
                try:
                    message = _decode(body)
                except Exception:
                    self._deliver_unusual(body)
                else:
                    self._protocol.receive(message, len(body))
        finally:
            self._protocol.run_received()

    def _deliver_unusual(self, body: bytearray) -> None:
        """For what msgspec refuses. `json` is slower, but takes lone surrogates and any number."""
        try:
            message = _decode_any(body.decode().strip(_AROUND_JSON))
        except (ValueError, RecursionError) as error:
            cause = "it nests too deeply" if isinstance(error, RecursionError) else error
            refusal = SidecarError(ErrorKind.PARSE_ERROR, f"the frame is not UTF-8 JSON: {cause}")
            self._protocol.refuse(read_envelope(body[:EDGE_BYTES], body[-EDGE_BYTES:]), refusal)
        except MemoryError:
            refusal = SidecarError(ErrorKind.TOO_LARGE, "there is not enough memory for the frame")
            self._protocol.refuse(read_envelope(body[:EDGE_BYTES], body[-EDGE_BYTES:]), refusal)
        else:
            self._protocol.receive(message, len(body))

    def _refuse_oversized(self, body: Oversized) -> None:
        """Answer as soon as the id is known, without waiting for the rest to be discarded."""
        if not self._refused_oversized and (body.tail or b'"id"' in body.head):
            envelope = read_envelope(body.head, body.tail or b"")
            if body.tail or "id" in envelope:
                message = f"a frame must fit in memory, and hold at most {MAX_FRAME_BYTES} bytes"
                self._protocol.refuse(envelope, SidecarError(ErrorKind.TOO_LARGE, message))
                self._refused_oversized = True
        if body.tail:
            self._refused_oversized = False
