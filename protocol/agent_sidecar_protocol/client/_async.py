"""The client for asyncio."""

import asyncio
import inspect
import os
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self, TypeVar, Unpack

from ..table import Call, Write
from ._blocking import M, Sidecar
from ._launcher import Options
from ._recording.awaitable import AsyncSession
from ._sender import Sender
from ._supervisor import CLOSE_SECONDS

R = TypeVar("R")


class AsyncSidecar:
    """`Sidecar` with coroutines. A session's calls are sent in the order in which they start."""

    _loop: asyncio.AbstractEventLoop

    def __init__(self, **options: Unpack[Options]) -> None:
        self._sidecar = Sidecar(**options)
        self._sender = Sender()
        self._closed = False

    @property
    def command(self) -> list[str]:
        """The program that is run, and its arguments."""
        return self._sidecar.command

    @property
    def pid(self) -> int | None:
        """The process's id, or None while there is none."""
        return self._sidecar.pid

    def on(self, message: type[M], handler: Callable[[M], object]) -> None:
        """As `Sidecar.on`, but the handler runs on the event loop and may be a coroutine."""

        async def run(params: M) -> object:
            result = handler(params)
            return await result if inspect.isawaitable(result) else result

        self._sidecar.on(
            message,
            lambda params: asyncio.run_coroutine_threadsafe(run(params), self._loop).result(),
        )

    async def start(self) -> None:
        """Start the process now. Otherwise `async with` or the first call does."""
        await asyncio.wrap_future(self._send(self._sidecar.start))

    def session(
        self,
        id: str | None = None,
        *,
        workspace: str | os.PathLike[str] | None = None,
        title: str | None = None,
    ) -> AsyncSession:
        """As `Sidecar.session`, for `async with`."""
        self._loop = asyncio.get_running_loop()
        return AsyncSession(self._sidecar.session(id, workspace=workspace, title=title))

    async def call(self, call: Call[R]) -> R:
        """Await the result. Cancelling the task cancels the call."""
        sending = self._send(lambda: self._sidecar.submit(call), call)
        try:
            return await asyncio.wrap_future(await asyncio.wrap_future(sending))
        except asyncio.CancelledError:
            sending.add_done_callback(_cancel_if_sent)
            raise

    async def notify(self, write: Write[Any]) -> None:
        """Send a write that gets no reply. `WhenIdle` tells how it went."""
        await asyncio.wrap_future(self._send(lambda: self._sidecar.notify(write), write))

    async def close(self, timeout: float = CLOSE_SECONDS) -> None:
        """As `Sidecar.close`."""
        if self._closed:
            return
        try:
            # What is queued goes out first. The sender then stays free for a hook's own calls.
            await asyncio.wait([asyncio.wrap_future(self._send(lambda: None))], timeout=timeout)
            await asyncio.to_thread(self._sidecar.close, timeout)
        finally:
            self._closed = True
            self._sender.close()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _send(self, action: Callable[[], R], call: Call[Any] | None = None) -> Future[R]:
        if self._closed:
            raise RuntimeError("the sidecar is closed")
        self._loop = asyncio.get_running_loop()
        return self._sender.submit(action, call)


def _cancel_if_sent(sending: Future[Future[R]]) -> None:
    if not sending.cancelled() and not sending.exception():
        sending.result().cancel()
