"""The `agent` fixture: each real program in turn, for a run with `--real`."""

import pytest

from tests.agents.programs import PROGRAMS


@pytest.fixture(params=PROGRAMS)
def agent(request, tmp_path):
    if not request.config.getoption("--real"):
        pytest.skip("installing and running the real agents takes --real")
    from tests.agents.agent import Agent  # these two need Linux
    from tests.agents.installing import installed

    program = PROGRAMS[request.param]
    executable = installed(program, newest=request.config.getoption("--newest"))
    return Agent(program, executable, tmp_path / "agent")
