"""Fixtures for every test: data folders, spawned sidecars and the outside data."""

from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.harness")

from tests.harness import Sidecar  # noqa: E402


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


@pytest.fixture
def spawn(data_dir):
    """Starts sidecars, on `data_dir` by default, that are yet to be initialized."""
    started = []

    def start(data_dir=data_dir, **options):
        started.append(Sidecar(data_dir, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def sidecar(spawn):
    """An initialized sidecar that the test has to itself."""
    return spawn().initialize()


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


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


def pytest_terminal_summary(terminalreporter, config):
    if config.getoption("--long"):
        terminalreporter.section("counts")
        for report in terminalreporter.getreports("passed"):
            for name, count in report.user_properties:
                terminalreporter.line(f"{report.head_line}: {name}: {count}")


@pytest.fixture(params=["checkpoints", "edits"])
def play(request, project):
    """Plays a turn, recorded one way or the other."""
    if request.param == "edits":
        return project.edits
    return lambda turn, files: project.turn(turn, files, start=True)
