"""Entries as one HTML page, which has no script and asks for nothing.

A turn's anchor is `turn-3` and an event's `event-120`. The colours are variables in `page.css`.
"""

import base64
import hashlib
from collections.abc import Generator, Iterable, Iterator
from datetime import UTC, datetime
from html import escape
from importlib.resources import files

from ..support.printable import printable
from . import prose
from .entries import Diff, Entry, clipped
from .front import Front

_LONGEST_OUTPUT = 20_000
_LONGEST_DIFF = 200_000
_LONGEST_OPEN_DIFF = 40
_SIGNS = {"+": "added", "-": "removed", "@": "hunk"}


def render(front: Front, entries: Iterable[Entry]) -> Generator[str, None, None]:
    """The page, a piece at a time."""
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    facts = (f"<dt>{name}</dt><dd>{_text(fact)}</dd>" for name, fact in front.facts.items())
    yield f"""<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(front.title)}</title>
<style>{style}</style>
</head>
<body>
<header><h1>{_text(front.title)}</h1><dl>{"".join(facts)}</dl></header>
<main>"""
    yield from _turns(entries)
    yield "</main>\n</body>\n</html>"


def _turns(entries: Iterable[Entry]) -> Iterator[str]:
    turn, seen = 0, {0}
    yield "<section>"
    for entry in entries:
        if entry.turn != turn and entry.kind != "local":
            turn = entry.turn
            anchor = "" if turn in seen else f' id="turn-{turn}"'  # a late event returns to one
            seen.add(turn)
            yield f'</section>\n<section class="turn"{anchor} data-turn="{turn}">'
            yield f'<h2><a href="#turn-{turn}">Turn {turn}</a>{_time(entry.at)}</h2>'
        anchor = f' id="event-{entry.event}"' if entry.event else ""
        classes = f"entry {entry.kind}" + (" troubled" if entry.status else "")
        yield f'<article class="{classes}"{anchor}>{"".join(_entry(entry))}</article>'
    yield "</section>"


def _entry(entry: Entry) -> Iterator[str]:
    parts = {"label": entry.label, "subject": entry.subject, "status": entry.status}
    line = " ".join(f'<span class="{k}">{_text(v)}</span>' for k, v in parts.items() if v)
    body = _prose(entry.prose) + _pre("arguments", entry.details) + _pre("output", entry.output)
    anchor = f' id="event-{entry.result}"' if entry.result else ""
    if entry.is_message:
        yield f"<h3{anchor}>{line}</h3>{body}"
    elif entry.is_folded and body:
        size = entry.size and f' <span class="size">{entry.size}</span>'
        yield f'<details><summary class="line">{line}{size}</summary>'
        yield f'<div class="body"{anchor}>{body}</div></details>'
    else:
        yield f'<div class="line"{anchor}>{line}</div>{body}'
    yield from map(_diff, entry.diffs)


def _diff(diff: Diff) -> str:
    if not diff.lines:
        return f'<div class="diff"><div class="file">{_text(diff.heading)}</div></div>'
    lines = clipped("\n".join(diff.lines), _LONGEST_DIFF).split("\n")
    rows = (f'<span class="{_SIGNS.get(one[:1], "same")}">{_text(one)}\n</span>' for one in lines)
    return (
        f'<details class="diff"{" open" if len(lines) <= _LONGEST_OPEN_DIFF else ""}>'
        f'<summary class="file">{_text(diff.heading)}</summary><pre>{"".join(rows)}</pre></details>'
    )


def _prose(text: str) -> str:
    if not text:
        return ""
    tokens = prose.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{prose.below_headings(token.tag)}"
        if alignment := token.attrs.pop("style", None):  # the policy allows no inline style
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        for child in token.children or ():
            if child.attrs.get("href") == "":  # it would load the page again
                del child.attrs["href"]
    parser = prose.parser()
    return f'<div class="prose">{parser.renderer.render(tokens, parser.options, {})}</div>'


def _pre(name: str, text: str) -> str:
    return text and f'<pre class="{name}">{_text(clipped(text, _LONGEST_OUTPUT))}</pre>'


def _time(at: int | None) -> str:
    try:
        return (
            f" <time>{datetime.fromtimestamp(at / 1000, UTC):%Y-%m-%d %H:%M} UTC</time>"
            if at
            else ""
        )
    except (OverflowError, OSError, ValueError):  # an imported file may hold any number
        return ""


def _text(text: str) -> str:
    return escape(printable(text))
