"""The Claude adapter under the real SDK and the program that it bundles."""

import sys

import pytest

from tests.agents.programs import PROGRAMS

pytestmark = pytest.mark.timeout(300)

SCENARIOS = [
    "a_subagent_a_compaction_and_a_rewind",
    "forks_of_every_kind",
    "a_command_and_a_background_subagent",
    "a_call_is_on_disk_while_it_runs",
    "a_turn_that_is_cut_off_has_an_end",
    "no_tool_runs_without_its_checkpoint",
    "the_store_alone",
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_real_host(scenario, request, tmp_path):
    if not request.config.getoption("--real"):
        pytest.skip("running the real agents takes --real")
    from tests.agents.agent import Agent  # it needs Linux

    agent, root = Agent(PROGRAMS["claude-code"], None, tmp_path / "agent"), request.config.rootpath
    host = ["-m", "tests.agents.claude_sdk_host", agent.home / "answers.jsonl", scenario]
    agent.inside(sys.executable, *host, readable=[root], environment={"PYTHONPATH": str(root)})
