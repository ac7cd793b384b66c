"""A host of the real Claude Agent SDK. Each scenario asserts what the sidecar holds after it.

`python -m tests.agents.claude_sdk_host LOG SCENARIO` runs one against the mock model, in a sandbox.
"""

import asyncio
import json
import os
import sys
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import claude_agent_sdk as sdk

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.adapters.claude import SidecarSessionStore
from agent_sidecar_protocol.client import AsyncSidecar
from tests.adapters.reading import Stored
from tests.agents import mock_model
from tests.agents.mock_model import EDITED, FILE, WRITTEN

NOTES, JUNK, DATA = Path(FILE), Path("junk"), Path.home() / "data"
TASK = {"description": "Take notes", "prompt": "[steps: write]", "subagent_type": "general-purpose"}
STEPS = {
    "litter": {"Bash": {"command": "touch junk"}},
    "hang": {"Bash": {"command": "touch junk; echo > ../started; sleep 300"}},
    "delegate": {"Agent": {**TASK, "run_in_background": False}},
    "background": {"Agent": {**TASK, "run_in_background": True}},
}
REQUESTS = []


class Host:
    def __init__(self, sidecar):
        self.sidecar, self.store, self.id = sidecar, SidecarSessionStore(sidecar), None

    def options(self, workspace=".", **more):
        given = {"resume": self.id, "permission_mode": "acceptEdits", **more}
        options = sdk.ClaudeAgentOptions(allowed_tools=["Bash", "Agent"], **given)
        return self.store.attach(options, workspace=workspace)

    async def ask(self, prompt, options=None):
        async for message in sdk.query(prompt=prompt, options=options or self.options()):
            assert getattr(message, "subtype", None) != "mirror_error", message
            if isinstance(message, sdk.ResultMessage):
                self.id = message.session_id

    @property
    def stored(self):
        return Stored(self.sidecar, f"claude-sdk/{sdk.project_key_for_directory()}/{self.id}")

    async def rewind(self, turn, **params):
        rewound = await self.stored.call(wire.Rewind, turn_id=turn, **params)
        assert (rewound.warnings, rewound.left_out) == ([], [])


def both_edges(turns):
    return sorted((turn, at) for turn in turns for at in ("start", "end"))


def last_request():
    return json.dumps(next(one for one in reversed(REQUESTS) if one.get("tools"))["messages"])


async def a_subagent_a_compaction_and_a_rewind(host):
    await host.ask("First [steps: delegate]")
    await host.ask("Second [steps: read edit litter]")
    stored, logged = host.stored, Path(sys.argv[1]).read_text().splitlines()
    answers = [mock_model.Answer(*json.loads(line)) for line in logged]
    spent = sum(one.input_tokens for one in answers), sum(one.output_tokens for one in answers)
    assert await stored.tokens(subagents=True) == spent
    info, [child] = await stored.info(), await stored.children()
    assert (info.title, info.model) == ("First [steps: delegate]", "claude-sonnet-4-5")
    call = (await stored.payloads("tool_call"))[0]
    assert (child.agent, child.title) == ("general-purpose", "Take notes")
    assert child.tool_call_id == call["id"]

    await host.ask("/compact")
    await host.ask("Third")
    turns = await stored.turns()
    assert len(turns) == 3 and sorted(await stored.edges()) == both_edges(turns)
    summary, *rest = await stored.history()
    assert summary.type == "session_compaction"
    assert [event.payload["content"] for event in rest][:2] == [answers[-1].text, "Third"]
    assert NOTES.read_text() == EDITED and JUNK.exists()

    await host.rewind(turns[0])
    assert NOTES.read_text() == WRITTEN and not JUNK.exists()
    await host.ask("Again")
    assert "First" in last_request()
    assert not any(word in last_request() for word in ("Second", "Third", "being continued"))
    await host.rewind(turns[0], at="start")
    assert not NOTES.exists()


