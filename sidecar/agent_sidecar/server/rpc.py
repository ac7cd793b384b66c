"""JSON-RPC and LSP's lifecycle, on pygls.

`receive` takes each message as plain JSON, since pygls's own decoding drops some and alters others.
A session method goes straight to the engine, which keeps their order. pygls dispatches all the
rest: the lifecycle, cancellation, unknown methods and the host's answers.
"""

import gc
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any, cast

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound
from pygls.feature_manager import assign_thread_attr
from pygls.progress import Progress
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCProtocol,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
    LanguageServerProtocol,
)
from pygls.server import JsonRPCServer

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol._index import CALLS
from agent_sidecar_protocol.converter import from_wire
from agent_sidecar_protocol.table import call_named

from ..engine.dispatcher import Engine
from ..engine.errors import error_to_send, readable_message
from ..engine.failed_writes import FailedWrites
from ..engine.jobs import RequestId
from ..support.layout import resolve
from .handshake import InitializeParams, initialize_result
from .host_requests import HostRequests
from .outbox import Outbox
from .parent import ParentWatch
from .stdio_door import StdioFrontDoor
from .unchecked import may_write, session_of

_MAX_REFUSED_BYTES = 8 * 1024 * 1024
_ID_TYPES = (int, str, type(None))
# After these there is no being sure that the message was a notification.
_UNREADABLE = (ErrorKind.PARSE_ERROR, ErrorKind.TOO_LARGE)


