"""`agent-sidecar show`: one session's facts, turns and family, or its conversation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import click

import agent_sidecar_protocol as wire

from ...history.local_entries import LocalEntry, placed
from ...history.message_text import message_text
from ...showing.entries import Entry
from .. import _family
from .._command import Calls, command
from .._lookup import open_session
from .._output import Output
from .._text import one_line, short_ids, when
from .._turn_ranges import Chosen, choose
from .listing import draw_sessions

_LONGEST_PROMPT = 500
_BEFORE_A_HIT = 1
_CONVERSATION = ("message", "tool_call")

_Row = tuple[str, str, str, str | None]


@command()
@click.argument("session", required=False)
@click.option("-m", "--messages", is_flag=True, help="Print the conversation instead.")
@click.option(
    "--turn",
    metavar="TURNS",
    help="Print the conversation of a turn (@3), a range (@3..@5) or a search hit (@3:120).",
)
@click.option("--full", is_flag=True, help="Print the conversation with nothing folded.")
@click.option("--text", is_flag=True, help="Print the conversation as plain text, even in a pipe.")
def show(
    sidecar: Calls,
    out: Output,
    session: str | None,
    messages: bool,
    turn: str | None,
    full: bool,
    text: bool,
) -> None:
    """Show a session's turns, forks and subagents.

    Example: agent-sidecar show 3f2a --turn @3
    """
    if text and out.json_asked:
        raise click.UsageError("give --text or --json, not both")
    session = open_session(sidecar, session)
    chosen = None if turn is None else choose(sidecar, session, turn)
    is_conversation = messages or full or chosen is not None
    if text or (is_conversation and not out.as_json):
        _read(sidecar, out, session, chosen, full=full, as_text=text)
        return
    real = sidecar.call(wire.ListTurns(session=session))
    local = [] if chosen else placed(real, sidecar.call(wire.ListLocalTurns(session=session)))
    extra = {"localTurns": [entry.record for entry in local]} if local else {}
    if is_conversation:
        out.json({"events": _events(sidecar, session, chosen)} | extra)
        return
    family = sidecar.call(wire.GetSessionTree(session=session)).sessions
    turns = _turns(sidecar, session, [one.turn_id for one in real])
    usage = sidecar.call(wire.GetUsage(session=session)).total
    value = {"info": family[0], "turns": turns, "usage": usage, "descendants": family[1:]}
    out.result(value | extra, lambda: _draw(sidecar, out, family, _rows(turns, local), usage))


def _events(sidecar: Calls, session: str, chosen: Chosen | None) -> list[wire.Event]:
    if chosen and chosen.ids:
        found = (one for id in chosen.ids for one in _conversation(sidecar, session, id))
        return sorted(found, key=lambda one: one.sequence)
    return [one for one in _conversation(sidecar, session) if not chosen or one.turn_id is None]


def _conversation(sidecar: Calls, session: str, turn: str | None = None) -> Iterator[wire.Event]:
    """Read raw, since a person also wants to see what a compaction stands for."""
    after: int | None = 0
    while after is not None:
        page = sidecar.call(wire.ListEvents(session=session, after=after, turn_id=turn, raw=True))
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


def _draw(
    sidecar: Calls, out: Output, family: list[wire.SessionInfo], rows: list[_Row], usage: wire.Usage
) -> None:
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
        draw_sessions(sidecar, out, family)


def _read(
    sidecar: Calls, out: Output, session: str, chosen: Chosen | None, *, full: bool, as_text: bool
) -> None:
    from ...showing import conversation, text

    entries = conversation.through_calls(sidecar.call, session, chosen.numbers if chosen else None)
    focus = chosen.event if chosen else None
    if focus is not None:
        entries = _from_hit(entries, focus, out)
    if as_text:
        click.echo(text.render(entries, full=full, focus=focus) or "No messages.\n", nl=False)
    elif entries:
        from .._conversation import drawn

        out.screen.page(drawn(entries, full=full, focus=focus))
    else:
        out.say("No messages.")


def _from_hit(entries: list[Entry], event: int, out: Output) -> list[Entry]:
    """The turn's prompt, and the rest from just before the hit, which is then in view."""
    hit = next((n for n, entry in enumerate(entries) if entry.holds(event)), None)
    if hit is None:
        out.warn(f"this turn shows no event {event}; an abandoned one is only in a .jsonl export")
        return entries
    if (skipped := hit - _BEFORE_A_HIT - 1) < 2:
        return entries
    turn = entries[0].turn
    gap = Entry("notice", f"{skipped:,} steps are left out", turn=turn)
    gap.subject = f"`--turn @{turn}` shows them" if turn else "`--messages` shows them"
    return [entries[0], gap, *entries[skipped + 1 :]]
