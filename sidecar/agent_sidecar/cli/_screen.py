"""Drawing on a terminal: text that cannot steer it, tables, a pager and a progress bar."""

from collections.abc import Iterable, Sequence
from itertools import chain

import click
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from ._text import one_line, printable

_COLUMN_GAP = 2
_NARROWEST_COLUMN = 10


class Screen:
    def __init__(self) -> None:
        self._out = Console(markup=False, emoji=False, highlight=False)
        self._err = Console(markup=False, emoji=False, highlight=False, stderr=True)
        self._bar: Progress | None = None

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

    def page(self, parts: Iterable[RenderableType]) -> None:
        """Through the pager if they overflow the window. Each is drawn as the pager asks for it."""
        texts, first, lines = map(self._drawn, parts), [], 0
        for text in texts:
            first.append(text)
            lines += text.count("\n")
            if lines >= self._out.height:
                click.echo_via_pager(chain(first, texts))
                return
        click.echo("".join(first), nl=False)

    def _drawn(self, part: RenderableType) -> str:
        with self._out.capture() as captured:
            self._out.print(part)
        return captured.get()

    def show_progress(self, message: str, fraction: float) -> None:
        if self._bar is None:
            text = TextColumn("{task.description}", markup=False)
            columns = BarColumn(), TaskProgressColumn(), text
            self._bar = Progress(*columns, console=self._err, transient=True, redirect_stdout=False)
            self._bar.add_task("")
        self._bar.update(
            self._bar.task_ids[0], description=one_line(message), completed=fraction * 100
        )
        self._bar.start()

    def hide_progress(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None
