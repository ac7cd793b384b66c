"""The LangGraph checkpointer, against `langgraph-checkpoint-sqlite` syncing every commit."""

import argparse
import asyncio
import itertools
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import psutil
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph

from agent_sidecar_protocol.adapters.langgraph import SidecarSaver
from agent_sidecar_protocol.client import Sidecar

from ..measure import MB, Figure, medians, seconds
from ..workloads import size_on_disk

STEPS_PER_PROMPT = 10
"""The input, four tool calls with their results, and the answer."""
_DURABLE = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON"
_SOURCE = Path(argparse.__file__).read_text()
_WORDS = " ".join(filter(None, (line.partition("# ")[2] for line in _SOURCE.splitlines()))).split()
_threads = itertools.count()


class Counter(TypedDict):
    count: int


def run(folder: Path) -> Iterator[Figure]:
    with Sidecar(data_dir=folder / "ours") as sidecar, _connect(folder / "theirs") as connection:
        ours, theirs = SidecarSaver(sidecar), SqliteSaver(connection)
        for saver in ours, theirs:
            _chat(saver, STEPS_PER_PROMPT)  # loads their code
        for steps, rounds in (20, 9), (200, 5), (600, 3):
            chats = (partial(_chat, saver, steps) for saver in (ours, theirs))
            yield _against(f"an agent's {steps} steps", medians(*chats, rounds=rounds), at_most=1)
        chats = (partial(_processor_seconds, sidecar, saver) for saver in (ours, theirs))
        yield _against(
            "processor time for 200 steps, the sidecar's included", medians(*chats, rounds=5)
        )
        chats = partial(_async_ours, ours), partial(_async_theirs, folder / "theirs")
        yield _against("an async agent's 200 steps", medians(*chats, rounds=5), at_most=1)
        counts = (partial(_count, saver, 200) for saver in (ours, theirs))
        yield _against("200 steps of a state that is one number", medians(*counts, rounds=5))
        yield from _reads(sidecar, ours, theirs)
    yield from _disk(folder)


def _reads(sidecar: Sidecar, ours: SidecarSaver, theirs: SqliteSaver) -> Iterator[Figure]:
    chat, short, long = _new_thread(), _new_thread(), _new_thread()
    for saver in ours, theirs:
        _chat(saver, 200, chat)
    warm, cold, peer = medians(
        lambda: seconds(lambda: ours.get_tuple(chat)),
        lambda: seconds(lambda: SidecarSaver(sidecar).get_tuple(chat)),
        lambda: seconds(lambda: theirs.get_tuple(chat)),
        rounds=51,
    )
    yield _against("reading 200 messages", [warm, peer])
    yield _against("reading 200 messages that another process wrote", [cold, peer])
    _count(ours, 200, short)
    _count(ours, 2000, long)
    reads = (partial(seconds, partial(_read_anew, sidecar, one)) for one in (long, short))
    late, early = medians(*reads, rounds=201)
    work = "LangGraph, reading the latest of 2,000 steps against 200, with a state of fixed size"
    yield Figure(work, f"{late * 1000:.2f} ms and {early * 1000:.2f} ms", late / early, at_most=2)


def _read_anew(sidecar: Sidecar, thread: Any) -> None:
    assert SidecarSaver(sidecar).get_tuple(thread)


def _disk(folder: Path) -> Iterator[Figure]:
    class Opaque(JsonPlusSerializer):
        """With a serializer of the host's own, no conversation is recorded."""

    def size(name: str, steps: int, serde: Any = None) -> int:
        with Sidecar(data_dir=folder / name) as sidecar:
            _chat(SidecarSaver(sidecar, serde=serde), steps)
        return size_on_disk(folder / name)

    for steps, target in (20, {}), (200, {"at_most": 0.33}):
        with _connect(folder / f"theirs-{steps}") as connection:
            _chat(SqliteSaver(connection), steps)
        ours, theirs = size(f"ours-{steps}", steps), size_on_disk(folder / f"theirs-{steps}")
        work = f"LangGraph, disk after an agent's {steps} steps, against its SQLite saver"
        yield Figure(work, f"{ours / MB:.2f} MB and {theirs / MB:.2f} MB", ours / theirs, **target)
    bare = size("bare", 200, Opaque())
    work = "LangGraph, disk with the searchable conversation against without"
    yield Figure(work, f"{ours / MB:.2f} MB and {bare / MB:.2f} MB", ours / bare, at_most=2)


