"""The example host finishes its task after a kill, and repeats no effect."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "agent_host.py"
REPORT = "# Words\n- a.txt: 3\n- b.txt: 1\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.txt").write_text("one two three")
    (tmp_path / "b.txt").write_text("four")
    return tmp_path


def host(folder, *flags):
    """Its sidecar shares its stderr, so this returns only when both have ended."""
    command = [sys.executable, EXAMPLE, folder, *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_it_finishes_when_left_alone(folder):
    run = host(folder)
    assert run.returncode == 0, run.stderr
    assert (folder / "report.md").read_text() == REPORT


def test_it_is_killed_in_a_tool_call_and_finishes_with_restore(folder, spawn):
    killed = host(folder, "--crash")
    assert killed.returncode != 0
    assert killed.stdout.splitlines()[-1] == "counter calls append_to_report", killed.stderr

    restored = host(folder, "--restore")
    assert restored.returncode == 0, restored.stderr
    assert restored.stdout.splitlines() == [
        "lead calls wait_for_subagent",
        "counter calls read_report",
        "counter: The counts are in report.md.",
        "lead: The counts are in report.md.",
    ]
    assert (folder / "report.md").read_text() == REPORT

    sidecar = spawn(folder / ".sessions").initialize()
    assert sidecar.call("restore/list") == []
    events = sidecar.prepare(resumeLatest=True).events()
    assert [e["payload"]["status"] for e in events if e["type"] == "specialist_stop"] == ["ok"]


def test_a_write_that_did_not_last_is_made_again(folder):
    host(folder, "--crash")
    (folder / "report.md").unlink()
    assert host(folder, "--restore").returncode == 0
    assert (folder / "report.md").read_text() == REPORT
