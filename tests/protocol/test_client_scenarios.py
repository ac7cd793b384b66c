"""The scenarios that both clients must pass. `vscode-client/test/scenarios.test.ts` is the twin.

A step is a `call` that `gives` at least some fields or `fails` with a kind; a `kill` of the
process, perhaps during a call; or the next notice or hook that the host `hears`.
"""

import json
from pathlib import Path
from queue import SimpleQueue

import psutil
import pytest

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.client import Sidecar, SidecarDied
from agent_sidecar_protocol.converter import converter
from agent_sidecar_protocol.table import MESSAGES, call_named
from tests.harness import freeze
from tests.harness.process import PATIENCE

SCENARIOS = json.loads(Path(__file__).with_name("client_scenarios.json").read_bytes())
HEARD = (wire.SessionChanged, wire.WillDelete, wire.ProvideSandbox)


def narrowed(value, like):
    """`value` with only the fields that `like` has."""
    if isinstance(like, dict) and isinstance(value, dict):
        return {key: narrowed(value.get(key), like[key]) for key in like}
    if isinstance(like, list) and isinstance(value, list) and len(like) == len(value):
        return list(map(narrowed, value, like))
    return value


def handler(heard, answer):
    def handle(message):
        heard.put(converter.unstructure(message))
        if "throws" in answer:
            kind = answer["throws"]
            raise wire.SidecarError(wire.ErrorKind(kind), "no") if kind else RuntimeError()
        return answer.get("returns")

    return handle


def send(client, method, params):
    return client.submit(converter.structure(params, call_named(method)))


def take(client, step, heard):
    if "call" in step:
        reply = send(client, step["call"], step["params"])
        if "fails" in step:
            assert reply.exception().kind == step["fails"]
            return None
        return converter.unstructure(reply.result())
    if "hears" in step:
        return heard[step["hears"]].get(timeout=PATIENCE)
    freeze(process := psutil.Process(client.pid))
    reply = send(client, step.get("killDuring", "session/list"), step.get("params", {}))
    process.kill()
    assert isinstance(reply.exception(), SidecarDied)
    return None


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, tmp_path):
    scenario = SCENARIOS[name]
    providers = scenario.get("options", {}).get("sandboxProviders", [])
    client = Sidecar(
        data_dir=tmp_path, sandbox_providers=[wire.HostProvider(**one) for one in providers]
    )
    heard = {message.method: SimpleQueue() for message in HEARD}
    for method, answer in {"session/changed": {}, **scenario.get("hooks", {})}.items():
        client.on(MESSAGES[method], handler(heard[method], answer))
    with client:
        for step in scenario["steps"]:
            result = take(client, step, heard)
            if "gives" in step:
                assert narrowed(result, step["gives"]) == step["gives"], step
