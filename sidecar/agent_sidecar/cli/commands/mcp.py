"""`agent-sidecar mcp`: the history, for an agent to search."""

import gc
from pathlib import Path

import click

from .._options import data_dir_option


@click.command()
@click.option("--all-projects", is_flag=True, help="Show every session, not only this project's.")
@data_dir_option()
def mcp(all_projects: bool, data_dir: str | None) -> None:
    """Serve the history to an agent over MCP, read-only.

    An agent starts this itself, once `agent-sidecar enable --mcp` has registered it.

    Example: agent-sidecar mcp --all-projects
    """
    gc.disable()  # loading makes many objects and little garbage, and Codex waits only a second
    from ...mcp_server import tools  # slow to load, and `--help` need not wait for it
    from ...mcp_server.scope import Scope

    gc.freeze()
    gc.enable()
    tools.serve(data_dir, Scope(None) if all_projects else Scope.around(Path.cwd()))
