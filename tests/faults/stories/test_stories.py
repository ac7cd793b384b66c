"""Turns, rewinds, undos, checkouts, kills and a full disk, all together."""

import json
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and mount namespaces")

# Without its capabilities, root too is stopped by a read-only folder.
_MOUNT = (
    'mount -t tmpfs -o size=256m,huge=never tmpfs "$0"'
    ' && exec setpriv --bounding-set=-all --inh-caps=-all "$@"'
)


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(48 if metafunc.config.getoption("--long") else 3))


@pytest.mark.timeout(900)
def test_a_story_keeps_every_promise(seed, long, tmp_path, pytestconfig, record_property):
    (tmp_path / "disk").mkdir()
    story = [sys.executable, "-m", "tests.faults.stories.story", tmp_path, str(seed)]
    story.append("80" if long else "30")
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, tmp_path / "disk"]
    if shutil.which("unshare") and not subprocess.run([*launcher, "true"]).returncode:
        story = [*launcher, *story, "--small-disk"]
    done = subprocess.run(story, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    counts = json.loads(done.stdout)
    for name, count in {"stories": 1, **counts}.items():
        record_property(name, count)
    assert counts["session/rewind"], "the story never rewound"
