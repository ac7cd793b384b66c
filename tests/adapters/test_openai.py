"""The session for openai-agents, under the SDK's own Runner with a scripted model."""

import asyncio
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

import agent_sidecar_protocol as wire
from agent_sidecar_protocol import GetMessages, GetSessionInfo, OpenSession, SearchSessions
from agent_sidecar_protocol.client import AsyncSidecar
from tests.adapters.reading import Stored

# The SDK is slow to import, so only the worker that runs these tests does.


def new_session(name, client, **options):
    from agent_sidecar_protocol.adapters.openai import SidecarSession

    return SidecarSession(name, client, **options)


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


async def test_a_second_run_is_given_the_first(client):
    from agents import Agent, Runner, function_tool, set_tracing_disabled
    from agents.testing import ScriptedModel, assistant_message, function_call

    set_tracing_disabled(True)

    @function_tool
    def forecast(city: str) -> str:
        return f"Sleet in {city}"

    model = ScriptedModel(
        [
            [function_call("forecast", {"city": "Oslo"}, call_id="c1")],
            [assistant_message("Take a coat.")],
            [assistant_message("Yes, gloves too.")],
        ]
    )
    agent = Agent(name="weather", model=model, tools=[forecast])
    first = await Runner.run(agent, "How is Oslo?", session=new_session("run", client))
    assert await new_session("run", client).get_items() == first.to_input_list()
    await Runner.run(agent, "Gloves?", session=new_session("run", client))
    assert model.calls[-1].input == first.to_input_list() + said("Gloves?")

    await client.call(OpenSession(session="run"))
    events = (await client.call(GetMessages(session="run"))).events
    types = ["message", "tool_call", "tool_result", "message", "message", "message"]
    assert [event.type for event in events] == types
    assert events[2].payload["output"] == "Sleet in Oslo"


async def test_limits_count_items_across_pages(client):
    from agents import SessionSettings

    items = said(*map(str, range(600)))
    session = new_session("limits", client, session_settings=SessionSettings(limit=2))
    await session.add_items(items)
    assert await session.get_items() == items[-2:]
    assert await session.get_items(0) == []
    assert await session.get_items(601) == items


async def test_popped_and_cleared_items_are_gone_from_search_too(client):
    async def is_found(word):
        return bool((await client.call(SearchSessions(query=word))).hits)

    session = new_session("pop", client)
    await session.add_items(said("parsnip", "turnip"))
    assert await session.pop_item() == said("turnip")[0]
    assert await session.get_items() == said("parsnip")
    assert await is_found("parsnip") and not await is_found("turnip")
    await session.clear_session()
    assert await session.get_items() == []
    assert not await is_found("parsnip")
    await session.add_items(said("swede"))
    assert (await Stored(client, "pop").info()).title == "swede"
    await session.pop_item()
    assert not await is_found("swede")


async def test_only_an_item_makes_the_session(client):
    session = new_session("absent", client)
    await session.add_items([])
    await session.clear_session()
    assert await session.pop_item() is None
    assert await session.get_items() == []
    assert await client.call(GetSessionInfo(session="absent")) is None


def writer(folder, *steps, **options):
    """An agent whose tool `write` makes a file. A step is an answer, or a list of files to make."""
    from agents import Agent, Usage, function_tool, set_tracing_disabled
    from agents.testing import ScriptedModel, assistant_message, function_call

    set_tracing_disabled(True)

    @function_tool
    def write(name: str) -> str:
        (folder / name).write_text(name)
        if name == "fatal":
            signal.raise_signal(signal.SIGKILL)
        return "Written"

    def output(step):
        if isinstance(step, str):
            return [assistant_message(step)]
        calls = [
            function_call("write", {"name": one}, call_id=f"call-{one}")
            if isinstance(one, str)
            else one
            for one in step
        ]
        return [assistant_message("I will write."), *calls]

    model = ScriptedModel(map(output, steps))
    model.model = "scripted"
    usage = Usage(requests=1, input_tokens=100, output_tokens=7)
    usage.input_tokens_details.cached_tokens = 60
    model.set_default_usage(usage)
    return Agent(name="writer", model=model, tools=[write, *options.pop("tools", [])], **options)


