"""Generated input never brings an internal error, a hang, or a write where none was asked for."""

import importlib.util
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from agent_sidecar_protocol._loading import calls
from tests.acp.proxy import Proxy
from tests.faults.fuzzing import acp_stream
from tests.faults.fuzzing.mutating import mutate_input
from tests.faults.fuzzing.oddities import placed
from tests.harness import Refused, edit, event, local_turn, outcome
from tests.harness.importing import payloads
from tests.harness.project import read_tree, write_files
from tests.harness.workspace import Workspace

HOMES = "HOME USERPROFILE APPDATA LOCALAPPDATA XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME"
TOOL_HOMES = "CLAUDE_CONFIG_DIR CODEX_HOME PI_CODING_AGENT_DIR COPILOT_HOME"
RUNS = {
    "frames": (1500, 40_000),
    "params": (1000, 40_000),
    "readers": (10, 1200),
    "copies": (6, 1000),
    "archives": (12, 600),
    "hooks": (6, 300),
    "acp": (8, 800),
}
"""How many inputs each target gets, by default and with `--long`."""
CALLS_A_ROUND = 4
HUNG_SECONDS = 890
"""Less than pytest allows a test, so that a generator that hangs is killed, not left behind."""
# Sent last, so that the other methods still find what was seeded.
ENDINGS = ("session/close|session/delete|cleanup|prune", "delete|destroy|pause|move|truncate|remap")

pytestmark = pytest.mark.timeout(900)


def environment(home):
    return os.environ | dict.fromkeys(f"{HOMES} {TOOL_HOMES}".split(), str(home))


def run_module(name, folder, *arguments):
    """What it printed, as JSON."""
    fixed = {"PYTHONPATH": str(Path(__file__).parents[2]), "PYTHONHASHSEED": "0"}
    done = subprocess.run(
        [sys.executable, "-m", f"tests.faults.fuzzing.{name}", *map(str, arguments)],
        cwd=folder,
        env=environment(folder / "home") | fixed,
        capture_output=True,
        timeout=HUNG_SECONDS,
    )
    assert done.returncode == 0, (done.stderr[-3000:] + done.stdout).decode(errors="replace")
    return json.loads(done.stdout)


@pytest.mark.parametrize("target", RUNS)
def test_a_parser_takes_or_refuses_whatever_it_is_given(target, tmp_path, long, record_property):
    is_guided = long or target == "frames"  # whose mutator is libFuzzer's own
    if is_guided and not importlib.util.find_spec("atheris"):
        pytest.skip("atheris has no wheel for this platform")
    if target == "hooks" and sys.platform != "linux":
        pytest.skip("each hook runs in a fork, which is safe only on Linux")
    flags = ["--guided"] if is_guided else []
    counts = run_module("targets", tmp_path, target, tmp_path, RUNS[target][long], *flags)
    assert sum(counts.values()) == RUNS[target][long]
    assert [name for name in os.listdir(tmp_path) if not name.startswith("seed-")] == []
    record_property(f"{target}, all inputs", sum(counts.values()))
    for name, count in counts.items():
        record_property(name if name.startswith(target) else f"{target}, {name}", count)


@pytest.fixture
def proxy(data_dir, tmp_path):
    if sys.platform == "win32":
        pytest.skip("the test takes the agent's pipes over a Unix socket")
    (tmp_path / "home").mkdir()
    yield (started := Proxy(data_dir, tmp_path / "home"))
    started.kill()


def test_the_proxy_passes_any_stream_unchanged(proxy, tmp_path, sidecar, long, record_property):
    """One real proxy gets the odd connections in turn, each line cut in two at any byte."""
    folder, rng, count = tmp_path / "work", random.Random(1), 300 if long else 3
    write_files(folder, {"a.py": b"mine"})
    ends = {acp_stream.EDITOR: proxy.editor, acp_stream.AGENT: proxy.agent}
    files = read_tree(folder)
    for _ in range(count):
        for side, line in acp_stream.lines(mutate_input(acp_stream.SEED, rng), folder):
            cut = rng.randint(0, len(line))
            for piece in (line[:cut], line[cut:]):
                ends[side].passes(piece, ends[1 - side])
    for side, end in ends.items():  # a line may have lost its end
        end.passes(b"\n", ends[1 - side])

    prompt = proxy.open(folder, "last").prompt("Go", "last")
    proxy.say("Still here", "last")
    proxy.answer(prompt)
    assert proxy.exit() == 0
    assert not acp_stream.faults_in(proxy.log())
    said = payloads(sidecar.open("last.some-agent.acp", create=False), "message")
    assert [message["content"] for message in said] == ["Go", "Still here"]
    assert read_tree(folder) == files
    record_property("connections", count)


