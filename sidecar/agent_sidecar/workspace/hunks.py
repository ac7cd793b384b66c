"""Patches: reading one, and applying it in either direction where it fits exactly.

A patch is the hunks of a unified diff. Some agents alter the indentation in theirs. Lines before
the first hunk then say how, and give the exact texts that were replaced.
"""

import difflib
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import attrs

Indentation = Literal["exact", "tabs as spaces", "removed"]

_HEADING = re.compile(r"@@(?: -(\d{1,9})\S* \+(\d{1,9})|(.*))")
_INDENTATION, _REPLACED = "# indentation: ", "# replaced: "
_NO_NEWLINE = "\\ No newline at end of file"
_BYTE_ORDER_MARK = "\ufeff"
_OPPOSITE = {"+": "-", "-": "+", " ": " "}


class _Line(NamedTuple):
    sign: str
    text: str
    is_unended: bool = False


class _Hunk(NamedTuple):
    old_start: int | None
    new_start: int | None
    lines: list[_Line]
    under: str = ""
    """In place of line numbers: the line, such as a function's first, whose block it lies in."""

    def side(self, sign: str) -> list[str]:
        """The lines before the change for `-`, and after it for `+`."""
        return [line.text for line in self.lines if line.sign in (sign, " ")]

    def is_unended(self, sign: str) -> bool:
        return any(line.is_unended for line in self.lines if line.sign == sign)


@attrs.frozen
class Patch:
    hunks: list[_Hunk]
    indentation: str = "exact"
    replaced: Sequence[Sequence[str]] = ()

    @classmethod
    def parse(cls, text: str) -> "Patch":
        hunks: list[_Hunk] = []
        indentation, replaced = "exact", []
        for line in text.removesuffix("\n").split("\n"):
            if heading := _HEADING.match(line):
                old, new = (int(start) if start else None for start in heading.group(1, 2))
                hunks.append(_Hunk(old, new, [], (heading[3] or "").strip()))
            elif hunks and (sign := line[:1] or " ") in _OPPOSITE:
                hunks[-1].lines.append(_Line(sign, line[1:]))
            elif hunks and hunks[-1].lines and line.startswith("\\"):
                hunks[-1].lines[-1] = hunks[-1].lines[-1]._replace(is_unended=True)
            elif line.startswith(_INDENTATION):
                indentation = line.removeprefix(_INDENTATION)
            elif line.startswith(_REPLACED):
                with suppress(TypeError, ValueError):
                    old_text, new_text = json.loads(line.removeprefix(_REPLACED))
                    replaced.append((str(old_text), str(new_text)))
        return cls(
            [
                hunk
                for hunk in hunks
                if hunk.side("-") != hunk.side("+") or hunk.is_unended("-") != hunk.is_unended("+")
            ],
            indentation,
            replaced,
        )

    def count(self, sign: str) -> int:
        return sum(line.sign == sign for hunk in self.hunks for line in hunk.lines)

    def unified(self) -> str:
        """The hunks alone. One whose place is not known is given line 1."""
        shown = []
        for hunk in self.hunks:
            old, new = (len(hunk.side(sign)) for sign in "-+")
            starts = hunk.old_start or int(old > 0), hunk.new_start or int(new > 0)
            shown.append(f"@@ -{starts[0]},{old} +{starts[1]},{new} @@")
            for line in hunk.lines:
                shown.append(line.sign + line.text)
                if line.is_unended:
                    shown.append(_NO_NEWLINE)
        return "".join(f"{line}\n" for line in shown)

    def reversed(self) -> "Patch":
        hunks = [
            _Hunk(new, old, [line._replace(sign=_OPPOSITE[line.sign]) for line in lines], under)
            for old, new, lines, under in self.hunks
        ]
        return Patch(hunks, self.indentation, [(new, old) for old, new in self.replaced])

    def apply(self, data: bytes) -> bytes | None:
        """The patched file, or None unless each hunk has one place and each byte is certain."""
        text = data.decode("utf-8", "surrogateescape")
        own = "".join(line.text for hunk in self.hunks for line in hunk.lines)
        # Agents record a file without its byte-order mark, and with LF for CRLF.
        has_mark = text.startswith(_BYTE_ORDER_MARK) and _BYTE_ORDER_MARK not in own
        mark = _BYTE_ORDER_MARK if has_mark else ""
        ending = "\r\n" if has_crlf(data) and "\r" not in own else "\n"
        lines = text.removeprefix(mark).split(ending)
        shown = list(map(self._shown, lines))
        patched: list[str] = []
        done = 0
        for hunk in self.hunks:
            start = self._place(shown, hunk)
            if start is None or start < done:
                return None
            end = start + len(hunk.side("-"))
            if (changed := self._changed(lines[start:end], hunk)) is None:
                return None
            patched += lines[done:start] + changed
            done = end
            if hunk.is_unended("-") != hunk.is_unended("+"):
                if lines[done:] != ([] if hunk.is_unended("-") else [""]):
                    return None
                if hunk.is_unended("-"):
                    patched.append("")
                done = len(lines)
        with suppress(UnicodeEncodeError):
            whole = mark + ending.join(patched + lines[done:])
            return whole.encode("utf-8", "surrogateescape") if self.hunks else None
        return None

    def _shown(self, line: str) -> str:
        """A line in the form in which the patch's lines and the file's can be compared."""
        if self.indentation == "tabs as spaces" and line.startswith("\t"):
            return "  " * (len(line) - len(line.lstrip("\t"))) + line.lstrip("\t")
        return line.lstrip() if self.indentation == "removed" else line

    def _place(self, shown: list[str], hunk: _Hunk) -> int | None:
        """The only line where the hunk fits. Its own line number is no proof, as lines move."""
        old, new = (list(map(self._shown, hunk.side(sign))) for sign in "-+")
        if not old:
            return 0 if shown == [""] else None
        places = [
            n for n, line in enumerate(shown) if line == old[0] and shown[n : n + len(old)] == old
        ]
        if hunk.under:
            places = [place for place in places if _lies_under(hunk.under, shown, place)]
        if len(places) != 1:
            return None
        is_bare = hunk.old_start is None and all(line.sign != " " for line in hunk.lines)
        if is_bare and not hunk.under and "\n".join(shown).count("\n".join(old)) != 1:
            return None  # the replaced text may have been part of another line
        start, extra = places[0], len(new) - len(old)
        around = (shown[n : n + len(new)] for n in (start, max(start - extra, 0)))
        is_applied = extra > 0 and new in around
        return None if is_applied else start

    def _changed(self, found: list[str], hunk: _Hunk) -> list[str] | None:
        """What takes the place of the file's lines that the hunk has matched."""
        indent = ""
        added = [line.text for line in hunk.lines if line.sign == "+"]
        if self.indentation == "removed":
            pairs = zip(found, hunk.side("-"), strict=True)
            indents = {real.removesuffix(text) for real, text in pairs if text.strip()}
            if len(indents) != 1 or (indent := indents.pop()).strip():
                return None
        elif self.indentation == "tabs as spaces" and any(one.startswith("  ") for one in added):
            texts = [*found, *(text for pair in self.replaced for text in pair)]
            if not self.replaced or any("\t" in text for text in texts):
                return self._with_exact_texts(found, hunk)
        changed, rest = [], iter(found)
        for sign, text, _ in hunk.lines:
            if sign == "+":
                changed.append(indent + text if text.strip() else text)
            elif sign == " ":
                changed.append(next(rest))
            else:
                next(rest)
        return changed

    def _with_exact_texts(self, found: list[str], hunk: _Hunk) -> list[str] | None:
        """The one result of making a replacement that looks as the hunk says."""
        wanted = list(map(self._shown, hunk.side("+")))
        tries = (one for old, new in self.replaced for one in _ways("\n".join(found), old, new))
        fitting = {one for one in tries if list(map(self._shown, one.split("\n"))) == wanted}
        return fitting.pop().split("\n") if len(fitting) == 1 else None