def _against(work: str, times: list[float], **target: float) -> Figure:
    ours, theirs = times
    measured = f"{ours * 1000:,.1f} ms and {theirs * 1000:,.1f} ms"
    return Figure(f"LangGraph, {work}, against its SQLite saver", measured, ours / theirs, **target)


def _connect(folder: Path) -> closing[sqlite3.Connection]:
    folder.mkdir()
    connection = sqlite3.connect(folder / "checkpoints.db", check_same_thread=False)
    connection.executescript(_DURABLE)
    return closing(connection)


def _new_thread() -> Any:
    return {"configurable": {"thread_id": str(next(_threads))}, "recursion_limit": 10_000}


def _agent(saver: Any, steps: int) -> tuple[Any, list[Any]]:
    """A graph that reads source code in pieces of 0.2 to 4 KB, and its prompts."""
    chance = random.Random(1)

    def prose(words: int) -> str:
        return " ".join(chance.choices(_WORDS, k=words))

    def model(state: MessagesState) -> Any:
        count = len(state["messages"])
        usage = {"input_tokens": 300 * count, "output_tokens": 90, "total_tokens": 300 * count + 90}
        about = {"usage_metadata": usage, "response_metadata": {"model_name": "scripted"}}
        if (count + 1) % STEPS_PER_PROMPT == 0:
            return {"messages": [AIMessage(prose(120), **about)]}
        call = {"id": f"call_{chance.getrandbits(96):x}", "name": "read", "args": {"line": count}}
        return {"messages": [AIMessage(prose(20), tool_calls=[call], **about)]}

    def tools(state: MessagesState) -> Any:
        start, call = chance.randrange(len(_SOURCE) - 4000), state["messages"][-1].tool_calls[0]
        output = _SOURCE[start : start + chance.randrange(200, 4000)]
        return {"messages": [ToolMessage(output, tool_call_id=call["id"], name="read")]}

    graph = StateGraph(MessagesState).add_node(model).add_node(tools)
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", lambda s: "tools" if s["messages"][-1].tool_calls else END)
    prompts = [{"messages": [HumanMessage(prose(30))]} for _ in range(steps // STEPS_PER_PROMPT)]
    return graph.compile(saver), prompts


def _chat(saver: Any, steps: int, thread: Any = None) -> float:
    (graph, prompts), thread = _agent(saver, steps), thread or _new_thread()
    taken = seconds(lambda: [graph.invoke(one, thread, durability="sync") for one in prompts])
    assert len(graph.get_state(thread).values["messages"]) == steps
    return taken


def _processor_seconds(sidecar: Sidecar, saver: Any) -> float:
    def used() -> float:
        return time.process_time() + sum(psutil.Process(sidecar.pid).cpu_times()[:2])

    before = used()
    _chat(saver, 200)
    return used() - before


async def _async_chat(saver: Any) -> float:
    (graph, prompts), thread = _agent(saver, 200), _new_thread()
    start = time.perf_counter()
    for prompt in prompts:
        await graph.ainvoke(prompt, thread, durability="sync")
    return time.perf_counter() - start


def _async_ours(saver: SidecarSaver) -> float:
    return asyncio.run(_async_chat(saver))


def _async_theirs(folder: Path) -> float:
    async def chat() -> float:
        async with AsyncSqliteSaver.from_conn_string(str(folder / "checkpoints.db")) as saver:
            await saver.conn.executescript(_DURABLE)
            return await _async_chat(saver)

    return asyncio.run(chat())


def _count(saver: Any, steps: int, thread: Any = None) -> float:
    graph = StateGraph(Counter).add_node("add", lambda state: {"count": state["count"] + 1})
    graph.add_edge(START, "add")
    graph.add_conditional_edges("add", lambda state: "add" if state["count"] < steps else END)
    compiled = graph.compile(saver)
    return seconds(
        lambda: compiled.invoke({"count": 0}, thread or _new_thread(), durability="sync")
    )
