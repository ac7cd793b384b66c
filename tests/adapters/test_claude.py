"""The store for claude-agent-sdk, against the SDK's own suite and readers."""

import uuid

import pytest

import agent_sidecar_protocol as wire
from agent_sidecar_protocol import (
    GetMessages,
    GetSessionInfo,
    ListTurns,
    OpenSession,
    SearchSessions,
)
from tests.adapters.reading import Stored
from tests.formats.transcripts import Claude

# The SDK is slow to import, so only the worker that runs these tests does.


def new_store(client):
    from agent_sidecar_protocol.adapters.claude import SidecarSessionStore

    prefix = uuid.uuid4().hex
    return SidecarSessionStore(client, prefix=prefix), prefix


def entry(name, role, content):
    message = {"role": role, "content": content}
    return {"type": role, "uuid": name, "cwd": "/garden", "message": message}


KEY = {"project_key": "p", "session_id": "s"}
CALL = {"type": "tool_use", "id": "c1", "name": "Read", "input": {"path": "beds.txt"}}
ENTRIES = [
    entry("1", "user", "Where are the artichokes?"),
    entry("2", "assistant", [{"type": "text", "text": "Looking \ud83d"}, CALL]),
    entry("3", "user", [{"type": "tool_result", "tool_use_id": "c1", "is_error": True}]),
    entry("4", "user", [None, {"type": "text", "text": "Never mind"}]),
]


async def test_it_passes_the_sdks_suite_with_every_optional_method(client):
    from claude_agent_sdk.testing import run_session_store_conformance

    implemented = vars(type(new_store(client)[0])).keys()
    assert implemented >= {"list_sessions", "list_session_summaries", "delete", "list_subkeys"}
    await run_session_store_conformance(lambda: new_store(client)[0])


async def test_entries_come_back_once_and_read_as_a_conversation(client):
    store, prefix = new_store(client)
    await store.append(KEY, ENTRIES[:2])
    await store.append(KEY, ENTRIES[1:])
    assert await store.load(KEY) == ENTRIES

    session = f"{prefix}/p/s"
    info = await client.call(GetSessionInfo(session=session))
    assert (info.title, info.cwd) == ("Where are the artichokes?", "/garden")
    await client.call(OpenSession(session=session))
    assert [turn.turn_id for turn in await client.call(ListTurns(session=session))] == ["1", "4"]
    events = (await client.call(GetMessages(session=session))).events
    types = ["message", "message", "tool_call", "tool_result", "message"]
    assert [event.type for event in events] == types
    assert events[3].payload["status"] == "error"


async def test_messages_are_found(client):
    store, prefix = new_store(client)
    await store.append(KEY, [entry("1", "assistant", "Behind the rhubarb")])
    found = await client.call(SearchSessions(query="rhubarb"))
    assert [hit.session for hit in found.hits] == [f"{prefix}/p/s"]


async def test_a_slash_in_a_key_is_only_text(client):
    store, _ = new_store(client)
    await store.append({"project_key": "p", "session_id": "s/t"}, ENTRIES)
    assert await store.load({**KEY, "subpath": "t"}) is None
    assert [listed["session_id"] for listed in await store.list_sessions("p")] == ["s/t"]


async def kept(client, log, size=1000):
    """Appends a transcript in batches of a size, each through a store that knows nothing yet."""
    from claude_agent_sdk import project_key_for_directory

    store, prefix = new_store(client)
    key = {"project_key": project_key_for_directory(log.cwd), "session_id": log.id}
    for start in range(0, len(log.records), size):
        await type(store)(client, prefix=prefix).append(key, log.records[start : start + size])
    return store, key, Stored(client, f"{prefix}/{key['project_key']}/{log.id}")


def eventful():
    log = Claude()
    log.user("<system-reminder>Be kind</system-reminder>one")
    log.tool("Write", {"file_path": "/w/new", "content": "text"}, {"type": "create"})
    log.reply("The first block")
    first = log.records[-1]["message"]
    log.chain("assistant", message=first | {"usage": {"input_tokens": 10, "output_tokens": 7}})
    log.add(type="api-request-blob", message={"role": "user", "content": "one"})
    log.user("two")
    log.tool("Edit", {"file_path": "/w/old", "old_string": "a", "new_string": "b"}, {})
    log.user("<task-notification>done</task-notification>")
    left = log.reply("Left in place")
    segment = {"headUuid": left, "tailUuid": left}
    log.chain("system", subtype="compact_boundary", compactMetadata={"preservedSegment": segment})
    segment["anchorUuid"] = log.user("So far, two turns.", isCompactSummary=True)
    log.user("<command-name>/compact</command-name>")
    log.user("<local-command-stdout>Compacted</local-command-stdout>")
    log.user("three")
    log.user("[Request interrupted by user]")
    return log


