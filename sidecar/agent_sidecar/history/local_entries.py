"""Local turns for people to read: where each stands among the real turns, and what it says."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from agent_sidecar_protocol import Event, LocalTurn, Turn


class LocalEntry(NamedTuple):
    record: LocalTurn
    after: int
    """How many real turns come before it."""
    prompt: str
    answer: str

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.prompt, self.answer)))


def placed(turns: Sequence[Turn], records: Sequence[LocalTurn]) -> list[LocalEntry]:
    """Each follows its anchor. One with no anchor is first, and one whose anchor is gone last."""
    followers = defaultdict(list)
    for record in records:
        followers[record.anchor_turn_id].append(record)
    found = []

    def add(waiting: list[LocalTurn], after: int) -> None:
        stack = waiting[::-1]
        while stack:
            record = stack.pop()
            found.append(LocalEntry(record, after, *_words(record.payload)))
            if record.turn_id not in real:
                stack += followers.pop(record.turn_id, [])[::-1]

    real = {turn.turn_id for turn in turns}
    add(followers.pop(None, []), 0)
    for number, turn in enumerate(turns, 1):
        add(followers.pop(turn.turn_id, []), number)
        if turn.event_id not in real:  # VS Code may know a turn by its event's id
            add(followers.pop(turn.event_id, []), number)
    for record in records:
        add(followers.pop(record.anchor_turn_id, []), len(turns))
    return found


def among(
    events: Iterable[Event], turns: Sequence[Turn], entries: Sequence[LocalEntry]
) -> Iterator[Event | LocalEntry]:
    """The events, with each entry just before the first event of a later turn."""
    numbers = {turn.turn_id: number for number, turn in enumerate(turns, 1)}
    waiting = list(reversed(entries))
    for event in events:
        number = 0 if event.turn_id is None else numbers.get(event.turn_id, 0)
        while waiting and (waiting[-1].after < number or not waiting[-1].after):
            yield waiting.pop()
        yield event
    yield from reversed(waiting)


def _words(payload: str) -> tuple[str, str]:
    """The prompt and the answer of a turn in VS Code's shape. Any other payload is shown whole."""
    try:
        turn = json.loads(payload)
    except (ValueError, RecursionError):
        turn = None
    if not isinstance(prompt := _get(turn, "message", "text"), str):
        return payload, ""
    texts = []
    for part in _list(turn, "responseParts"):
        texts.append(_get(part, "content"))
        texts += (_get(block, "text") for block in _list(part, "toolCall", "content"))
    return prompt, "\n".join(text for text in texts if isinstance(text, str))


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _list(value: Any, *keys: str) -> list[Any]:
    return found if isinstance(found := _get(value, *keys), list) else []