def seed(sidecar, scratch):
    """Make what `fuzzing.calls` takes to exist. Gives the ids that the sidecar chose."""
    work = Workspace(scratch / "work")
    session = sidecar.prepare(newSession="main", cwd=str(work))
    sidecar.prepare(newSession="child", callingSession="main")
    for turn in ("t0", "t1"):
        work.write("a.py", "old\n")
        session.call("checkpoint/create", turnId=turn, workspace=str(work), at="start")
        path = str(work.write("a.py", turn))
        session.call("fileEdit/store", edit=edit(turn, "c1", path, before="old\n", after=turn))
        session.call("checkpoint/create", turnId=turn, workspace=str(work), at="end")
    session.call("localTurn/insert", record=local_turn("l1", "t0"))
    session.call("attachment/put", name="word", content="")
    session.append(event("message", role="user", content="hello"))
    session.call("session/export", format="jsonl", targetPath=str(scratch / "saved.jsonl"))
    session.call("snapshot/export", target=str(scratch / "saved.tar"))
    ids = {
        provider: sidecar.call("sandbox/create", provider=provider, folder=str(work))["sandbox"]
        for provider in ("local", "memory")
    }
    return ids | {
        "snapshot": sidecar.call("sandbox/snapshot", provider="local", sandbox=ids["local"]),
        "rewind": session.call("session/revertFile", path=path, force=True)["undoId"],
        "checkout": sidecar.call("snapshot/checkout", source=str(scratch / "saved.tar"))["undoId"],
    }


def play(spawn, root, planned):
    """Yields each call with its outcome. The sidecar may write in `data` and `scratch/named`."""
    scratch = root / "scratch"
    for name in ("named", "home", "cwd"):
        (scratch / name).mkdir(parents=True)
    sidecar = spawn(root / "data", cwd=scratch / "cwd", env=environment(scratch / "home"))
    text = placed(json.dumps(planned), scratch / "named")
    for name, value in seed(sidecar.initialize(), scratch / "named").items():
        text = text.replace(f'"@{name}"', json.dumps(value))
    for method, params in json.loads(text):
        yield method, params, outcome(sidecar.pipeline([(method, params)])[0])
    assert sidecar.stop() == 0
    assert sorted(os.listdir(root)) == ["data", "scratch"]
    assert sorted(os.listdir(scratch)) == ["cwd", "home", "named"]
    assert os.listdir(scratch / "cwd") == os.listdir(scratch / "home") == []


def test_every_method_answers_generated_params(spawn, tmp_path, long, record_property):
    count = 10 * CALLS_A_ROUND if long else 3
    generated = run_module("calls", tmp_path, count)
    assert set(generated) == set(calls()) and all(generated.values())
    order = sorted(
        generated, key=lambda name: ([bool(re.search(one, name)) for one in ENDINGS], name)
    )
    counts, faults = Counter(), []
    for first in range(0, count, CALLS_A_ROUND):
        part = slice(first, first + CALLS_A_ROUND)
        planned = [(method, params) for method in order for params in generated[method][part]]
        for method, params, result in play(spawn, tmp_path / str(first), planned):
            counts["refused" if isinstance(result, Refused) else "answered"] += 1
            if result == Refused("internal"):
                faults.append(f"{method} {params!a:.400}: {result.message!a:.200}")
    assert not faults, "\n".join(faults)
    assert counts["answered"] > len(generated), "too few calls got past the checks"
    record_property("methods", len(generated))
    for name, number in counts.items():
        record_property(f"calls {name}", number)