class SidecarProtocol(JsonRPCProtocol):
    def start(
        self,
        outbox: Outbox,
        parent: ParentWatch,
        data_dir: str | None,
        on_exit: Callable[[int], None],
    ) -> None:
        self.has_exited = False
        self._parent, self._data_dir, self._on_exit = parent, data_dir, on_exit
        self._door = StdioFrontDoor(outbox, Progress(cast(LanguageServerProtocol, self)))
        self._host_requests = HostRequests(self)
        self._failed_writes = FailedWrites()
        self._engine: Engine | None = None
        self._is_shutting_down = False
        self._message_number = self._refused_bytes = 0
        self.set_writer(self._door, include_headers=False)
        self.fm.add_builtin_feature(types.INITIALIZE, self._initialize)
        self.fm.add_builtin_feature(types.SHUTDOWN, self._shut_down)
        self.fm.add_builtin_feature(types.EXIT, self._exit)
        self.fm.add_builtin_feature(types.CANCEL_REQUEST, self._cancel)

    def receive(self, message: Any, size: int) -> None:
        """Take one parsed message of `size` bytes. Call `run_received` after a run of them."""
        self._message_number += 1
        if self.has_exited:
            return
        try:
            self._route(message, size)
        except Exception as error:
            self.refuse(message, error_to_send(error, "dispatch"))
            # cattrs's errors hold the message in a cycle, and the collector counts only objects.
            self._refused_bytes += size
            if self._refused_bytes > _MAX_REFUSED_BYTES:
                self._refused_bytes = 0
                gc.collect()

    def refuse(self, message: Any, error: SidecarError) -> None:
        """Tell the sender of a message, which may be malformed in any way, that it was refused."""
        envelope = message if isinstance(message, dict) else {}
        request, method = envelope.get("id"), envelope.get("method")
        self._door.wait_for_room()
        if type(request) in (int, str):
            self._door.send_error(request, error)
            return
        if request is None and may_write(method):
            session = session_of(envelope.get("params"))
            failure = self._failed_writes.add(self._message_number, str(method), session, error)
            self._door.announce(failure)
        if request is not None or error.kind in _UNREADABLE or not isinstance(method, str):
            self._door.send_error(None, error)

    def run_received(self) -> None:
        if self._engine:
            self._engine.run_submitted()

    def tick(self) -> None:
        self._host_requests.expire()
        if self._engine and not self._is_shutting_down:
            self._engine.tick()

    def drain(self) -> None:
        """Block until every accepted call is answered. No message may be received any more."""
        self._host_requests.close()
        if self._engine:
            self._engine.close()
        self._server.thread_pool.shutdown()

    def _route(self, message: Any, size: int) -> None:
        if type(message) is not dict:
            raise _invalid("a message is one JSON object; batches are not supported")
        request, method, params = message.get("id"), message.get("method"), message.get("params")
        if type(request) not in _ID_TYPES:
            raise _invalid("id must be an integer or a string")
        if type(method) is str and message.get("jsonrpc") == "2.0":
            params = {} if params is None else params
            if method in CALLS:
                engine, call = self._running(params), call_named(method)
                if request is not None or call.writes:  # a notified read has no one to answer
                    engine.submit(request, self._message_number, from_wire(params, call), size)
            else:
                self._hand_to_pygls(request, method, params)
        elif method is None and ("result" in message or "error" in message):
            self._take_answer(request, message)
        else:
            raise _invalid('a request needs jsonrpc: "2.0" and a method')

    def _hand_to_pygls(self, request: RequestId | None, method: str, params: Any) -> None:
        if method == types.CANCEL_REQUEST:
            params = from_wire(params, types.CancelParams)
        elif method not in (types.INITIALIZE, types.EXIT):
            self._running(params)
        self._door.wait_for_room()
        if request is None:
            self.handle_message(JsonRPCNotification(method, self.VERSION, params))
        else:
            self.handle_message(JsonRPCRequestMessage(request, method, self.VERSION, params))

    def _take_answer(self, request: Any, message: dict[str, Any]) -> None:
        answer: Any = JsonRPCResponseMessage(request, self.VERSION, message.get("result"))
        if message.get("error") is not None:
            try:
                error = from_wire(message["error"], types.ResponseError)
            except SidecarError:
                error = types.ResponseError(ErrorKind.INTERNAL.code, "a malformed error")
            answer = types.ResponseErrorMessage(id=request, error=error)
        with suppress(InvalidStateError):  # its time ran out just now
            self.handle_message(answer)

    def _running(self, params: Any) -> Engine:
        """The engine, if the lifecycle allows a call with these params."""
        if self._engine is None:
            raise SidecarError(ErrorKind.NOT_INITIALIZED, "send initialize first")
        # A hook that is still to be answered may need its session.
        if self._is_shutting_down and not self._engine.is_asking_about(session_of(params)):
            raise _invalid("the sidecar is shutting down")
        return self._engine

    def _get_handler(self, feature_name: str) -> Callable[[Any], Any]:
        """pygls's own look-up, with the `data.kind` that all our errors have."""
        try:
            return super()._get_handler(feature_name)
        except JsonRpcMethodNotFound:
            error = SidecarError(
                ErrorKind.METHOD_NOT_FOUND, f"there is no method {feature_name[:100]!r}"
            )
            raise _for_pygls(error, JsonRpcMethodNotFound) from None

    def _handle_cancel_notification(self, msg_id: RequestId) -> None:
        """pygls calls this for `$/cancelRequest`. The calls that can be cancelled are the
        engine's."""
        if self._engine:
            self._engine.cancel(msg_id)

    def _cancel(self, params: types.CancelParams) -> None:
        """For a cancellation that was sent with an id of its own."""
        self._handle_cancel_notification(params.id)

    def _initialize(self, params: Any) -> types.InitializeResult:
        with _errors_for_pygls(types.INITIALIZE):
            if self._engine is not None:
                raise _invalid("initialize was already sent")
            given = from_wire(params, InitializeParams)
            options = given.initialization_options
            root = resolve(self._data_dir, options.data_dir)
            hooks = given.hooks(self._host_requests)
            self._engine = Engine(self._door, root, given.host_name, self._failed_writes, hooks)
            self._door.well_formed_text = options.well_formed_text
            self._parent.also_watch(given.process_id)
            return initialize_result(self._engine.offer_content_folder())

    def _shut_down(self, _: Any) -> Generator[Any, None, None]:
        """pygls runs what this yields on a thread, so input is read on for the hooks' answers."""
        engine = self._running(None)
        self._is_shutting_down = True

        def close() -> None:
            with _errors_for_pygls(types.SHUTDOWN):
                engine.close()

        assign_thread_attr(close)  # type: ignore[no-untyped-call]
        yield close, (), {}

    def _exit(self, _: Any) -> None:
        self.has_exited = True
        self._on_exit(0 if self._is_shutting_down else 1)


def create_protocol(
    outbox: Outbox, parent: ParentWatch, data_dir: str | None, on_exit: Callable[[int], None]
) -> SidecarProtocol:
    protocol = JsonRPCServer(SidecarProtocol, converters.get_converter).protocol
    assert isinstance(protocol, SidecarProtocol)
    protocol.start(outbox, parent, data_dir, on_exit)
    return protocol


@contextmanager
def _errors_for_pygls(method: str) -> Iterator[None]:
    """Without this, pygls would answer with a traceback."""
    try:
        yield
    except Exception as error:
        raise _for_pygls(error_to_send(error, method)) from None


def _for_pygls(
    error: SidecarError, cls: type[JsonRpcException] = JsonRpcException
) -> JsonRpcException:
    return cls(readable_message(error), error.kind.code, error.to_wire()["data"])


def _invalid(message: str) -> SidecarError:
    return SidecarError(ErrorKind.INVALID_REQUEST, message)
