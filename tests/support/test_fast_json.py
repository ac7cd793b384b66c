"""Writing JSON quickly must not cost the process its life."""

import subprocess
import sys

import pytest

OUT_OF_MEMORY = """
import psutil, resource
from agent_sidecar.support.fast_json import encode
encode(None)
text = "x" * 50_000_000
most = psutil.Process().memory_info().vms + 10_000_000
resource.setrlimit(resource.RLIMIT_AS, (most, most))
encode(text)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_running_out_of_memory_is_an_exception():
    ended = subprocess.run([sys.executable, "-c", OUT_OF_MEMORY], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.split()[-1:]) == (1, ["MemoryError"])