async def forks_of_every_kind(host):
    await host.ask("First [steps: write]")
    await host.ask("Second")
    source, original = host.stored, host.id

    await host.ask("Forked [steps: litter]", host.options(fork_session=True))
    assert host.id != original and (await host.stored.info()).parent == source.id
    *inherited, own = await host.stored.turns()
    assert len(inherited) == 2 and sorted(await host.stored.edges()) == both_edges([own])
    assert {one.turn_id for one in (await host.stored.call(wire.GetUsage)).turns} == {own}
    await host.rewind(own, at="start")
    assert NOTES.exists() and not JUNK.exists()

    host.id = (await source.call(wire.ForkSession, through_turn_id=inherited[0])).session
    fork = Stored(host.sidecar, host.id)
    await host.ask("Onward [steps: litter]")
    assert "First" in last_request() and "Second" not in last_request()
    assert host.id == fork.id and sorted(await fork.edges()) == both_edges(await fork.turns())
    assert len(await sdk.list_sessions_from_store(host.store)) == 3


async def a_command_and_a_background_subagent(host):
    (command := Path(".claude/commands/notes.md")).parent.mkdir(parents=True)
    command.write_text("Take notes $ARGUMENTS")
    await host.ask("First")
    await host.ask("/notes [steps: background]")
    turns = await host.stored.turns()
    assert len(turns) == 2 and NOTES.exists()
    await host.rewind(turns[0])
    assert not NOTES.exists()


async def a_call_is_on_disk_while_it_runs(host):
    os.mkfifo("../started")
    async with sdk.ClaudeSDKClient(host.options()) as client:
        await client.query("Slow [steps: hang]")
        await asyncio.to_thread(Path("../started").read_text)
        async with AsyncSidecar(data_dir=DATA) as other:
            [info] = (await other.call(wire.ListSessions())).sessions
            stored = Stored(other, info.session)
            assert await stored.types() == ["message", "message", "tool_call", "tool_result"]
            assert (await stored.history())[-1].payload["status"] == "interrupted"
            [turn] = await stored.turns()
            assert await stored.edges() == [(turn, "start")]
        await client.interrupt()
        [*_, result] = [message async for message in client.receive_response()]
    host.id = result.session_id
    assert await host.stored.payloads("turn_end") == [{"outcome": "aborted"}]
    await host.rewind(turn, at="start")
    assert not JUNK.exists()


async def a_turn_that_is_cut_off_has_an_end(host):
    try:
        await host.ask("Only [steps: litter shell shell]", host.options(max_turns=1))
    except sdk.ClaudeSDKError as error:
        assert "maximum number of turns" in str(error)
    assert JUNK.exists()
    await host.rewind((await host.stored.turns())[0], at="start")
    assert not JUNK.exists()


async def no_tool_runs_without_its_checkpoint(host):
    await host.ask("Try [steps: litter]", host.options(workspace="missing"))
    [result] = await host.stored.payloads("tool_result")
    assert "could not record" in result["output"] and not JUNK.exists()


async def the_store_alone(host):
    options = sdk.ClaudeAgentOptions(session_store=host.store, permission_mode="acceptEdits")
    await host.ask("First [steps: delegate]", options)
    [child] = await host.stored.children()
    [edit] = await Stored(host.sidecar, child.session).call(wire.ListFileEdits)
    assert edit.file_path == str(NOTES.absolute())
    [written] = Path.home().glob(".claude/projects/*/*.jsonl")
    key = {"project_key": written.parent.name, "session_id": host.id}
    lines = map(json.loads, written.read_text().splitlines())
    local = (
        "api-request",
        "api-request-shape",
        "api-request-blob",
    )  # the SDK passes these to no store
    assert await host.store.load(key) == [line for line in lines if line["type"] not in local]
    await host.rewind((await host.stored.turns())[0], at="start")
    assert not NOTES.exists()


def serve_the_mock():
    """With a few steps that only this agent has, and a record of what it was sent."""
    choices, answer_to = mock_model._choices, mock_model.answer_to
    mock_model._choices = lambda step, tools: STEPS.get(step) or choices(step, tools)
    mock_model.answer_to = lambda request: REQUESTS.append(request) or answer_to(request)
    server = ThreadingHTTPServer(("127.0.0.1", mock_model.PORT), mock_model._Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


async def main(scenario):
    async with AsyncSidecar(data_dir=DATA) as sidecar:
        await globals()[scenario](Host(sidecar))


if __name__ == "__main__":
    serve_the_mock()
    asyncio.run(main(sys.argv[2]))
