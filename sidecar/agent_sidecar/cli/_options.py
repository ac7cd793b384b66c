"""The option that every command takes."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def data_dir_option(
    help: str = "Where sessions live. Default: AGENT_SIDECAR_DATA_DIR, else the user data folder.",
) -> Callable[[F], F]:
    """`--data-dir`, which is None when absent: the server alone knows the default."""
    return click.option("--data-dir", type=click.Path(file_okay=False), metavar="DIR", help=help)
