"""Turning any failure into a message that is safe to print."""

import click

from agent_sidecar_protocol import SidecarError

from ._text import printable


def as_click_error(error: Exception) -> click.ClickException:
    if isinstance(error, click.UsageError):
        return click.UsageError(printable(error.format_message()), error.ctx)
    if isinstance(error, click.ClickException | SidecarError | OSError):
        return click.ClickException(printable(str(error)))
    return click.ClickException(printable(f"a fault in agent-sidecar: {error!r}"))
