"""Memory and descriptors stay bounded under many sessions, a flood, or a host that won't read."""

import contextlib
import os
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.harness import Refused, frame, outcome, request, write_lock
from tests.harness.process import PATIENCE

MIB = 2**20
CAP = 512 * MIB


def peak_mib(sidecar):
    status = Path(f"/proc/{sidecar.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) // 1024


def wait_until_still(sidecar):
    """Returning early can only hide growth, never fail a test."""
    process, before = psutil.Process(sidecar.process.pid), None
    while (now := process.memory_info().rss // MIB) != before:
        before = now
        time.sleep(0.3)


@contextlib.contextmanager
def not_reading(sidecar):
    """Holds up the harness's reading thread, in which a reply's callback runs."""
    stopped, resume = threading.Event(), threading.Event()
    sidecar.expect("last").add_done_callback(lambda _: (stopped.set(), resume.wait()))
    sidecar.write(frame(request("last", "sidecar/whenIdle", {})))
    try:
        assert stopped.wait(PATIENCE)
        yield
    finally:
        resume.set()


def send_against(obstacle, sidecar, frames):
    """Give the bytes that the sidecar took while the obstacle stood. The rest follows after it."""
    taken = 0

    def send():
        nonlocal taken
        for data in frames:
            sidecar.write(data)
            taken += len(data)

    with ThreadPoolExecutor(1) as thread:
        with obstacle:
            sending = thread.submit(send)
            wait_until_still(sidecar)
            taken_meanwhile = taken
        sending.result()
    return taken_meanwhile


@pytest.mark.timeout(600)
def test_open_sessions_outnumber_descriptors(start, long, record_property):
    sidecar = start(NOFILE=256, DATA=CAP).initialize()
    names = [f"s{number}" for number in range(5000 if long else 300)]

    def on_each(method, params):
        calls = [(method, {"session": name, **params(name)}) for name in names]
        return [reply.result(PATIENCE) for reply in sidecar.pipeline(calls)]

    on_each("session/open", lambda _: {})
    on_each("metadata/set", lambda name: {"key": "name", "value": name})
    assert on_each("metadata/get", lambda _: {"key": "name"}) == names
    held = psutil.Process(sidecar.process.pid).open_files()
    assert sum(file.path.endswith("session.db-wal") for file in held) <= 32
    assert sorted(sidecar.listed(limit=len(names))) == sorted(names)
    record_property("sessions open with 256 descriptors", len(names))
    record_property("peak MiB", peak := peak_mib(sidecar))
    assert peak < 200


@pytest.mark.parametrize("size", [64 * 1024, 1], ids=["large writes", "tiny writes"])
def test_a_flood_waits_in_the_pipe(start, size, long, record_property):
    if size == 1 and not long:
        pytest.skip("filling the queue with tiny writes takes --long")
    session = start(DATA=CAP).initialize().open()
    sidecar, count = session.sidecar, 300_000 if size == 1 else 16_000 if long else 2000
    idle = peak_mib(sidecar)

    def write(value):
        params = {"session": session.id, "key": "k", "value": value}
        return frame({"jsonrpc": "2.0", "method": "metadata/set", "params": params})

    frames = [write("x" * size)] * count + [write("last")]
    assert send_against(write_lock(session.database), sidecar, frames) < 34 * MIB
    assert sidecar.call("sidecar/whenIdle")["failures"] == []
    assert session.call("metadata/get", key="k") == "last"
    record_property(f"MiB sent in {count:,} writes", sum(map(len, frames)) // MIB)
    record_property(f"MiB of growth in {count:,} writes", growth := peak_mib(sidecar) - idle)
    assert growth < 100


@pytest.mark.parametrize(
    ("key", "kind"), [(7, "invalidParams"), ("k", "sessionNotOpen")], ids=["refused", "failed"]
)
def test_calls_that_come_to_nothing_are_not_kept(start, key, kind):
    sidecar = start(DATA=CAP).initialize()
    idle = peak_mib(sidecar)
    for _ in range(100):
        refusal = sidecar.attempt("metadata/set", session="s", key=key, value="x" * 2 * MIB)
        assert refusal == Refused(kind)
    assert peak_mib(sidecar) - idle < 100


@pytest.mark.parametrize("method", ["metadata/get", "no/suchMethod"])
def test_unread_replies_stop_the_work(start, method, long, record_property):
    session = start(DATA=CAP).initialize().open()
    sidecar, value = session.sidecar, "x" * (MIB // 8)
    session.call("metadata/set", key="k", value=value)
    idle = peak_mib(sidecar)
    # A refusal is made as large as a result by the id that it has to repeat.
    expected, padding = (value, "") if method == "metadata/get" else (None, value)
    ids = [f"{number}{padding}" for number in range(2400 if long else 1000)]
    replies = [sidecar.expect(one) for one in ids]

    frames = (frame(request(one, method, {"session": session.id, "key": "k"})) for one in ids)
    send_against(not_reading(sidecar), sidecar, frames)
    assert all(outcome(reply) == (expected or Refused("methodNotFound")) for reply in replies)
    record_property(f"MiB of replies to {method}", len(ids) // 8)
    record_property(f"MiB of growth with {method}", growth := peak_mib(sidecar) - idle)
    assert growth < 100


@pytest.mark.parametrize("ending", ["stdin closed", "SIGTERM"])
def test_a_sidecar_ends_although_its_host_never_reads_again(start, ending, long):
    if not long:
        pytest.skip("waiting out the five seconds takes --long")
    session = start(DATA=CAP).initialize().open()
    session.call("metadata/set", key="k", value="x" * MIB)
    with not_reading(session.sidecar):
        session.pipeline([("metadata/get", {"key": "k"})] * 100)
        session.notify("turn/create", turnId="last")
        if ending == "SIGTERM":
            os.kill(session.sidecar.process.pid, signal.SIGTERM)
        else:
            session.sidecar.process.stdin.close()
        assert session.sidecar.process.wait(PATIENCE) == 0
    assert start().initialize().open(session.id).turn_ids() == ["last"]
