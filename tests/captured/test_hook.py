"""A hook never harms its agent, and what went wrong can be found out."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_sidecar.captured import health
from tests.faults.test_full_disk import SmallDisk
from tests.harness import query, write_lock
from tests.harness.project import shell, write_files


def failure(agent, root=None):
    return health.read(root or agent.data_dir, agent.tool).last_failure.cause


@pytest.mark.parametrize(
    "payload",
    [b"", b"\xff{", b"[]", b"[" * 100_000, b'{"hook_event_name": "Stop", "session_id": 1}'],
    ids=len,
)
def test_a_bad_payload_is_named(agent, payload):
    assert agent.feed(payload) == ""
    assert "input was refused" in failure(agent)


def test_a_payload_over_the_limit_is_named(agent):
    assert agent.feed(agent.payload("UserPromptSubmit", prompt="x" * 64 * 2**20)) == ""
    assert "over 64 MiB" in failure(agent)


@pytest.mark.parametrize("words", [[], ["nobody"], ["codex", "--unknown", "--data-dir"]])
def test_a_usage_error_exits_with_0(agent, words):
    env = os.environ | {"AGENT_SIDECAR_DATA_DIR": str(agent.data_dir)}
    done = subprocess.run([*agent.command()[:4], *words], input=b"", capture_output=True, env=env)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_hook_that_fires_twice_acts_once(agent, run):
    for event in ("UserPromptSubmit", "Stop"):
        with ThreadPoolExecutor() as both:
            list(both.map(agent.feed, [agent.payload(event, prompt="one", prompt_id="p")] * 2))
    assert len(run("show").json["turns"]) == 1
    assert health.read(agent.data_dir, agent.tool).last_failure is None


def test_a_turn_without_git_is_marked_and_a_bare_rewind_does_not_pass_over_it(agent, run):
    agent.turn("one", "echo 1 > a")
    agent.feed(agent.payload("UserPromptSubmit", prompt="two"), PATH="")
    shell(agent.folder, "rm notes")
    agent.stop()
    assert "git is not installed" in failure(agent)
    left = agent.tree()
    assert "turn @2 went without a checkpoint: git is not" in run("rewind", code=1).err
    assert agent.tree() == left
    assert [one["path"] for one in run("rewind").json["changes"]] == ["a"]


def test_a_stop_whose_prompt_was_missed_does_not_close_the_turn_before(agent, run):
    agent.prompt("one", prompt_id="first")
    shell(agent.folder, "echo by hand > mine")
    agent.stop(prompt_id="second")
    assert run("rewind", "--dry-run", code=1).json["conflicts"][0]["path"] == "mine"


def test_a_home_folder_is_passed_over(start, tmp_path):
    write_files(tmp_path / "home", {"diary": b"private"})
    agent = start(folder=tmp_path / "home")
    agent.prompt("one")
    assert "home folder" in failure(agent)
    assert not (agent.data_dir / "checkpoints").exists()


def test_a_bulky_folder_is_passed_over(agent):
    for number in range(20):
        with open(agent.folder / f"sparse{number}", "wb") as file:
            file.truncate(60 * 2**20)
    agent.prompt("one")
    assert "more than 1 GiB" in failure(agent)


def test_a_locked_or_newer_store_is_named(agent):
    agent.prompt("one")
    database = agent.data_dir / "agentSessionData" / agent.session / "session.db"
    with write_lock(database):
        agent.prompt("two")
    assert "lock" in failure(agent)
    query(database, "PRAGMA user_version = 999")
    agent.prompt("three")
    assert "upgrade agent-sidecar" in failure(agent)


def test_a_full_disk_is_named(start, spawn, tmp_path):
    (tmp_path / "disk").mkdir()
    disk = SmallDisk(spawn, tmp_path / "disk")
    inside = [
        "nsenter",
        f"--target={disk.sidecar.process.pid}",
        "-U",
        "-m",
        "--preserve-credentials",
    ]
    agent = start(data_dir=tmp_path / "disk" / "data")
    agent.feed(agent.payload("UserPromptSubmit", prompt="one"), inside)
    with disk.full():
        agent.feed(agent.payload("UserPromptSubmit", prompt="two"), inside)
    assert "Free some space" in health.read(disk.root / "data", agent.tool).last_failure.cure


def test_many_files_are_packed_and_freed_after_30_idle_days(start, run, sidecar, folder):
    write_files(folder, {f"many/{number}": b"text %d" % number for number in range(300)})
    old, recent = start(), start()
    old.prompt("one")
    shell(folder, "rm -r many")
    old.feed(old.payload("UserPromptSubmit", prompt="two"))
    recent.turn("other", "echo 1 > a")
    [pack] = old.data_dir.glob("checkpoints/*/repository/objects/pack/*.pack")
    run("show", old.session)

    then = int((time.time() - 31 * 86400) * 1e6)
    database = old.data_dir / "agentSessionData" / old.session / "session.db"
    query(database, "UPDATE checkpoints SET created_at = ?", then)
    query(database, "UPDATE session SET updated_at = ?", then)
    run("doctor")
    assert "30 idle days" in run("gc", terminal=True).out
    run("gc", "--empty-trash")
    assert sidecar.open(old.session).call("checkpoint/list") == []
    assert not pack.exists()
    assert len(run("rewind", recent.session).json["changes"]) == 1
