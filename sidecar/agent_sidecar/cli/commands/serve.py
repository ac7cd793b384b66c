"""`agent-sidecar serve`: the process that a host spawns."""

import gc
import sys

import click

from .._options import data_dir_option


@click.command()
@data_dir_option()
@click.option("--stdio", is_flag=True, expose_value=False, help="Accepted; stdio is always used.")
@click.option(
    "--clientProcessId",
    "client_process_id",
    type=int,
    metavar="PID",
    help="Finish the accepted writes and exit when this process ends.",
)
def serve(data_dir: str | None, client_process_id: int | None) -> None:
    """Answer a host's JSON-RPC calls on stdin and stdout.

    Example: agent-sidecar serve --data-dir ./sessions
    """
    # Loading makes thousands of classes. Older collections would only walk them again and again.
    gc.set_threshold(5000, 1000, 1000)
    from ...server import process  # `--help` need not wait for it

    sys.exit(process.serve(data_dir, client_process_id))
