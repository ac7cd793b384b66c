"""Programs that were written against the release run on today's sidecar, with either client."""

import re
import subprocess
import sys

import pytest

# The client's folder goes on this process's path alone, so the sidecar that it spawns is today's.
_RUN = """
import os, runpy, sys
client, *sys.argv = sys.argv[1:]
sys.path.insert(0, client)
import agent_sidecar_protocol
assert agent_sidecar_protocol.__file__.startswith(client)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(params=["its client", "today's client"])
def run(request, release, tmp_path, pytestconfig):
    top = release.folder if request.param == "its client" else pytestconfig.rootpath

    def run(program, *arguments):
        """The sidecar shares the program's stderr, so this returns only when both have ended."""
        command = [sys.executable, "-c", _RUN, top / "protocol", program, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_its_example_host_is_killed_and_finishes(run, release, tmp_path):
    (tmp_path / "a.txt").write_text("one two three")
    host = release.folder / "examples" / "agent_host.py"
    killed = run(host, tmp_path, "--crash")
    assert killed.stdout.splitlines()[-1:] == ["counter calls append_to_report"], killed.stderr
    restored = run(host, tmp_path, "--restore")
    assert (restored.returncode, restored.stderr) == (0, "")
    assert restored.stdout.splitlines() == [
        "lead calls wait_for_subagent",
        "counter calls read_report",
        "counter: The counts are in report.md.",
        "lead: The counts are in report.md.",
    ]
    assert (tmp_path / "report.md").read_text() == "# Words\n- a.txt: 3\n"


def test_the_programs_in_its_manual_run(run, release, tmp_path):
    page = (release.folder / "docs" / "python-client.md").read_text("utf-8")
    programs = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "manual.py").write_text("\n".join(programs), "utf-8")
    done = run("manual.py")
    assert (done.returncode, done.stderr) == (0, "")
    first, at_deletion = (re.findall(r"turn_id='(\w+)'", line) for line in done.stdout.splitlines())
    assert first == ["t1"]
    assert sorted(at_deletion) == sorted(f"t{number}" for number in range(100))
