"""`agent-sidecar show`: one session's facts, turns and family, or its conversation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import click

import agent_sidecar_protocol as wire

from ...history.local_entries import LocalEntry, among, placed
from ...history.message_text import message_text
from .. import _family
from .._command import Calls, command
from .._lookup import find_optional_turn, open_session
from .._output import Output
from .._text import one_line, short_ids, when
from .listing import draw_sessions

_LONGEST_PROMPT = 500
_CONVERSATION = ("message", "tool_call")

_Row = tuple[str, str, str, str | None]


@command()
@click.argument("session", required=False)
@click.option("-m", "--messages", is_flag=True, help="Print the conversation instead.")
@click.option("--turn", metavar="TURN", help="Print the conversation of this turn alone.")
def show(
    sidecar: Calls, out: Output, session: str | None, messages: bool, turn: str | None
) -> None:
    """Show a session's turns, forks and subagents.

    Example: agent-sidecar show 3f2a
    """
    session = open_session(sidecar, session)
    turn = find_optional_turn(sidecar, session, turn)
    real = sidecar.call(wire.ListTurns(session=session))
    local = placed(real, sidecar.call(wire.ListLocalTurns(session=session))) if turn is None else []
    extra = {"localTurns": [entry.record for entry in local]} if local else {}
    if messages or turn is not None:
        events = [one for one in _conversation(sidecar, session) if turn in (None, one.turn_id)]
        items = list(among(events, real, local))
        out.result({"events": events} | extra, lambda: _draw_conversation(out, items))
        return
    family = sidecar.call(wire.GetSessionTree(session=session)).sessions
    turns = _turns(sidecar, session, [one.turn_id for one in real])
    usage = sidecar.call(wire.GetUsage(session=session)).total
    value = {"info": family[0], "turns": turns, "usage": usage, "descendants": family[1:]}
    out.result(value | extra, lambda: _draw(out, family, _rows(turns, local), usage))


def _conversation(sidecar: Calls, session: str) -> Iterator[wire.Event]:
    """Read raw, since a person also wants to see what a compaction stands for."""
    after: int | None = 0
    while after is not None:
        page = sidecar.call(wire.ListEvents(session=session, after=after, raw=True))
        yield from (one for one in page.events if one.type in _CONVERSATION and not one.abandoned)
        after = page.next_cursor


def _field(event: wire.Event, name: str) -> str:
    value = event.payload.get(name) if isinstance(event.payload, dict) else None
    return value if isinstance(value, str) else ""


def _turns(sidecar: Calls, session: str, ids: list[str]) -> list[dict[str, Any]]:
    prompts: dict[str | None, str] = {}
    for event in _conversation(sidecar, session):
        if _field(event, "role") == "user" and not prompts.get(event.turn_id):
            prompts[event.turn_id] = message_text(event).strip()[:_LONGEST_PROMPT]
    files = defaultdict(set)
    for edit in sidecar.call(wire.ListFileEdits(session=session)):
        files[edit.turn_id].add(edit.file_path)
    return [{"turnId": id, "prompt": prompts.get(id), "files": sorted(files[id])} for id in ids]


def _rows(turns: list[dict[str, Any]], local: Iterable[LocalEntry]) -> list[_Row]:
    short = short_ids(turn["turnId"] for turn in turns)
    rows = [
        (f"@{number}", short[turn["turnId"]], str(len(turn["files"]) or ""), turn["prompt"])
        for number, turn in enumerate(turns, 1)
    ]
    for earlier, entry in enumerate(local):
        rows.insert(
            entry.after + earlier, ("", "(local)", "", entry.prompt.strip()[:_LONGEST_PROMPT])
        )
    return rows


def _draw(out: Output, family: list[wire.SessionInfo], rows: list[_Row], usage: wire.Usage) -> None:
    info = family[0]
    tokens = f"{usage.input_tokens:,} in, {usage.output_tokens:,} out"
    facts = {
        "Session": info.session,
        "Parent": info.parent,
        "Folder": info.cwd,
        "Host": info.host,
        "Model": info.model,
        "Created": when(info.created_at),
        "Written": when(info.updated_at),
        "Tokens": (usage.input_tokens or usage.output_tokens) and tokens,
        "Cost": usage.cost and f"{usage.cost:,.4f}",
    }
    out.say(one_line(_family.label(info)), "bold")
    for name, fact in facts.items():
        if fact:
            out.say(f"{name:<8} {one_line(str(fact))}")
    out.say("" if rows else "\nNo turns.")
    out.screen.table(("Turn", "Id", "Files", "Prompt"), rows, cut=("Prompt",))
    if len(family) > 1:
        out.say()
        draw_sessions(out, family)


def _draw_conversation(out: Output, items: list[wire.Event | LocalEntry]) -> None:
    for item in items:
        if isinstance(item, LocalEntry):
            out.say("local turn", "bold yellow")
            out.screen.prose(item.text.strip())
            out.say()
        elif item.type == "tool_call":
            out.say(f"→ {one_line(_field(item, 'name'))}", "dim")
        elif text := message_text(item).strip():
            role = one_line(_field(item, "role")) or "message"
            out.say(f"{role}  {when(item.at)}", "bold cyan" if role == "user" else "bold green")
            out.screen.prose(text)
            out.say()
    if not items:
        out.say("No messages.")
