"""What the commands on sessions share: their options, and a sidecar in this process."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from agent_sidecar_protocol import Call

from ..support import layout
from ._options import data_dir_option
from ._output import Output

R = TypeVar("R")


class Calls:
    """The wire methods, with a progress bar on those that take long."""

    def __init__(self, send: Callable[..., Any], out: Output) -> None:
        self._send, self._out = send, out

    def call(self, params: Call[R]) -> R:
        with self._out.progress() as report:
            result: R = self._send(params, on_progress=report)
        return result


def data_root() -> Path:
    """The data directory of the command that is running."""
    return layout.resolve(click.get_current_context().params["data_dir"])


def command(
    name: str | None = None, *, check_params: bool = True
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of a function that takes `Calls`, an `Output` and then its own options.

    One whose options can only give valid params starts sooner with `check_params` off.
    """

    def declare(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(data_dir: str | None, as_json: bool, **options: Any) -> None:
            from ..engine.in_process import InProcess  # `--help` need not wait for it

            out = Output(as_json=as_json)
            with out.showing_logs(), InProcess(data_dir, check_params=check_params) as sidecar:
                function(Calls(sidecar.call, out), out, **options)

        json_option = click.option(
            "--json", "as_json", is_flag=True, help="Print JSON, as in a pipe."
        )
        return data_dir_option()(json_option(click.command(name)(run)))

    return declare
