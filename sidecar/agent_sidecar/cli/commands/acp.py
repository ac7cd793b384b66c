"""`agent-sidecar acp`: the process that an editor spawns in place of its agent."""

import click

from .._options import data_dir_option


@click.command(context_settings={"allow_interspersed_args": False})
@data_dir_option()
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def acp(data_dir: str | None, command: tuple[str, ...]) -> None:
    """Stand between an editor and an Agent Client Protocol agent.

    Every message passes unchanged. The sessions are recorded, and their turns can be rewound.

    Example: agent-sidecar acp -- gemini --acp
    """
    from ...acp import relay  # `--help` need not wait for it

    relay.run(command, data_dir)
