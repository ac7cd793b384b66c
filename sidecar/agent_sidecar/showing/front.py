"""What a page says of a session before its conversation."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_sidecar_protocol import Event

from ..history.message_text import message_text
from ..store import events, summary, turns
from ..store.database import Database
from ..support.redaction import redact_text
from .entries import short
from .values import redacted


class Front(NamedTuple):
    title: str
    facts: dict[str, str]


def of_session(db: Database, wanted: range | None, *, redact: bool) -> Front:
    about, total = summary.read(db), len(turns.ids(db))
    title = about.title or about.id
    given = {"Session": about.id, "Folder": about.cwd, "Model": about.model}
    facts = {name: fact for name, fact in given.items() if fact}
    if wanted:
        span = f"{wanted[0]} to {wanted[-1]}" if len(wanted) > 1 else wanted[0]
        facts["Turns"] = f"{span} of {total}"
    if not redact:
        return Front(title, facts)
    facts = {name: redact_text(fact) for name, fact in facts.items()}
    title = redacted_title(title, events.every(db, events.MESSAGE))
    return Front(title, facts | {"Secrets": "redacted where recognised"})


def redacted_title(title: str, messages: Iterable[Event]) -> str:
    """A title that was cut from the first prompt may end in half a secret."""
    prompts = (message_text(one) for one in messages if events.field(one, "role") == "user")
    prompt = next(filter(str.strip, prompts), "")
    stem = short(title.rstrip(".…"))
    cleaned = short(redacted(prompt))
    if short(prompt).startswith(stem) and not cleaned.startswith(stem):
        return f"{cleaned[: len(stem)]}…"
    return str(redacted(title))
