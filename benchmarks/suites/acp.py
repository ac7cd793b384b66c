"""What the ACP proxy adds to a streamed chunk's way from the agent to the editor."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from agent_sidecar_protocol import ListEvents, ListSessions, OpenSession
from agent_sidecar_protocol.client import Sidecar

from ..measure import Figure, medians

CHUNKS = 300

AGENT = f"""
import json, sys, time
for line in sys.stdin:
    request = json.loads(line)
    for _ in range({CHUNKS} if request["method"] == "session/prompt" else 0):
        time.sleep(0.005)
        content = {{"type": "text", "text": "@ "}}
        update = {{"sessionUpdate": "agent_message_chunk", "content": content}}
        chunk = {{"method": "session/update", "params": {{"sessionId": "s", "update": update}}}}
        print(json.dumps(chunk).replace("@", str(time.monotonic_ns())), flush=True)
    print(json.dumps({{"id": request["id"], "result": {{"sessionId": "s"}}}}), flush=True)
"""
BARE_RELAY = """
import os, subprocess, sys, threading
agent = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
def pump(source, target):
    while data := os.read(source, 65536):
        os.write(target, data)
threading.Thread(target=pump, args=[agent.stdout.fileno(), 1], daemon=True).start()
pump(0, agent.stdin.fileno())
agent.stdin.close()
agent.wait()
"""


def run(folder: Path) -> Iterator[Figure]:
    (project := folder / "project").mkdir()
    proxy = ["-m", "agent_sidecar", "acp", "--data-dir", str(folder / "data"), "--"]
    rounds = 5
    ours, bare = medians(
        *(partial(_chunk_seconds, relay, project) for relay in (proxy, ["-c", BARE_RELAY])),
        rounds=rounds,
    )
    with Sidecar(data_dir=folder / "data") as sidecar:
        said = []
        for listed in sidecar.call(ListSessions()).sessions:
            sidecar.call(OpenSession(session=listed.session, create=False))
            said += sidecar.call(ListEvents(session=listed.session, types=["message"])).events
    replies = [one.payload["content"] for one in said if one.payload["role"] == "assistant"]
    assert [len(reply.split()) for reply in replies] == [CHUNKS] * rounds, "chunks went unrecorded"
    yield Figure(
        "A chunk's median time through the ACP proxy, against a bare Python relay",
        f"{ours * 1e6:.0f} µs and {bare * 1e6:.0f} µs",
        ours / bare,
        at_most=3,
    )


def _chunk_seconds(relay: list[str], project: Path) -> float:
    """From the agent's write to the editor's read."""
    command = [sys.executable, *relay, sys.executable, "-c", AGENT]
    delays = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        requests: dict[str, Any] = {
            "session/new": {"cwd": str(project)},
            "session/prompt": {"sessionId": "s", "prompt": [{"type": "text", "text": "Go on."}]},
        }
        for number, (method, params) in enumerate(requests.items()):
            request = {"id": number, "method": method, "params": params}
            process.stdin.write(f"{json.dumps(request)}\n".encode())
            process.stdin.flush()
            for line in process.stdout:
                now, message = time.monotonic_ns(), json.loads(line)
                if "id" in message:
                    break
                delays.append(now - int(message["params"]["update"]["content"]["text"]))
        process.stdin.close()
        process.wait()
    return statistics.median(delays) / 1e9
