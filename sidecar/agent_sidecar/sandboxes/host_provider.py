"""A host's own provider: each operation is a request that the host answers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import attrs

import agent_sidecar_protocol as wire
from agent_sidecar_protocol import ErrorKind, Provided, SidecarError
from agent_sidecar_protocol.converter import from_wire

from ..support.task import Task
from .provider import Made

T = TypeVar("T")

Ask = Callable[[wire.ProvideSandbox, float, Callable[[], None]], Any]
"""Gives the host's answer, or raises `TimeoutError`. It calls the last argument while it waits."""


class Unanswered(SidecarError):
    """The host may still do what was asked."""


class HostedProvider:
    def __init__(self, declared: wire.HostProvider, ask: Ask) -> None:
        self.capabilities = frozenset(declared.capabilities)
        self._declared = declared
        self._ask = ask

    def create(self, label: str, folder: Path | None, options: Any) -> Made:
        return _made(
            self.ask("create", label=label, folder=folder and str(folder), options=options)
        )

    def find(self, label: str) -> str | None:
        return self.ask("find", label=label).sandbox

    def fork(self, sandbox: str, label: str, options: Any) -> Made:
        return _made(self.ask("fork", sandbox=sandbox, label=label, options=options))

    def pause(self, sandbox: str, ttl_seconds: int | None) -> None:
        self.ask("pause", sandbox=sandbox, ttl_seconds=ttl_seconds)

    def resume(self, sandbox: str) -> Any:
        return self.ask("resume", sandbox=sandbox).provider_state

    def destroy(self, sandbox: str) -> None:
        self.ask("destroy", sandbox=sandbox)

    def snapshot(self, sandbox: str) -> str:
        return _given(self.ask("snapshot", sandbox=sandbox).snapshot)

    def restore(self, snapshot: str, label: str, options: Any) -> Made:
        return _made(self.ask("restore", snapshot=snapshot, label=label, options=options))

    def folder(self, sandbox: str) -> None:
        return None

    def files(self, sandbox: str) -> "_HostedFiles":
        return _HostedFiles(self, sandbox)

    def run(self, request: wire.RunCommand, task: Task) -> wire.CommandResult:
        answer = self.ask(
            "run",
            extra_ms=request.timeout_ms,
            on_wait=lambda: task.step("running", 0),
            sandbox=request.sandbox,
            run=request,
        )
        result, limit = _given(answer.result), request.max_output_bytes
        return attrs.evolve(
            result,
            stdout=result.stdout[:limit],
            stderr=result.stderr[:limit],
            truncated=result.truncated or max(len(result.stdout), len(result.stderr)) > limit,
        )

    def ask(
        self,
        operation: Any,
        *,
        extra_ms: int = 0,
        on_wait: Callable[[], None] = lambda: None,
        **fields: Any,
    ) -> Provided:
        name = self._declared.provider
        request = wire.ProvideSandbox(provider=name, operation=operation, **fields)
        try:
            answer = self._ask(request, (self._declared.timeout_ms + extra_ms) / 1000, on_wait)
        except TimeoutError:
            message = f"provider {name!r} did not answer {operation} in time"
            raise Unanswered(ErrorKind.PROVIDER_FAILED, message) from None
        try:
            return from_wire({} if answer is None else answer, Provided)
        except SidecarError as error:
            message = f"provider {name!r} gave a malformed answer: {error.message}"
            raise SidecarError(ErrorKind.PROVIDER_FAILED, message) from None


@attrs.frozen
class _HostedFiles:
    _provider: HostedProvider
    _sandbox: str

    def read_file(self, path: str) -> bytes:
        return _given(self._ask("readFile", path).content)

    def write_file(self, path: str, content: bytes) -> None:
        self._ask("writeFile", path, content=content)

    def append_file(self, path: str, content: bytes) -> None:
        self._ask("appendFile", path, content=content)

    def stat(self, path: str) -> wire.SandboxEntry:
        return _given(self._ask("stat", path).entry)

    def list_folder(self, path: str) -> list[wire.SandboxEntry]:
        return sorted(_given(self._ask("listFolder", path).entries), key=lambda entry: entry.name)

    def make_folder(self, path: str) -> None:
        self._ask("makeFolder", path)

    def remove(self, path: str, recursive: bool) -> None:
        self._ask("remove", path, recursive=recursive)

    def copy(self, path: str, target: str) -> None:
        self._ask("copy", path, target=target)

    def move(self, path: str, target: str) -> None:
        self._ask("move", path, target=target)

    def read_link(self, path: str) -> str:
        return _given(self._ask("readLink", path).target)

    def _ask(self, operation: str, path: str, **fields: Any) -> Provided:
        return self._provider.ask(operation, sandbox=self._sandbox, path=path, **fields)


def _made(answer: Provided) -> Made:
    return Made(_given(answer.sandbox), answer.provider_state)


def _given(value: T | None) -> T:
    if value is None or value == "":
        raise SidecarError(ErrorKind.PROVIDER_FAILED, "the provider's answer lacks its result")
    return value
