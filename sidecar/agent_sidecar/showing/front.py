"""What a page says of a session before its conversation."""

from typing import NamedTuple

from ..history.message_text import message_text
from ..store import events, summary, turns
from ..store.database import Database
from ..support.redaction import redact_text
from .entries import short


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
    return Front(_redacted_title(db, title), facts | {"Secrets": "redacted where recognised"})


def _redacted_title(db: Database, title: str) -> str:
    """A title that was cut from the first prompt may end in half a secret."""
    prompts = (
        one for one in events.every(db, events.MESSAGE) if events.field(one, "role") == "user"
    )
    prompt = next(map(message_text, prompts), "")
    stem = short(title.rstrip(".…"))
    cleaned = short(redact_text(prompt))
    if short(prompt).startswith(stem) and not cleaned.startswith(stem):
        return f"{cleaned[: len(stem)]}…"
    return redact_text(title)
