"""The LangGraph checkpointer, under LangGraph's own suite and under real graphs."""

import datetime
import itertools
import operator
import os
import random
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

import psutil
import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, interrupt

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.adapters._langgraph import sessions
from agent_sidecar_protocol.adapters.langgraph import SidecarSaver
from agent_sidecar_protocol.client import AsyncSidecar, Sidecar
from tests.adapters import langgraph_host

THREAD = {"configurable": {"thread_id": "t", "checkpoint_ns": ""}}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two sidecars on one data directory."""
    data_dir = tmp_path_factory.mktemp("langgraph") / "data"
    with Sidecar(data_dir=data_dir) as one, Sidecar(data_dir=data_dir) as other:
        yield one, other


@pytest.fixture
def prefix():
    return uuid.uuid4().hex


@pytest.fixture
def saver(pair, prefix):
    return SidecarSaver(pair[0], prefix=prefix)


@pytest.fixture
def other(pair, prefix):
    """The same threads, through another process."""
    return SidecarSaver(pair[1], prefix=prefix)


@pytest.fixture
def ask(pair, prefix):
    return lambda call, **params: pair[0].call(call(session=f"{prefix}/t", **params))


def put(saver, parent, run=None, **values):
    checkpoint = empty_checkpoint() | {"channel_values": values}
    return saver.put(parent, checkpoint, {"run_id": run}, {})


def values(saver, config=THREAD):
    return saver.get(config)["channel_values"]


def text(seed):
    return random.Random(seed).randbytes(300).hex()


def stored_bytes(ask):
    return sum(map(len, ask(wire.GetManyMetadata, prefix="").values()))


def echo(saver, state=MessagesState):
    def answer(state):
        return {"messages": [AIMessage(f"re: {state['messages'][-1].text}")]}

    return StateGraph(state).add_node(answer).add_edge(START, "answer").compile(saver)


def said(graph, config=THREAD):
    return [message.text for message in graph.get_state(config).values["messages"]]


async def test_the_conformance_suite_passes_whole(data_dir):
    async with AsyncSidecar(data_dir=data_dir) as sidecar:

        @checkpointer_test(name="SidecarSaver")
        async def make():
            yield SidecarSaver(sidecar, prefix=uuid.uuid4().hex)

        results = (await validate(make)).results
    assert len(results) >= 8
    for name, result in results.items():
        assert (result.passed, result.failures, result.tests_skipped) == (True, [], 0), name


@pytest.mark.parametrize(("victims", "task"), [("host", "last"), ("sidecar+host", "slow")])
def test_no_finished_task_runs_again_after_the_host_is_killed(tmp_path, victims, task):
    host = subprocess.run([sys.executable, langgraph_host.__file__, tmp_path, victims, task])
    finished = tmp_path / "finished"
    assert host.returncode != 0
    assert {"first", "quick"} <= set(finished.read_text().split()) - {task}
    with Sidecar(data_dir=tmp_path / "data") as sidecar:
        assert langgraph_host.run(sidecar, tmp_path) == ["go", "first", "quick", "slow", "last"]
    assert sorted(finished.read_text().split()) == ["first", "last", "quick", "slow"]


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_graph_runs_on_when_the_sidecar_dies_under_a_write(tmp_path, is_stored):
    class Dying(Sidecar):
        """Dies before every fifth write is read, or after it is stored and before the reply."""

        writes = itertools.count(1)
        deaths = 0
        lock = threading.Lock()

        def call(self, call):
            with self.lock:
                return self.call_or_die(call)

        def call_or_die(self, call):
            is_write = isinstance(call, wire.Batch | wire.SetMetadata)
            if is_write and next(self.writes) % 5 == 0:
                if is_stored:
                    super().call(call)
                    call = wire.ListSessions()
                self.start()
                (process := psutil.Process(self.pid)).suspend()
                reply = self.submit(call)
                process.kill()
                self.deaths += 1
                reply.result()
            return super().call(call)

    with Dying(data_dir=tmp_path / "data") as sidecar:
        expected = ["go", "first", "quick", "slow", "last"]
        assert langgraph_host.run(sidecar, tmp_path) == expected
        state = values(SidecarSaver(sidecar))
        events = sidecar.call(wire.ListEvents(session="langgraph/t")).events
    assert sidecar.deaths >= 2
    assert [message.text for message in state["messages"]] == expected
    assert [event.payload["content"] for event in events] == expected
    assert sorted((tmp_path / "finished").read_text().split()) == sorted(expected[1:])


async def test_interrupts_subgraphs_and_time_travel_match_langgraph_s_own_saver(saver):
    class State(TypedDict):
        notes: Annotated[list, operator.add]

    async def story(saver):
        inner = StateGraph(State).add_node("ask", lambda _: {"notes": [interrupt("which?")]})
        outer = StateGraph(State).add_node("write", lambda state: {"notes": [text(1)]})
        outer.add_node("inner", inner.add_edge(START, "ask").compile())
        graph = outer.add_edge(START, "write").add_edge("write", "inner").compile(saver)
        await graph.ainvoke({"notes": [text(0)]}, THREAD)
        paused = await graph.aget_state(THREAD)
        await graph.ainvoke(Command(resume="this"), THREAD)
        branch = await graph.aupdate_state(paused.config, {"notes": ["edit"]}, as_node="write")
        await graph.ainvoke(None, branch)
        await graph.ainvoke(Command(resume="that"), THREAD)
        return [
            (one.checkpoint["channel_values"], [write[1] for write in one.pending_writes])
            async for one in saver.alist({"configurable": {"thread_id": "t", "checkpoint_ns": ""}})
        ]

    assert await story(saver) == await story(InMemorySaver())


def test_the_messages_are_a_conversation_that_can_be_searched(saver, ask, pair, prefix):
    usage = {"input_tokens": 30, "output_tokens": 5, "total_tokens": 35}
    usage["input_token_details"] = {"cache_read": 20}
    call = {"id": "c1", "name": "look", "args": {"odd": float("nan"), "raw": b"\xff"}}
    steps = [
        AIMessage("", tool_calls=[call], usage_metadata=usage),
        ToolMessage("no such animal", tool_call_id="c1", name="look", status="error"),
        AIMessage([{"type": "text", "text": f"Try {prefix}"}]),
    ]
    builder = StateGraph(MessagesState)
    builder.add_sequence([(str(n), lambda _, m=m: {"messages": m}) for n, m in enumerate(steps)])
    prompt = {"messages": [SystemMessage("Be brief."), HumanMessage("Find a\nquokka", id="p1")]}
    builder.add_edge(START, "0").compile(saver).invoke(prompt, THREAD)
    echo(saver).invoke({"messages": [HumanMessage("Thanks", id="p2")]}, THREAD)

    assert [(e.turn_id, e.type, e.payload.get("role")) for e in ask(wire.ListEvents).events] == [
        ("p1", "message", "system"),
        ("p1", "message", "user"),
        ("p1", "message", "assistant"),
        ("p1", "tool_call", None),
        ("p1", "provider_usage", None),
        ("p1", "tool_result", None),
        ("p1", "message", "assistant"),
        ("p2", "message", "user"),
        ("p2", "message", "assistant"),
    ]
    info, total = ask(wire.GetSessionInfo), ask(wire.GetUsage).total
    assert (info.title, info.interrupted) == ("Find a quokka", False)
    assert (total.input_tokens, total.cache_read_tokens, total.output_tokens) == (10, 20, 5)
    hits = pair[0].call(wire.SearchSessions(query=f"try {prefix}")).hits
    assert [hit.session for hit in hits] == [f"{prefix}/t"]


def test_an_encrypted_thread_shares_its_items_and_shows_no_text(pair, prefix, ask, saver):
    class Cipher:
        def encrypt(self, data):
            nonce = os.urandom(8)
            return "toy", nonce + self.decrypt("toy", nonce + data)

        def decrypt(self, name, data):
            return bytes(map(operator.xor, data[8:], random.Random(data[:8]).randbytes(len(data))))

    def secret():
        return SidecarSaver(pair[0], prefix=prefix, serde=EncryptedSerializer(Cipher()))

    messages, config = [HumanMessage(text(n)) for n in range(20)], THREAD
    for count in range(1, 21):
        config = put(secret(), config, messages=messages[:count])
    assert values(secret()) == {"messages": messages}
    assert stored_bytes(ask) < 20 * 1500
    assert ask(wire.ListEvents).events == []
    assert ask(wire.GetSessionInfo).title is None
    with pytest.raises(ValueError, match="encrypted"):
        saver.get(THREAD)


def test_any_series_of_edits_from_two_processes_reads_back_equal(saver, other):
    chance, fresh = random.Random(0), map(text, itertools.count())
    edits = [
        lambda items: [*items, next(fresh), "same"],
        lambda items: [*items, *itertools.islice(fresh, 30), None, b"\0", bytearray(b"x")],
        lambda items: items[2:],
        lambda items: [next(fresh) if chance.random() < 0.1 else one for one in items],
        lambda items: chance.sample(items, len(items)),
    ]
    kept = [(put(saver, THREAD, items=[]), {"items": []})]
    for step in range(90):
        parent, state = chance.choice(kept[-3:])
        state = {"items": chance.choice(edits)(state["items"]), "large": text(step // 9)}
        kept.append((put(chance.choice([saver, other]), parent, f"run{step % 4}", **state), state))
        if step == 80:
            other.delete_for_runs(["run0", "run3"])
            kept = [(config, state) for config, state in kept if saver.get(config)]
            assert len(kept) == 41
        if step == 40:
            saver.copy_thread("t", "copy")
            put(saver, {"configurable": {"thread_id": "copy"}}, **state | {"large": text(-1)})
    assert [one.checkpoint["channel_values"] for one in other.list(THREAD)][::-1] == [
        state for _, state in kept
    ]
    saver.copy_thread("t", "copy")
    for config, state in kept:
        assert (
            values(other, {"configurable": config["configurable"] | {"thread_id": "copy"}}) == state
        )


def test_a_message_that_is_changed_in_place_is_stored_again(saver, other):
    message, config, seen = AIMessage(text(1), id="m"), THREAD, []
    day, identifier = datetime.date(2020, 1, 1), uuid.uuid4()
    for value in (1, True, 1.0, str(day), day, str(identifier), identifier, {1}, b"", None):
        if value is None:
            message.extra = "a field of the host's own"
        else:
            message.additional_kwargs["value"] = value
        config = put(saver, config, messages=[message])
        seen.append(repr(message))
    stored = [one.checkpoint["channel_values"]["messages"][0] for one in other.list(THREAD)]
    assert list(map(repr, reversed(stored))) == seen


def test_pruning_frees_only_what_the_latest_lacks_even_under_a_writer(saver, other, ask):
    items, config = [text(n) for n in range(60)], THREAD
    with ThreadPoolExecutor(1) as pool:
        for start in range(55):
            pruning = pool.submit(other.prune, ["t"]) if start % 3 == 0 else None
            config = put(saver, config, window=items[start : start + 5])
            assert values(other) == {"window": items[start : start + 5]}
            assert not pruning or pruning.result() is None
    other.prune(["t"])
    assert values(other) == {"window": items[54:59]}
    assert stored_bytes(ask) < 10 * 600


def test_reading_the_latest_asks_no_more_of_a_long_thread(pair, prefix, saver, monkeypatch):
    def bytes_read():
        replies, call = [], pair[1].call
        with monkeypatch.context() as patch:
            patch.setattr(pair[1], "call", lambda one: replies.append(call(one)) or replies[-1])
            assert values(SidecarSaver(pair[1], prefix=prefix))["step"] == step
        return len(repr(replies))

    sizes, config = [], THREAD
    for step in range(100):
        config = put(saver, config, step=step, window=[text(step + n) for n in range(3)])
        if step in (9, 99):
            sizes.append(bytes_read())
    assert sizes[1] < 1.1 * sizes[0]


def test_a_delta_channel_survives_pruning_and_is_a_conversation(saver, other, ask):
    def fold(messages, writes):
        return add_messages(messages, [one for write in writes for one in write])

    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(fold, snapshot_frequency=4)]

    expected = []
    for number in range(5):
        config = THREAD | {"metadata": {"run_id": f"run{number}"}}
        echo(saver, State).invoke({"messages": [HumanMessage(str(number))]}, config)
        expected += [str(number), f"re: {number}"]
    with pytest.raises(wire.SidecarError, match="DeltaChannel"):
        saver.delete_for_runs(["run3"])
    saver.prune(["t"])
    assert 1 < len(list(saver.list(THREAD))) < 6
    assert said(echo(other, State)) == expected
    assert [event.payload["content"] for event in ask(wire.ListEvents).events] == expected
    assert len({event.turn_id for event in ask(wire.ListEvents).events}) == 5


def test_a_thread_that_another_process_has_open_is_emptied(saver, other, ask):
    echo(saver).invoke({"messages": [text(1)]}, THREAD)
    other.delete_thread("t")
    assert (stored_bytes(ask), ask(wire.ListEvents).events) == (0, [])
    echo(saver).invoke({"messages": [text(1)]}, THREAD)
    assert said(echo(other)) == [text(1), f"re: {text(1)}"]


def test_odd_threads_are_listed_and_only_a_few_stay_open(saver, pair, prefix, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_OPEN", 2)
    names = ["t", "a/b", "A b%2F", "x://y", "日本"]
    for name in names:
        put(saver, {"configurable": {"thread_id": name, "checkpoint_ns": name}}, name=name)
    with pytest.raises(wire.SidecarError, match="not open"):
        pair[0].call(wire.ListTurns(session=f"{prefix}/t"))
    places = [one.config["configurable"] for one in saver.list(None)]
    assert [(one["thread_id"], one["checkpoint_ns"]) for one in places][::-1] == [
        (name, name) for name in names
    ]
    assert saver.get({"configurable": {"thread_id": "absent"}}) is None
    assert pair[0].call(wire.GetSessionInfo(session=f"{prefix}/absent")) is None


@pytest.mark.parametrize("damage", [{"value": "1::AAAA"}, {"delete": True}])
def test_a_damaged_row_is_an_error_and_never_a_shorter_list(saver, other, ask, damage):
    put(saver, put(saver, THREAD, items=[text(1)]), items=[text(1), text(2)])
    ask(wire.SetMetadata, key=max(ask(wire.GetManyMetadata, prefix="langgraph/r/")), **damage)
    with pytest.raises(wire.SidecarError) as refusal:
        other.get(THREAD)
    assert refusal.value.kind is wire.ErrorKind.CORRUPT
