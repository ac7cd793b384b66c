"""A whole agent, with streaming, tools and a subagent. Kill it at any moment and run it again.

    python examples/agent.py FOLDER "Count the words."    # a new turn
    python examples/agent.py FOLDER                       # only finish what was left unfinished

The model is scripted, so that no key is needed. `work` and `main` are all that concern the sidecar.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agent_sidecar_protocol.client import Sidecar, Turn


def work(turn: Turn, folder: Path) -> None:
    while True:
        with turn.assistant() as reply:
            for piece in model(turn.agent, turn.history("openai-chat").messages or []):
                reply.write(piece) if isinstance(piece, str) else reply.tool(*piece)
            reply.usage(model="scripted", input=100, output=10)
        if not reply.tools:
            return
        for call in reply.tools:
            with call:
                if call.name == "delegate":
                    with call.subagent("counter", call.arguments["task"]) as child:
                        work(child, folder)
                else:
                    call.result(TOOLS[call.name](folder, **call.arguments))


def main(folder: Path, prompts: list[str]) -> None:
    with Sidecar() as sidecar, sidecar.session(f"agent-{folder.name}", workspace=folder) as session:
        for turn in [*session.recover(), *map(session.turn, prompts)]:
            with turn:
                work(turn, folder)


# The tools.


def count_words(folder: Path) -> str:
    counts = (f"{path.name}: {len(path.read_bytes().split())}" for path in folder.glob("*.txt"))
    return ", ".join(sorted(counts))


def read_report(folder: Path) -> str:
    report = folder / "report.md"
    return report.read_text(encoding="utf-8") if report.exists() else "(none)"


def append_to_report(folder: Path, line: str) -> str:
    with (folder / "report.md").open("a", encoding="utf-8") as report:
        report.write(f"{line}\n")
    return "appended"


TOOLS: dict[str, Any] = {
    tool.__name__: tool for tool in (count_words, read_report, append_to_report)
}


# The model. Like a real one, it knows only the messages that it is sent.


class Wish(NamedTuple):
    name: str
    arguments: dict[str, Any]


def model(agent: str | None, messages: list[Any]) -> Iterator[str | Wish]:
    text, wish = (as_counter if agent else as_lead)(*this_turn(messages))
    for piece in (text[: len(text) // 2], text[len(text) // 2 :]):
        print(piece, end="", flush=True)
        yield piece
    print()
    if wish:
        yield wish


def this_turn(messages: list[Any]) -> tuple[dict[str, str], str | None]:
    """What each tool answered since the last prompt, and the tool that was cut off."""
    names: dict[str, str] = {}
    answers: dict[str, str] = {}
    cut_off = None
    for message in messages:
        if message["role"] == "user" and not message["content"].startswith("["):  # not a note
            answers = {}
        names |= {call["id"]: call["function"]["name"] for call in message.get("tool_calls", [])}
        if message["role"] == "tool":
            name = names[message["tool_call_id"]]
            cut_off = name if "interrupted" in json.dumps(message["content"]) else None
            if cut_off:
                answers.pop("read_report", None)
            else:
                answers[name] = message["content"]
    return answers, cut_off


def as_lead(answers: dict[str, str], cut_off: str | None) -> tuple[str, Wish | None]:
    if "delegate" not in answers:
        return "I will ask a counter.", Wish("delegate", {"task": "Add the counts to report.md."})
    return "The report is up to date. Done.", None


def as_counter(answers: dict[str, str], cut_off: str | None) -> tuple[str, Wish | None]:
    if (line := answers.get("count_words")) is None:
        return "Counting.", Wish("count_words", {})
    if cut_off:
        return "That may have taken effect, so I will look.", Wish("read_report", {})
    if "append_to_report" not in answers and line not in answers.get("read_report", ""):
        return "Writing.", Wish("append_to_report", {"line": line})
    return f"I counted {line}.", None


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
