"""The session for openai-agents, under the SDK's own Runner with a scripted model."""

from agent_sidecar_protocol import GetMessages, GetSessionInfo, OpenSession, SearchSessions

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


async def test_only_an_item_makes_the_session(client):
    session = new_session("absent", client)
    await session.add_items([])
    await session.clear_session()
    assert await session.pop_item() is None
    assert await session.get_items() == []
    assert await client.call(GetSessionInfo(session="absent")) is None
