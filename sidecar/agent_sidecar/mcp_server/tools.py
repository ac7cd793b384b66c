"""The tools as a model sees them. Each docstring is a tool's description."""

import inspect
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from agent_sidecar_protocol import SidecarError

from .. import __version__
from .scope import Refused, Scope

if TYPE_CHECKING:
    from .history import History

_INSTRUCTIONS = (
    "The recorded history of earlier coding-agent sessions. Search it when the user refers to past"
    " work, or to learn how an error was solved or why a file was changed."
)
_LONGEST_ERROR = 2000

_Page = Annotated[int, Field(ge=1, le=100_000)]


def serve(data_dir: str | None, scope: Scope) -> None:
    """Answers on stdin and stdout until stdin ends."""
    one_at_a_time = threading.Lock()

    @contextmanager
    def history() -> Iterator["History"]:
        # An agent waits for the list of tools at each start, and may never call one.
        from ..engine.in_process import InProcess
        from . import replies
        from .history import History

        try:
            with one_at_a_time, InProcess(data_dir) as sidecar:
                yield History(sidecar, scope)
        except (Refused, SidecarError, OSError) as error:
            raise ToolError(replies.clean(str(error))[:_LONGEST_ERROR]) from error

    def history_search(query: Annotated[str, Field(max_length=1000)], page: _Page = 1) -> str:
        """Search past sessions: prompts, replies, commands, tool output and edited paths.

        Every word must match, so give a few telling ones. Words in double quotes stand together.
        """
        with history() as past:
            return past.search(query, page)

    def history_read(
        session: Annotated[str, Field(description="A session's id, or its start.")],
        turns: Annotated[
            str | None,
            Field(
                description="A hit's place (@3:120), a turn (@3) or a range (@3-5). Default: all."
            ),
        ] = None,
        full: Annotated[bool, Field(description="Do not shorten tool output and diffs.")] = False,
        page: _Page | None = None,
    ) -> str:
        """Read a past session, some of its turns, or the turn around a search hit."""
        with history() as past:
            return past.read(session, turns, full, page)

    def history_sessions(page: _Page = 1) -> str:
        """List past sessions, the newest first."""
        with history() as past:
            return past.sessions(page)

    def history_file_changes(
        path: Annotated[str, Field(description="The file's path, or its end, such as src/app.py.")],
        page: _Page = 1,
    ) -> str:
        """Show the edits that past sessions made to a file, with the prompt that led to each."""
        with history() as past:
            return past.file_changes(path, page)

    server = MCPServer(
        "agent-sidecar", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    read_only = ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False)
    for tool in (history_search, history_read, history_sessions, history_file_changes):
        server.add_tool(
            tool, description=inspect.getdoc(tool), annotations=read_only, structured_output=False
        )
    server.run()
