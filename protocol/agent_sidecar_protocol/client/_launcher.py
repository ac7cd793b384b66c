"""Starts the process and shakes hands with it, more slowly each time it soon dies again."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import TypedDict

from ..converter import converter
from ..methods.sandbox_hosting import HostProvider
from ._connection import Connection, SidecarDied
from ._handlers import Handlers
from ._large import ContentFiles
from ._renewal import RenewableState

_START_SECONDS = 60
_FIRST_DELAY_SECONDS = 0.1
_LONGEST_DELAY_SECONDS = 5.0
_HEALTHY_SECONDS = 30


class Options(TypedDict, total=False):
    """The keyword arguments of `Sidecar` and `AsyncSidecar`."""

    data_dir: str | os.PathLike[str] | None
    name: str | None
    command: Sequence[str | os.PathLike[str]] | None
    well_formed_text: bool
    will_delete_timeout_ms: int | None
    sandbox_providers: Sequence[HostProvider]


class Launcher:
    def __init__(self, options: Options) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unknown options: {', '.join(sorted(unknown))}")
        command, data_dir, name = (
            options.get("command"),
            options.get("data_dir"),
            options.get("name"),
        )
        if isinstance(command, str):
            raise TypeError("command is a list: the program, then its arguments")
        # -P: an `agent_sidecar` folder in the user's project must not be run in our place.
        default = [sys.executable, "-P", "-m", "agent_sidecar", "serve"]
        self.command = [os.fspath(part) for part in command or default]
        settings = {
            # Absolute, so that a restart finds the same sessions after a change of directory.
            "dataDir": None if data_dir is None else os.path.abspath(data_dir),
            "wellFormedText": options.get("well_formed_text"),
            "willDeleteTimeoutMs": options.get("will_delete_timeout_ms"),
            "sandboxProviders": converter.unstructure(options.get("sandbox_providers")),
        }
        self._initialize = {
            # Another command may lead to another machine, where our pid means nothing.
            "processId": None if command else os.getpid(),
            "clientInfo": None if name is None else {"name": name},
            "initializationOptions": {k: v for k, v in settings.items() if v is not None},
        }
        self._last_start = -inf
        self._delay = 0.0

    def launch(self, handlers: Handlers, renewable: RenewableState) -> Connection:
        self._back_off()
        try:
            connection = Connection(self.command, handlers.receive)
            try:
                self._shake_hands(connection, handlers)
                renewable.renew(connection)
            except BaseException:
                connection.process.kill()
                connection.finish()
                raise
            return connection
        finally:
            self._last_start = time.monotonic()

    def _back_off(self) -> None:
        since = time.monotonic() - self._last_start
        if since > _HEALTHY_SECONDS:
            self._delay = 0
        time.sleep(max(0, self._delay - since))
        self._delay = min(2 * self._delay or _FIRST_DELAY_SECONDS, _LONGEST_DELAY_SECONDS)

    def _shake_hands(self, connection: Connection, handlers: Handlers) -> None:
        capabilities = {"experimental": {"agentSessions": handlers.capabilities()}}
        params = {**self._initialize, "capabilities": capabilities}
        try:
            with connection.killed_after(_START_SECONDS):
                offered = connection.ask("initialize", params).result()
        except SidecarDied as error:
            reason = f"{error} before it answered `initialize`"
            raise SidecarDied(f"cannot start {self.command[0]!r}: {reason}") from None
        with suppress(KeyError, TypeError):  # an older sidecar would ignore the paths
            folder = offered["capabilities"]["experimental"]["agentSessions"]["contentFolder"]
            connection.content_files = ContentFiles(folder)
        connection.notify("initialized", {})