async def run(agent, prompt, session, *, hooks=True, streamed=False):
    from agents import Runner

    options = {"session": session, "hooks": session.hooks if hooks else None}
    if not streamed:
        return await Runner.run(agent, prompt, **options)
    result = Runner.run_streamed(agent, prompt, **options)
    async for _ in result.stream_events():
        pass
    return result


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("how", [{}, {"streamed": True}, {"hooks": False}], ids=str)
async def test_each_prompt_is_a_turn_that_can_be_rewound(client, tmp_path, how):
    from agents import GuardrailFunctionOutput, SQLiteSession, input_guardrail

    @input_guardrail
    def lenient(*_):
        return GuardrailFunctionOutput(None, tripwire_triggered=False)

    session, own = new_session(tmp_path.name, client, workspace=tmp_path), SQLiteSession("own")
    own.hooks = None
    for one in (session, own):
        agent = writer(tmp_path, ["a", "b"], "Made.", ["c"], "Too.", input_guardrails=[lenient])
        await run(agent, "Make two", one, **how)
        await run(agent, "One more", one, **how)
    items, stored = await own.get_items(), Stored(client, tmp_path.name)
    own.close()
    assert await session.get_items() == items

    first, second = await stored.turns()
    assert sorted(await stored.edges()) == sorted(
        (turn, at) for turn in (first, second) for at in ("start", "end")
    )
    stops = [one.get("stopReason") for one in await stored.payloads("message")]
    assert stops == [None, "tool_use", None] * 2
    assert [one["status"] for one in await stored.payloads("tool_result")] == ["ok"] * 3
    assert len(await stored.payloads("tool_call")) == 3
    info = await stored.info()
    assert (info.title, info.cwd, info.interrupted) == ("Make two", str(tmp_path), False)
    if how.get("hooks", True):
        assert (info.model, await stored.tokens()) == ("scripted", (4 * 40, 4 * 7))

    fork = (await stored.call(wire.ForkSession, through_turn_id=first)).session
    assert await new_session(fork, client).get_items() == items[:7]
    await stored.call(wire.Rewind, turn_id=first)
    assert (names(tmp_path), await session.get_items()) == (["a", "b"], items[:7])
    await stored.call(wire.Rewind, turn_id=first, at="start")
    assert (names(tmp_path), await session.get_items()) == ([], [])


async def test_a_pop_takes_back_one_item_with_what_it_means(client, tmp_path):
    session, stored = new_session("pops", client), Stored(client, "pops")
    items = (await run(writer(tmp_path, ["a"], "Made."), "Go", session)).to_input_list()
    meant = ["message", "message", "tool_call", "tool_result", "message"]
    while items:
        assert await session.pop_item() == items.pop()
        assert await session.get_items() == items
        left = await stored.call(wire.ListEvents, types=meant)
        assert [event.type for event in left.events] == meant[: len(items)]
    assert await stored.tokens() == (80, 14)


async def test_two_objects_never_pop_the_same_item(client):
    items = said(*"abcdef")
    await new_session("race", client).add_items(items)
    popped = await asyncio.gather(*(new_session("race", client).pop_item() for _ in items))
    assert sorted(popped, key=str) == items
    assert await Stored(client, "race").turns() == []


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_run_may_end_on_a_tools_output(client, tmp_path, streamed):
    session = new_session(tmp_path.name, client, workspace=tmp_path)
    agent = writer(tmp_path, ["a"], tool_use_behavior="stop_on_first_tool")
    await run(agent, "Go", session, streamed=streamed)
    stored = Stored(client, tmp_path.name)
    assert sorted(at for _, at in await stored.edges()) == ["end", "start"]
    assert not (await stored.info()).interrupted


async def test_a_call_that_waits_for_approval_goes_on_in_its_turn(client, tmp_path):
    agent = writer(tmp_path, ["a"], "Made.")
    agent.tools[0].needs_approval = True
    paused = await run(agent, "Go", new_session("approval", client, workspace=tmp_path))
    (state := paused.to_state()).approve(paused.interruptions[0])
    await run(agent, state, new_session("approval", client, workspace=tmp_path))
    stored = Stored(client, "approval")
    assert await stored.types() == ["message", "message", "tool_call", "tool_result", "message"]
    assert [result["name"] for result in await stored.payloads("tool_result")] == ["write"]
    [turn] = await stored.turns()
    await stored.call(wire.Rewind, turn_id=turn, at="start")
    assert names(tmp_path) == []


async def test_an_agent_that_runs_as_a_tool_is_a_child(client, tmp_path):
    from agents.testing import function_call

    session, stored = new_session("parent", client, workspace=tmp_path), Stored(client, "parent")
    tool = writer(tmp_path, ["a"], "Helped.").as_tool("helper", "Helps", hooks=session.hooks)
    asking = function_call("helper", {"input": "Make a"}, call_id="c1")
    result = await run(writer(tmp_path, [asking], "Done.", tools=[tool]), "Go", session)
    assert await session.get_items() == result.to_input_list()
    [info] = await stored.children()
    assert (info.title, info.agent, info.tool_call_id) == ("Make a", "writer", "c1")
    whole = ["message", "message", "tool_call", "tool_result", "message"]
    assert await Stored(client, info.session).types() == await stored.types() == whole
    assert await stored.payloads("turn_end") == []
    assert (await stored.tokens(), await stored.tokens(subagents=True)) == ((80, 14), (160, 28))


