"""Local turns stand among the real ones in `show` and in the Markdown export."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from tests.harness.events import message

SHELL = {
    "message": {"text": "@shell"},
    "responseParts": [
        {"kind": "markdown", "content": "@said"},
        {"kind": "toolCall", "toolCall": {"content": [{"type": "text", "text": "@output"}, None]}},
    ],
}
LOCAL = [
    ("lost", "gone", "@lost \x1b[2J\n```\n# no heading"),
    ("chained", "shell", '{"other": "@chained"}'),
    ("shell", "one", json.dumps(SHELL)),
    ("byEvent", "event", "@byEvent"),
    ("early", None, "@early"),
    ("loop", "loop", "@loop " + "[" * 5000),
]
PROMPTS = ["early", "one", "shell", "chained", "byEvent", "three", "lost", "loop"]
WHOLE = [*PROMPTS[:3], "said", "output", *PROMPTS[3:]]


def marks(text):
    assert "\x1b" not in text
    return re.findall(r"@([a-z]\w*)", text)


@pytest.fixture
def chat(sidecar):
    session = sidecar.open("chat")
    session.append(message("user", "@one") | {"turnId": "one"})
    session.call("turn/setEventId", turnId="silent", eventId="event")
    session.append(message("user", "@three") | {"turnId": "three"})
    for seq, (turn, anchor, payload) in enumerate(LOCAL):
        record = {"turnId": turn, "anchorTurnId": anchor, "payload": payload}
        session.call("localTurn/insert", record=record | {"chatUri": "c", "seq": seq})
    return session


def test_show_has_them_in_place(run, chat):
    assert marks(run("show", "chat", terminal=True).out) == PROMPTS
    assert marks(run("show", "chat", "--messages", terminal=True).out) == WHOLE
    assert marks(run("show", "chat", "--turn", "one", terminal=True).out) == ["one"]
    shown = run("show", "chat").json
    assert [turn["turnId"] for turn in shown["turns"]] == ["one", "silent", "three"]
    local = [turn["turnId"] for turn in shown["localTurns"]]
    assert local == [name for name in PROMPTS if name not in ("one", "three")]


def test_markdown_has_them_in_place_and_as_text(chat, tmp_path):
    chat.call("session/export", format="markdown", targetPath=str(tmp_path / "chat.md"))
    text = (tmp_path / "chat.md").read_text("utf-8")
    assert marks(text) == WHOLE
    assert [token.tag for token in MarkdownIt().parse(text)].count("h1") == 2  # its start and end
