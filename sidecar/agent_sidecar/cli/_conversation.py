"""A conversation's entries, drawn for a terminal."""

from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.markdown import Markdown
from rich.padding import Padding
from rich.rule import Rule
from rich.text import Text

from ..showing import prose
from ..showing.entries import Diff, Entry
from ..support.wording import count
from ._text import one_line, printable, when

_STYLES = {
    "prompt": "bold cyan",
    "command": "bold cyan",
    "reply": "bold green",
    "reasoning": "dim italic",
    "context": "dim",
    "notice": "dim",
    "subagent": "bold magenta",
    "compaction": "bold blue",
    "interruption": "bold yellow",
    "permission": "yellow",
    "local": "bold yellow",
    "error": "bold red",
}
_SIGNS = {"+": "green", "-": "red", "@": "cyan"}
_FOLDED_DIFF = 20
_FOLDED_FAILURE = 3


def drawn(entries: Iterable[Entry], *, full: bool, focus: int | None) -> Iterator[RenderableType]:
    """Output is folded, unless `full` is set or it is of the event `focus`."""
    turn, is_spaced = 0, True
    for entry in entries:
        parts: list[RenderableType] = []
        is_new_turn = entry.turn != turn and entry.kind != "local"
        stands_apart = entry.is_message or entry.kind in ("local", "compaction")
        if (is_new_turn or stands_apart) and not is_spaced:
            parts.append(Text())
        if is_new_turn:
            turn = entry.turn
            title = f"Turn @{turn}" + (f"  {when(entry.at)}" if entry.at else "")
            parts.append(Rule(Text(title, "bold"), align="left", style="dim"))
        is_hit = entry.holds(focus)
        is_open = full or is_hit or not entry.is_folded
        parts.append(_line(entry, is_open, is_hit))
        parts += (Padding(one, (0, 0, 0, 2), expand=False) for one in _body(entry, is_open))
        if is_spaced := stands_apart:
            parts.append(Text())
        yield Group(*parts)


def _line(entry: Entry, is_open: bool, is_hit: bool) -> Text:
    style = _STYLES.get(entry.kind, "")
    line = Text("" if entry.is_message else "→ ")
    line.append(one_line(entry.label), style or "bold")
    line.append(entry.subject and f" {one_line(entry.subject)}", style if "dim" in style else "")
    line.append(entry.status and f" ({one_line(entry.status)})", "red")
    line.append(f" [{entry.size}]" if entry.size and not is_open else "", "dim")
    return line.append("  ◀ here", "bold yellow") if is_hit else line


def _body(entry: Entry, is_open: bool) -> Iterator[RenderableType]:
    if is_open:
        if entry.prose:
            markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
            markdown.parsed = prose.parse(entry.prose)  # rich's own parser drops what is like HTML
            for block in markdown.parsed:
                for token in block.children or ():
                    token.type = "hardbreak" if token.type == "softbreak" else token.type
            yield markdown
        if entry.details:
            yield Text(printable(entry.details), "dim")
        if entry.output:
            yield Text(printable(entry.output))
    elif entry.status and entry.output:
        for line in entry.output.split("\n")[-_FOLDED_FAILURE:]:
            yield Text(one_line(line), "dim", no_wrap=True, overflow="ellipsis")
    for diff in entry.diffs:
        yield _diff(diff, None if is_open else _FOLDED_DIFF)


def _diff(diff: Diff, most: int | None) -> Text:
    text = Text().append(one_line(diff.heading), "underline")
    for line in (shown := diff.lines[:most]):
        text.append(f"\n{printable(line)}", _SIGNS.get(line[:1], ""))
    if rest := len(diff.lines) - len(shown):
        text.append(f"\n[{count(rest, 'more line')}]", "dim")
    return text