async def test_the_sdks_compaction_keeps_the_turns(client, tmp_path):
    from agents import OpenAIResponsesCompactionSession

    compacted = [*said("Go"), {"type": "compaction", "id": "cmp_1", "encrypted_content": "opaque"}]

    async def compact(**_):
        return SimpleNamespace(output=compacted, usage=None)

    session, stored = new_session("cut", client, workspace=tmp_path), Stored(client, "cut")
    agent = writer(tmp_path, "Hello.", ["a"], "Made.", "Bye.")
    first = await run(agent, "Hi", session)
    await run(agent, "Go", session)
    api = SimpleNamespace(responses=SimpleNamespace(compact=compact))
    compacting = OpenAIResponsesCompactionSession("cut", session, client=api)
    await compacting.run_compaction({"force": True, "compaction_mode": "input"})
    assert await session.get_items() == compacted
    await run(agent, "End", session)
    assert agent.model.calls[-1].input == compacted + said("End")

    turns = await stored.turns()
    assert len(turns) == 3
    await stored.call(wire.Rewind, turn_id=turns[0])
    assert (names(tmp_path), await session.get_items()) == ([], first.to_input_list())


async def until_killed(data_dir, folder):
    async with AsyncSidecar(data_dir=data_dir) as sidecar:
        session = new_session("killed", sidecar, workspace=folder)
        await run(writer(folder, ["a"], ["fatal"]), "Go", session)


async def test_a_kill_inside_a_tool_leaves_its_call_and_can_be_rewound(data_dir, tmp_path, request):
    (folder := tmp_path / "work").mkdir()
    host = f"""
import asyncio, pathlib, tests.adapters.test_openai as test
asyncio.run(test.until_killed({str(data_dir)!r}, pathlib.Path({str(folder)!r})))"""
    command, root = [sys.executable, "-c", host], request.config.rootpath
    done = await asyncio.to_thread(subprocess.run, command, cwd=root, stderr=subprocess.PIPE)
    assert done.returncode == -signal.SIGKILL, done.stderr
    async with AsyncSidecar(data_dir=data_dir) as client:
        stored = Stored(client, "killed")
        [entry] = (await stored.call(wire.GetRestorePlan)).restore
        assert [call.id for call in entry.pending_calls] == ["call-fatal"]
        # The API refuses a call without an output, so the SDK must not be given it.
        assert "call-fatal" not in str(await new_session("killed", client).get_items())
        await stored.call(wire.Rewind, turn_id=(await stored.turns())[0], at="start", force=True)
    assert names(folder) == []


def pair(kind, asked, **answered):
    return [
        {"type": f"{kind}_call", "call_id": "c", **asked},
        {"type": f"{kind}_call_output", "call_id": "c", **answered},
    ]


LS, PATCH = {"commands": ["ls"]}, {"type": "update_file", "path": "a.txt", "diff": "-a\n+b"}
FAILURE = {"stdout": "out", "stderr": "err", "outcome": {"type": "exit", "exit_code": 2}}
SCREEN = {"type": "computer_screenshot", "image_url": "data:image/png;base64,AA=="}
TOOLS = [
    (
        pair("custom_tool", {"name": "sql", "input": "x"}, output="1"),
        "sql",
        {"input": "x"},
        "ok",
        "1",
    ),
    (pair("shell", {"action": LS}, output=[FAILURE]), "shell", LS, "error", "out\nerr"),
    (pair("local_shell", {"action": LS}, output="a"), "local_shell", LS, "ok", "a"),
    (pair("apply_patch", {"operation": PATCH}, status="failed"), "apply_patch", PATCH, "error", ""),
    (pair("computer", {"actions": []}, output=SCREEN), "computer", {"actions": []}, "ok", ""),
    (
        [{"type": "mcp_call", "id": "c", "name": "find", "arguments": "{}", "error": "No"}],
        *("find", "{}", "error", "No"),
    ),
    (
        [{"type": "file_search_call", "id": "c", "queries": ["q"], "results": [{"text": "t"}]}],
        *("file_search", {"queries": ["q"]}, "ok", '[{"text": "t"}]'),
    ),
]


@pytest.mark.parametrize(("items", "name", "arguments", "status", "output"), TOOLS)
async def test_every_kind_of_tool_is_a_call_and_a_result(
    client, items, name, arguments, status, output
):
    for item in items:
        await new_session(name, client).add_items([item])
    call, result = (event.payload for event in await Stored(client, name).history())
    assert call == {"id": "c", "name": name, "arguments": arguments}
    assert (result["name"], result["status"], result["output"]) == (name, status, output)
    assert await new_session(name, client).get_items() == items


async def test_a_rewind_names_the_patched_file_that_it_cannot_put_back(client, tmp_path):
    (tmp_path / "a.txt").write_text("b")
    patching = pair("apply_patch", {"operation": PATCH}, status="completed")
    await new_session("patch", client, cwd=str(tmp_path)).add_items(said("Go") + patching)
    stored = Stored(client, "patch")
    rewound = await stored.call(wire.Rewind, turn_id=(await stored.turns())[0], at="start")
    assert rewound.left_out == [wire.LeftOut(path="a.txt", reason="noContent")]
