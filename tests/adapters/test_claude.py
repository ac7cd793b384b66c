"""The store for claude-agent-sdk, against the SDK's own suite and readers."""

import uuid

from agent_sidecar_protocol import (
    GetMessages,
    GetSessionInfo,
    ListTurns,
    OpenSession,
    SearchSessions,
)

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
