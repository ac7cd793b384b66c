"""The model: a conversation is a list of entries. Their text is as stored, and not yet escaped."""

from typing import Literal, NamedTuple

import attrs

from ..support.wording import count

Kind = Literal[
    "prompt",
    "reply",
    "reasoning",
    "tool",
    "subagent",
    "edit",
    "plan",
    "permission",
    "compaction",
    "interruption",
    "error",
    "command",
    "context",
    "local",
    "notice",
]

_LONGEST_LINE = 160


class Diff(NamedTuple):
    path: str
    lines: list[str]
    """The hunks of a unified diff. None are known of some edits."""
    note: str = ""
    """Such as `created`."""

    @property
    def heading(self) -> str:
        added, removed = (sum(line.startswith(sign) for line in self.lines) for sign in "+-")
        facts = ", ".join(filter(None, (self.note, f"+{added} -{removed}" if self.lines else "")))
        return f"{self.path} ({facts})" if facts else self.path


@attrs.define
class Entry:
    """One line, which is `label`, `subject` and `status`, and whatever belongs under it."""

    kind: Kind
    label: str
    """Who spoke, which tool ran, or what happened."""
    subject: str = ""
    """The command, path or other short text that tells most."""
    status: str = ""
    """Empty if all went well."""
    prose: str = ""
    """Markdown."""
    details: str = ""
    """Plain text: the arguments of a call that its line does not show."""
    output: str = ""
    """Plain text."""
    diffs: list[Diff] = attrs.Factory(list)
    turn: int = 0
    """Counted from 1. It is 0 before the first turn."""
    event: int = 0
    """The event's number. It is 0 for a local turn, and for an edit that no call explains."""
    result: int = 0
    """The number of the event that answered a call, or of the command that made a prompt."""
    at: int | None = None

    @property
    def is_message(self) -> bool:
        return self.kind in ("prompt", "reply")

    @property
    def is_folded(self) -> bool:
        """Whether its prose, details and output stay out of sight until they are asked for."""
        return self.kind in ("reasoning", "tool", "subagent", "compaction", "context", "notice")

    @property
    def line(self) -> str:
        line = f"{self.label}: {self.subject}" if self.subject else self.label
        return f"{line} ({self.status})" if self.status else line

    @property
    def size(self) -> str:
        """How much output there is, in words."""
        return count(self.output.count("\n") + 1, "line") if self.output else ""

    def holds(self, event: int | None) -> bool:
        return bool(event) and event in (self.event, self.result)


def short(text: str) -> str:
    """On one line, and cut to fit an entry's."""
    line = " ".join(text[: 20 * _LONGEST_LINE].split())
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…"


def clipped(text: str, limit: int | None) -> str:
    """The start and the end stay, since an output's verdict is often its last line."""
    if limit is None or len(text) <= limit:
        return text
    half = max(limit // 2, 1)
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out]\n{text[-half:]}"
