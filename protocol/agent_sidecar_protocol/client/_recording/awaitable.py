"""The same scopes for asyncio. Each step runs its blocking twin on another thread."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, Generic, Self, TypeVar

import agent_sidecar_protocol as wire

from .sessions import Session
from .turns import Reply, ToolCall, Turn

R = TypeVar("R")
Scope = TypeVar("Scope", bound=AbstractContextManager[Any])


async def _run(step: Callable[[], R]) -> R:
    """A step that has begun is finished even if its task is cancelled, so steps never overlap."""
    running = asyncio.get_running_loop().run_in_executor(None, step)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        while not running.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([running])
        raise


class _AsyncScope(Generic[Scope]):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def __aenter__(self) -> Self:
        entered = []
        try:
            await _run(lambda: entered.append(self._scope.__enter__()))
        except asyncio.CancelledError as error:
            if entered:
                await self.__aexit__(type(error), error, None)
            raise
        return self

    async def __aexit__(self, *how: Any) -> None:
        await _run(lambda: self._scope.__exit__(*how))


class AsyncToolCall(_AsyncScope[ToolCall]):
    """`ToolCall`, for `async with`."""

    def __init__(self, scope: ToolCall) -> None:
        super().__init__(scope)
        self.id, self.name, self.arguments = scope.id, scope.name, scope.arguments

    async def edit(self, path: str | os.PathLike[str]) -> None:
        await _run(partial(self._scope.edit, path))

    def result(self, output: Any, *, error: bool = False) -> None:
        self._scope.result(output, error=error)

    def subagent(
        self,
        agent: str,
        task: str,
        *,
        tools: Sequence[Any] = (),
        output_schema: Any = None,
        fork: bool = False,
    ) -> AsyncTurn:
        return AsyncTurn(
            self._scope.subagent(agent, task, tools=tools, output_schema=output_schema, fork=fork)
        )


class AsyncReply(_AsyncScope[Reply]):
    """`Reply`, for `async with`."""

    @property
    def text(self) -> str:
        return self._scope.text

    @property
    def tools(self) -> list[AsyncToolCall]:
        return [AsyncToolCall(call) for call in self._scope.tools]

    async def write(self, text: str) -> None:
        await _run(partial(self._scope.write, text))

    async def reasoning(
        self,
        text: str,
        *,
        provider: str | None = None,
        signature: str | None = None,
        id: str | None = None,
        redacted: bool | None = None,
    ) -> None:
        store = partial(self._scope.reasoning, text, provider=provider, signature=signature)
        await _run(partial(store, id=id, redacted=redacted))

    async def usage(
        self,
        *,
        input: int = 0,
        output: int = 0,
        cache_read: int | None = None,
        cache_write: int | None = None,
        cost: float | None = None,
        model: str | None = None,
    ) -> None:
        store = partial(self._scope.usage, input=input, output=output, cost=cost, model=model)
        await _run(partial(store, cache_read=cache_read, cache_write=cache_write))

    def tool(self, name: str, arguments: Any = None, id: str | None = None) -> AsyncToolCall:
        return AsyncToolCall(self._scope.tool(name, arguments, id))


class AsyncTurn(_AsyncScope[Turn]):
    """`Turn`, for `async with`."""

    def __init__(self, scope: Turn) -> None:
        super().__init__(scope)
        self.id, self.agent = scope.id, scope.agent

    async def __aexit__(self, *how: Any) -> None:
        """Calls that other tasks run end first. Waiting here keeps the threads free for them."""
        while running := list(self._scope._running):
            await asyncio.wait([asyncio.wrap_future(end) for end in running])
        await super().__aexit__(*how)

    @property
    def session(self) -> str:
        return self._scope.session

    @property
    def output(self) -> Any:
        return self._scope.output

    @output.setter
    def output(self, value: Any) -> None:
        self._scope.output = value

    async def history(
        self, format: wire.MessageFormat | None = None, max_bytes: int | None = None
    ) -> wire.Messages:
        return await _run(partial(self._scope.history, format, max_bytes))

    def assistant(self) -> AsyncReply:
        return AsyncReply(self._scope.assistant())

    def tool(self, name: str, arguments: Any = None, id: str | None = None) -> AsyncToolCall:
        return AsyncToolCall(self._scope.tool(name, arguments, id))


class AsyncSession(_AsyncScope[Session]):
    """`Session`, for `async with`."""

    @property
    def id(self) -> str:
        return self._scope.id

    def turn(self, prompt: Any, id: str | None = None) -> AsyncTurn:
        return AsyncTurn(self._scope.turn(prompt, id))

    async def recover(self, *, force: bool = False) -> AsyncIterator[AsyncTurn]:
        for turn in await _run(partial(self._scope.recover, force=force)):
            yield AsyncTurn(turn)

    async def history(
        self, format: wire.MessageFormat | None = None, max_bytes: int | None = None
    ) -> wire.Messages:
        return await _run(partial(self._scope.history, format, max_bytes))

    async def fork(
        self, at: AsyncTurn | wire.Turn | str | None = None, id: str | None = None
    ) -> str:
        return await _run(partial(self._scope.fork, None if at is None else _for_blocking(at), id))

    async def rewind(
        self, to: AsyncTurn | wire.Turn | str, at: wire.TurnEdge = "end", *, force: bool = False
    ) -> wire.Rewound:
        return await _run(partial(self._scope.rewind, _for_blocking(to), at, force=force))


def _for_blocking(turn: AsyncTurn | wire.Turn | str) -> wire.Turn | str:
    return turn if isinstance(turn, wire.Turn | str) else turn.id
