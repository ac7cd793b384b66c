"""All that a command prints: JSON for a program, or text that cannot steer a terminal."""

import io
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from agent_sidecar_protocol.converter import converter

from ._text import one_line, printable

_COLUMN_GAP = 2
_NARROWEST_COLUMN = 10


class Output:
    def __init__(self, *, as_json: bool) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack some characters
            sys.stdout.reconfigure(errors="backslashreplace")
        self.is_terminal = sys.stdout.isatty()
        self.json_asked = as_json
        self.as_json = as_json or not self.is_terminal
        self._out = Console(markup=False, emoji=False, highlight=False)
        self._err = Console(markup=False, emoji=False, highlight=False, stderr=True)

    def result(self, value: Any, draw: Callable[[], None]) -> None:
        """Print `value` as JSON, or have `draw` show it to a person."""
        if self.as_json:
            self.json(value)
        else:
            draw()

    def json(self, value: Any) -> None:
        """In ASCII, so that every control character and lone surrogate is escaped."""
        indent = 2 if self.is_terminal else None
        click.echo(json.dumps(value, default=converter.unstructure, indent=indent))

    def say(self, text: str = "", style: str = "", *, cut: bool = False) -> None:
        line = Text(printable(text), style)
        if cut:
            line.truncate(self._out.width, overflow="ellipsis")
        self._out.print(line, soft_wrap=True)

    def warn(self, text: str) -> None:
        self._err.print(Text(f"Warning: {one_line(text)}", "yellow"), soft_wrap=True)

    def table(
        self,
        headings: Sequence[str],
        rows: Iterable[Sequence[str | None]],
        *,
        cut: Sequence[str] = (),
    ) -> None:
        """A line for each row, without empty columns. The columns in `cut` give way to fit."""
        columns = zip(*([one_line(cell) for cell in row] for row in rows), strict=True)
        kept = {name: cells for name, cells in zip(headings, columns, strict=False) if any(cells)}
        widths = {name: max(map(cell_len, (name, *cells))) for name, cells in kept.items()}
        room = self._out.width - _COLUMN_GAP * (len(kept) - 1)
        yielding = [name for name in cut if name in kept]
        for name in yielding:
            widths[name] = min(widths[name], room)
        while yielding and sum(widths.values()) > room:
            widest = max(yielding, key=widths.__getitem__)
            if widths[widest] <= _NARROWEST_COLUMN:
                break
            widths[widest] -= 1
        table = Table(box=None, pad_edge=False)
        for name in kept:
            style = "" if table.columns else "cyan"
            if name in yielding:
                table.add_column(name, style=style, width=widths[name], no_wrap=True)
            else:
                table.add_column(name, style=style, overflow="fold")
        for row in zip(*kept.values(), strict=True):
            table.add_row(*map(Text, row))
        if kept:
            self._out.print(table)

    def prose(self, text: str, terms: Sequence[str] = ()) -> None:
        """Indented and wrapped between words, with `terms` highlighted."""
        paragraph = Text(printable(text))
        paragraph.highlight_words(terms, "bold yellow", case_sensitive=False)
        self._out.print(Padding.indent(paragraph, _COLUMN_GAP))

    @contextmanager
    def progress(self) -> Iterator[Callable[[str, float], None]]:
        """A bar that appears with the first report, on a terminal, and leaves no trace."""
        columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
        bar = Progress(*columns, console=self._err, transient=True, redirect_stdout=False)
        task = bar.add_task("")

        def report(message: str, fraction: float) -> None:
            if sys.stderr.isatty():
                bar.update(task, description=one_line(message), completed=fraction * 100)
                bar.start()

        try:
            yield report
        finally:
            if bar.live.is_started:
                bar.stop()

    @contextmanager
    def showing_logs(self) -> Iterator[None]:
        """Show what the sidecar logs as warnings, without tracebacks."""
        handler = _Warnings(self.warn)
        logging.root.addHandler(handler)
        try:
            yield
        finally:
            logging.root.removeHandler(handler)


class _Warnings(logging.Handler):
    def __init__(self, warn: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._warn = warn

    def emit(self, record: logging.LogRecord) -> None:
        self._warn(record.getMessage())
