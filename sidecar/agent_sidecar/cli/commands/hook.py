"""`agent-sidecar hook`, as the help shows it. The program itself takes a shorter way to it."""

import click

from .._options import data_dir_option


@click.command()
@click.argument("tool")
@data_dir_option()
def hook(tool: str, data_dir: str | None) -> None:
    """What an enabled agent runs at each turn.

    It reads the agent's payload on stdin, and always exits with 0.

    Example: agent-sidecar hook claude-code < payload.json
    """
    from ...hooks.running import run

    run(tool, data_dir)
