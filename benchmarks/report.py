"""Figures as a table for the terminal or the docs, and as a chart."""

from collections.abc import Sequence
from html import escape

from rich.table import Table

from .measure import Figure

Row = tuple[str, Figure]
"""A suite's name and one of its figures."""

_WIDTH, _ROW, _TOP = 900, 20, 56
_BARS, _UNIT, _LONGEST = 570, 70, 3


def table(rows: Sequence[Row]) -> Table:
    result = Table("work", "measured", "ratio", "target", "")
    for _, one in rows:
        verdict = "[red]missed" if not one.is_met else "met" if one.has_target else ""
        result.add_row(one.work, one.measured, f"{one.ratio:.2f}", one.target, verdict)
    return result


def markdown(rows: Sequence[Row]) -> str:
    lines = ["| Name | Work | Measured | Ratio | Target |", "|---|---|---|---|---|"]
    lines += (
        f"| `{name}` | {one.work} | {one.measured} | {one.ratio:.2f} | {one.target} |"
        for name, one in rows
    )
    return "\n".join(lines)


def chart(rows: Sequence[Row]) -> str:
    """Bars are scaled so that every target falls on one line, and longer is always better."""
    rows = [row for row in rows if row[1].has_target and not row[1].checks_growth]
    height, line = _TOP + _ROW * len(rows) + 10, _BARS + _UNIT
    caption = f"A bar that reaches the line meets its target. Bars stop at {_LONGEST} times better."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="12">',
        f'<rect width="{_WIDTH}" height="{height}" fill="white"/>',
        _text(10, 22, caption),
        _text(line, _TOP - 10, "target", "middle"),
    ]
    for number, (_, figure) in enumerate(rows):
        y = _TOP + _ROW * number
        length = min(figure.margin, _LONGEST) * _UNIT
        colour = "#4477aa" if figure.is_met else "#ee7733"
        parts += [
            _text(_BARS - 8, y + 11, figure.work, "end"),
            f'<rect x="{_BARS}" y="{y}" width="{length:.0f}" height="14" fill="{colour}"/>',
            _text(_BARS + _LONGEST * _UNIT + 8, y + 11, f"{figure.ratio:.2f} ({figure.target})"),
        ]
    parts.append(f'<path d="M{line} {_TOP - 5}V{height - 10}" stroke="black"/>')
    return "\n".join([*parts, "</svg>\n"])


def _text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'