def _lies_under(heading: str, lines: list[str], place: int) -> bool:
    """Whether that line comes before `place`, with only more deeply indented ones between."""
    least = math.inf
    for line in filter(str.strip, reversed(lines[:place])):
        depth = len(line) - len(line.lstrip())
        if line.strip() == heading:
            return depth < least
        least = min(least, depth)
    return False


def _ways(text: str, old: str, new: str) -> Iterator[str]:
    """Each way to put `new` for `old`. An agent that deletes a text takes its line break too."""
    pairs = [(old, new)]
    if not (old and new):
        pairs.append((old and f"{old}\n", new and f"{new}\n"))
    for gone, come in pairs:
        if gone:
            yield text.replace(gone, come)
        for found in re.finditer(re.escape(gone) or r"(?m)^|$", text):
            yield text[: found.start()] + come + text[found.end() :]


def annotated(
    hunks: str, indentation: Indentation, replaced: Sequence[tuple[str, str]] = ()
) -> str:
    """A patch whose lines are not indented as the file's are."""
    notes = [_INDENTATION + indentation, *(_REPLACED + json.dumps(pair) for pair in replaced)]
    return "".join(f"{note}\n" for note in notes) + hunks


def of_replacements(pairs: Sequence[tuple[str, str]]) -> str:
    """A patch with no context and no line numbers."""
    lines: list[str] = []
    for old, new in pairs:
        if old.endswith("\n") and new.endswith("\n"):
            old, new = old[:-1], new[:-1]
        lines.append("@@")
        for sign, text in ("-", old), ("+", new):
            lines += (sign + line for line in text.split("\n") if text)
    return "".join(f"{line}\n" for line in lines)


def between(before: str, after: str) -> str:
    """The patch that leads from one text to another."""
    old, new = (re.findall(r".*\n|.+", text) for text in (before, after))
    lines = list(difflib.unified_diff(old, new))[2:]
    return "".join(line if line.endswith("\n") else f"{line}\n{_NO_NEWLINE}\n" for line in lines)


def has_crlf(data: bytes) -> bool:
    """Whether every line ending is CRLF, and there is one."""
    return 0 < data.count(b"\r\n") == data.count(b"\n")
