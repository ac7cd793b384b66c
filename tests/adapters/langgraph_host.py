"""A graph that logs its tasks, and kills in one: `langgraph_host.py FOLDER VICTIM TASK`."""

import os
import sys
import threading
from pathlib import Path

import psutil
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

from agent_sidecar_protocol.adapters.langgraph import SidecarSaver
from agent_sidecar_protocol.client import Sidecar

THREAD = {"configurable": {"thread_id": "t"}}


def run(sidecar, folder, victims=(), fatal=None):
    """`quick` and `slow` share a step, and `slow` kills only once `quick` is stored."""
    quick_is_stored = threading.Event()

    class Saver(SidecarSaver):
        def put_writes(self, config, writes, task_id, task_path=""):
            super().put_writes(config, writes, task_id, task_path)
            if "quick" in task_path:
                quick_is_stored.set()

    def task(name):
        def work(state):
            if name == fatal:
                assert name != "slow" or quick_is_stored.wait(60)
                for victim in victims:
                    psutil.Process(sidecar.pid if victim == "sidecar" else os.getpid()).kill()
            with (folder / "finished").open("a") as log:
                print(name, file=log)
            return {"messages": [AIMessage(name)]}

        return work

    builder = StateGraph(MessagesState)
    for name in ("first", "quick", "slow", "last"):
        builder.add_node(name, task(name))
    builder.add_edge(START, "first").add_edge("first", "quick").add_edge("first", "slow")
    graph = builder.add_edge(["quick", "slow"], "last").compile(Saver(sidecar))
    prompt = None if graph.get_state(THREAD).next else {"messages": ["go"]}
    return [one.text for one in graph.invoke(prompt, THREAD, durability="sync")["messages"]]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with Sidecar(data_dir=folder / "data") as sidecar:
        run(sidecar, folder, sys.argv[2].split("+"), sys.argv[3])