@pytest.mark.parametrize("size", [1, 1000])
async def test_entries_mean_what_they_do_to_the_importer(client, tmp_path, size):
    async def facts(session):
        info, edits = await session.info(), await session.call(wire.ListFileEdits)
        return {
            "about": (info.title, info.model, info.cwd),
            "turns": await session.turns(),
            "usage": await session.call(wire.GetUsage),
            "edits": [(edit.turn_id, edit.file_path, edit.kind) for edit in edits],
            "history": [
                (event.type, event.payload.get("content") or event.payload["summary"])
                for event in await session.history()
            ],
            **{
                kind: await session.payloads(kind) for kind in ("message", "tool_result", "command")
            },
        }

    store, key, stored = await kept(client, log := eventful(), size)
    [imported] = (await client.call(wire.ImportSessions(path=str(log.write(tmp_path))))).sessions
    found = await facts(stored)
    assert found == await facts(Stored(client, imported))
    assert [text for _, text in found["history"]] == [
        "So far, two turns.",
        "Left in place",
        "three",
    ]
    assert (len(found["turns"]), len(found["edits"])) == (3, 2)
    assert await stored.tokens() == (40, 10)
    assert await store.load(key) == log.records

    await store.append(key, [record for record in log.records if "uuid" in record])
    assert await facts(stored) == found


async def test_the_sdks_fork_has_a_parent_and_its_rename_is_the_title(client):
    from claude_agent_sdk import fork_session_via_store, rename_session_via_store

    store, key, stored = await kept(client, log := eventful())
    forked = await fork_session_via_store(store, log.id, log.cwd)
    fork = Stored(client, stored.id.replace(log.id, forked.session_id))
    info = await fork.info()
    assert (info.kind, info.parent) == ("fork", stored.id)
    assert await fork.tokens() == (0, 0)
    assert await fork.types() == await stored.types()

    await rename_session_via_store(store, log.id, "Renamed", log.cwd)
    assert (await stored.info()).title == "Renamed"
    await stored.call(wire.UpdateSession, title="Renamed here")
    await store.append(key, [{"type": "custom-title", "customTitle": "Renamed"}])
    assert (await stored.info()).title == "Renamed here"


async def test_the_sdk_lists_our_fork_and_no_summary_outlives_its_turn(client):
    async def last_prompts():
        summaries = await store.list_session_summaries(key["project_key"])
        return {one["session_id"]: one["data"]["last_prompt"] for one in summaries}

    log = Claude()
    for prompt in ("one", "two"):
        log.add(type="queue-operation", content=prompt)
        log.turn(prompt)
        log.add(type="last-prompt", lastPrompt=prompt)
    store, key, stored = await kept(client, log)
    first, _ = await stored.turns()
    fork = (await stored.call(wire.ForkSession, through_turn_id=first)).session
    assert await store.load({**key, "session_id": fork}) == log.records[:4]
    assert await last_prompts() == {log.id: "two", fork: "one"}
    assert await store.load({"project_key": "other", "session_id": fork}) is None

    rewound = await stored.call(wire.Rewind, turn_id=first)
    assert await last_prompts() == {log.id: "one", fork: "one"}
    await stored.call(wire.UndoRewind, undo_id=rewound.undo_id)
    await store.delete({**key, "session_id": fork})
    assert await last_prompts() == {log.id: "two"}


async def test_an_unfinished_subagent_is_a_child_that_no_host_is_offered(client):
    (log := Claude("/subagent")).turn("one")
    store, key, stored = await kept(client, log)
    about = {"type": "agent_metadata", "agentType": "tester", "toolUseId": "c1"}
    await store.append({**key, "subpath": "subagents/agent-a1"}, [about, *ENTRIES[:2]])
    [child] = await stored.children()
    assert (child.agent, child.tool_call_id, child.running) == ("tester", "c1", False)
    assert await client.call(wire.ListInterrupted(cwd="/subagent")) == []


async def test_a_rewind_spares_the_file_of_an_earlier_turns_subagent(client, tmp_path):
    log, subagent, path = Claude(tmp_path), Claude(tmp_path), tmp_path / "new"
    subagent.user("task")
    subagent.tool("Write", {"file_path": str(path), "content": "text"}, {"type": "create"})
    path.write_text("text")
    first, log.second = log.user("one"), subagent.second
    log.turn("two")
    store, key, stored = await kept(client, log)
    await store.append({**key, "subpath": "subagents/agent-a1"}, subagent.records)
    rewound = await stored.call(wire.Rewind, turn_id=first)
    assert path.exists() and [one.path for one in rewound.left_out] == ["new"]


async def test_a_call_whose_entry_is_late_is_stored_once(client, monkeypatch):
    from claude_agent_sdk import ClaudeAgentOptions

    from agent_sidecar_protocol.adapters import _claude_hooks

    monkeypatch.setattr(_claude_hooks, "_PATIENCE_SECONDS", 0)
    store, prefix = new_store(client)
    [matcher] = store.attach(ClaudeAgentOptions()).hooks["PreToolUse"]
    asked = {"session_id": "s", "transcript_path": "/projects/p/s.jsonl", "prompt_id": "first"}
    asked |= {"tool_use_id": "c1", "tool_name": "Read", "tool_input": CALL["input"]}
    refusal = await matcher.hooks[0](asked, "c1", {})
    assert refusal["hookSpecificOutput"]["permissionDecision"] == "deny"

    await store.append(KEY, [ENTRIES[0] | {"promptId": "first"}])
    assert await matcher.hooks[0](asked, "c1", {}) == {}
    stored = Stored(client, f"{prefix}/p/s")
    [call] = await stored.payloads("tool_call")
    await store.append(KEY, ENTRIES[1:])
    assert await stored.payloads("tool_call") == [call]
