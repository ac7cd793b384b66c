"""The sessions that the adapters of release 690a4f4 stored."""

import tarfile

import pytest

from agent_sidecar_protocol.client import AsyncSidecar
from tests.adapters.reading import Stored
from tests.adapters.test_openai import new_session, run, said, writer
from tests.fixtures.old_adapters.record import ARCHIVE, ITEMS, KEY, SUBAGENT, transcript


@pytest.fixture
def released(tmp_path):
    with tarfile.open(ARCHIVE) as tar:
        tar.extractall(tmp_path, filter="data")
    return AsyncSidecar(data_dir=tmp_path / "data")


async def test_an_openai_session_loads_pops_and_goes_on(released, tmp_path):
    async with released as client:
        session, stored = new_session("weather", client), Stored(client, "weather")
        assert (await session.get_items(), len(await stored.turns())) == (ITEMS, 4)
        assert await session.pop_item() == ITEMS[-1]
        assert await stored.types() == ["message", "tool_call", "tool_result"]

        agent = writer(tmp_path, ["a"], "Made.")
        items = (await run(agent, "Go", session)).to_input_list()
        assert agent.model.calls[0].input == ITEMS[:-1] + said("Go")
        assert len(await stored.turns()) == 3 + 1
        assert [await session.pop_item() for _ in items] == items[::-1]
        assert await stored.history() == []


async def test_a_claude_session_loads_and_goes_on_with_nothing_twice(released):
    from agent_sidecar_protocol.adapters.claude import SidecarSessionStore

    async with released as client:
        store, log = SidecarSessionStore(client), transcript()
        assert await store.load(KEY) == await store.load(SUBAGENT) == log.records
        assert await store.list_subkeys(KEY) == [SUBAGENT["subpath"]]
        log.turn("three")
        for key in (KEY, SUBAGENT):
            await store.append(key, log.records)
            assert await store.load(key) == log.records
        stored = Stored(client, f"claude-sdk/p/{log.id}")
        texts = [event.payload["content"] for event in await stored.history()]
        assert texts == ["one", "Well", "two", "Answered: two", "three", "Answered: three"]
        assert len(await stored.turns()) == 3
        [summary] = await store.list_session_summaries("p")
        assert summary["data"]["first_prompt"] == "one"
