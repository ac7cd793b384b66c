"""`agent-sidecar schema`: the wire contract, for programs or for people."""

import click

from agent_sidecar_protocol._openrpc import openrpc_json
from agent_sidecar_protocol._reference import reference_markdown

from .._options import data_dir_option


@click.command()
@click.option("--markdown", is_flag=True, help="Print the method reference instead.")
@data_dir_option("Accepted, as by every command; the schema does not depend on it.")
def schema(markdown: bool, data_dir: str | None) -> None:
    """Print every method as an OpenRPC document.

    Example: agent-sidecar schema > openrpc.json
    """
    text = reference_markdown() if markdown else openrpc_json()
    click.echo(text.encode(), nl=False)  # as bytes, so that it is the same file on every system
