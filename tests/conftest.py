"""Fixtures for every test: data folders, spawned sidecars and the outside data."""

import sys
from collections import Counter
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.harness")

from tests.harness import Sidecar  # noqa: E402
from tests.harness.preloaded import Preloaded  # noqa: E402

pytest_plugins = ["tests.harness.windows"] if sys.platform == "win32" else []


@pytest.fixture(scope="session")
def shared_data():
    """Recordings of other programs, kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the recordings are not beside the checkout, in ../shared/data")
    return folder


@pytest.fixture
def data_dir(tmp_path):
    """A data directory that does not exist yet."""
    return tmp_path / "data"


@pytest.fixture(scope="session")
def preloaded(pytestconfig):
    """The parent that forks sidecars, on the systems where that is safe."""
    if sys.platform != "linux":
        yield None
        return
    parent = Preloaded(pytestconfig.rootpath)
    yield parent
    parent.close()


@pytest.fixture
def spawn(data_dir, preloaded):
    """Starts sidecars, on `data_dir` by default, that are yet to be initialized.

    With no options it forks them, which is quicker. Any option runs the program from its start.
    """
    started = []

    def start(data_dir=data_dir, **options):
        forks = preloaded and data_dir and not options
        started.append(preloaded.start(data_dir) if forks else Sidecar(data_dir, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def sidecar(spawn):
    """An initialized sidecar that the test has to itself."""
    return spawn().initialize()


@pytest.fixture
def cold_sidecar(spawn):
    """An initialized sidecar that has loaded only the code that it needs to start."""
    return spawn(args=["--stdio"]).initialize()


@pytest.fixture(scope="session")
def shared_sidecar(tmp_path_factory):
    """One sidecar for all the tests that keep to sessions of their own, since a spawn is slow."""
    process = Sidecar(tmp_path_factory.mktemp("shared") / "data")
    try:
        yield process.initialize()
        assert process.stop() == 0
    finally:
        process.kill()


@pytest.fixture
def session(shared_sidecar):
    """A new, open session of the shared sidecar."""
    return shared_sidecar.open()


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the fault tests at full length")
    parser.addoption("--real", action="store_true", help="install and run the real agents")
    parser.addoption("--newest", action="store_true", help="take their newest versions")


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


def pytest_terminal_summary(terminalreporter, config):
    if config.getoption("--long"):
        terminalreporter.section("counts, summed over each test's cases")
        sums = Counter()
        for report in terminalreporter.getreports("passed"):
            for name, count in report.user_properties:
                sums[report.nodeid.partition("[")[0].rpartition("/")[2], name] += count
        for (test, name), count in sorted(sums.items()):
            terminalreporter.line(f"{test}: {name}: {count:,}")


@pytest.fixture(params=["checkpoints", "edits"])
def play(request, project):
    """Plays a turn, recorded one way or the other."""
    if request.param == "edits":
        return project.edits
    return lambda turn, files: project.turn(turn, files, start=True)
