"""All that a command prints: JSON for a program, or text that cannot steer a terminal."""

import io
import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import click

from agent_sidecar_protocol.table import wire_fields

from ._text import one_line

if TYPE_CHECKING:
    from ._screen import Screen


class Output:
    def __init__(self, *, as_json: bool) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack some characters
            sys.stdout.reconfigure(errors="backslashreplace")
        self.is_terminal = sys.stdout.isatty()
        self.json_asked = as_json
        self.as_json = as_json or not self.is_terminal

    @cached_property
    def screen(self) -> "Screen":
        from ._screen import Screen  # slow to load, and of no use in a pipe

        return Screen()

    def result(self, value: Any, draw: Callable[[], None]) -> None:
        """Print `value` as JSON, or have `draw` show it to a person."""
        if self.as_json:
            self.json(value)
        else:
            draw()

    def json(self, value: Any) -> None:
        """In ASCII, so that every control character and lone surrogate is escaped."""
        indent = 2 if self.is_terminal else None
        click.echo(json.dumps(value, default=_plain, indent=indent))

    def say(self, text: str = "", style: str = "", *, cut: bool = False) -> None:
        self.screen.say(text, style, cut=cut)

    def warn(self, text: str) -> None:
        self.screen.warn(text)

    def hint(self, text: str) -> None:
        """What a person may want to do next. It stays out of the JSON."""
        if self.as_json:
            click.echo(one_line(text), err=True)
        else:
            self.say(one_line(text), "dim")

    @contextmanager
    def progress(self) -> Iterator[Callable[[str, float], None]]:
        """A bar that appears with the first report, on a terminal, and leaves no trace."""
        if not sys.stderr.isatty():
            yield lambda *_: None
            return
        try:
            yield self.screen.show_progress
        finally:
            self.screen.hide_progress()

    @contextmanager
    def showing_logs(self) -> Iterator[None]:
        """Show what the sidecar logs as warnings, without tracebacks."""
        handler = _Warnings(self.warn)
        logging.root.addHandler(handler)
        try:
            yield
        finally:
            logging.root.removeHandler(handler)


def _plain(value: Any) -> Any:
    """For `json`, which comes back with whatever it cannot write in the result."""
    if attrs.has(type(value)):
        return wire_fields(value)
    from agent_sidecar_protocol.converter import converter  # slow to load, and seldom needed

    return converter.unstructure(value)


class _Warnings(logging.Handler):
    def __init__(self, warn: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._warn = warn

    def emit(self, record: logging.LogRecord) -> None:
        self._warn(record.getMessage())
