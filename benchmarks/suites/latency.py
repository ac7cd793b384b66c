"""Small reads of one session while another is forked or takes a large write, against idle."""

import asyncio
import itertools
import json
import math
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.client import AsyncSidecar, Sidecar
from agent_sidecar_protocol.framing import frame

from .. import floors
from ..contest import growth
from ..driver import Driver, encode
from ..libraries import add_session
from ..measure import MB, Figure, medians, seconds
from ..workloads import edit_params

TURNS = 1000
INTERVAL = 0.001
IDLE_READS = 300
ROUNDS = 7

_READ = {"jsonrpc": "2.0", "method": "metadata/get", "params": {"session": "read", "key": "k"}}

Submit = Callable[[wire.Call[Any]], Future[Any]]


def run(folder: Path) -> Iterator[Figure]:
    add_session(folder / "ours", "busy", TURNS)
    with (
        Driver.sidecar(folder / "ours") as sidecar,
        Sidecar(data_dir=folder / "blocking") as client,
        _async_client(folder / "async") as submit,
    ):
        blocking = partial(_client_reads_during, client.submit)
        awaiting = partial(_client_reads_during, submit)
        bare = partial(_reads_during, sidecar)
        works: list[tuple[str, float, Callable[[], list[float]]]] = [
            # Every row is set against this one, so a client's own time counts as a delay.
            ("idle", math.inf, lambda: bare(None)),
            (f"a fork of {TURNS:,} turns", 10, lambda: bare(_fork())),
            ("a 32 MB write", 25, lambda: blocking(_creation())),
            ("that write by the async client", 25, lambda: awaiting(_creation())),
            ("an edit of a 32 MB file", math.inf, lambda: blocking(_edit())),
            ("a 32 MB write in one frame", math.inf, lambda: bare(_write(32 * MB))),
        ]
        waits: dict[str, list[float]] = {work: [] for work, _, _ in works}
        for _, (work, _, measure) in itertools.product(range(ROUNDS), works):
            waits[work] += measure()
    idle = _p99(waits["idle"])
    for work, target, _ in works[1:]:
        busy = waits[work]
        yield Figure(
            f"A small read during {work}, against idle, p99",
            f"{_p99(busy) * 1e3:.2f} ms and {idle * 1e3:.2f} ms;"
            f" the worst of {len(busy):,} took {max(busy) * 1e3:.1f} ms",
            _p99(busy) / idle,
            at_most=target,
        )
    large = _write(32 * MB)
    body = large[large.index(b"{") :]
    alone = medians(
        partial(floors.through_a_pipe, large), partial(seconds, partial(json.loads, body))
    )
    for step, taken in zip(("Passing", "Parsing"), alone, strict=True):
        measured = f"{taken * 1e3:.0f} ms and {idle * 1e3:.2f} ms"
        yield Figure(f"{step} that frame, and no more, against idle", measured, taken / idle)
    yield from growth(
        f"That p99 during a fork of {TURNS * 10:,} turns against {TURNS:,}",
        folder / "fork",
        lambda sidecar, _: _p99(_reads_during(sidecar, _fork())),
        seed=lambda data_dir, scale: add_session(data_dir, "busy", TURNS * scale),
    )
    # Ten times 32 MB is more than a frame may hold.
    yield from growth(
        "That p99 during one frame of 32 MB against 3.2 MB",
        folder / "write",
        lambda sidecar, scale: _p99(_reads_during(sidecar, _write(3_200_000 * scale))),
    )


def _fork() -> bytes:
    return encode([("session/fork", {"session": "busy"})])[0]


def _write(size: int) -> bytes:
    """New noise each time, which can be neither shared nor compressed."""
    return encode([("fileEdit/store", edit_params("large", 0, b"", os.urandom(size)))])[0]


def _creation() -> wire.StoreFileEdit:
    return _store(b"", os.urandom(32 * MB))


def _edit() -> wire.StoreFileEdit:
    """Both sides are sent, and one is packed against the other."""
    before = os.urandom(32 * MB)
    return _store(before, before.replace(before[MB : MB + 20], b"changed"))


def _store(before: bytes, after: bytes) -> wire.StoreFileEdit:
    """The same call as `_write` makes."""
    edit = wire.FileEdit(
        turn_id="turn-0",
        tool_call_id="call-0",
        file_path="/project/main.py",
        kind="edit",
        before_content=before,
        after_content=after,
    )
    return wire.StoreFileEdit(session="large", edit=edit)


@contextmanager
def _async_client(data_dir: Path) -> Iterator[Submit]:
    client, loop = AsyncSidecar(data_dir=data_dir), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield lambda call: asyncio.run_coroutine_threadsafe(client.call(call), loop)
    finally:
        asyncio.run_coroutine_threadsafe(client.close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _p99(waits: list[float]) -> float:
    return sorted(waits)[math.ceil(len(waits) * 0.99) - 1]


def _client_reads_during(submit: Submit, write: wire.StoreFileEdit) -> list[float]:
    """As `_reads_during`, from when a host hands a client the bytes until the write's reply."""
    for session in "read", "large":
        submit(wire.OpenSession(session=session)).result()
    submit(wire.SetMetadata(session="read", key="k", value="v")).result()
    read = wire.GetMetadata(session="read", key="k")
    submit(read).result()
    replies: queue.SimpleQueue[tuple[float, object]] = queue.SimpleQueue()

    def note(due: float, reply: Future[Any]) -> None:
        replies.put((time.perf_counter() - due, reply.exception() or reply.result()))

    with ThreadPoolExecutor(1) as writer:
        start = time.perf_counter()
        written = writer.submit(lambda: (submit(write).result(), time.perf_counter())[1])
        for number in itertools.count(1):
            due = start + number * INTERVAL
            if written.done() and due > written.result():
                break
            if (early := due - time.perf_counter()) > 0:
                time.sleep(early)
                due = time.perf_counter()
            submit(read).add_done_callback(partial(note, due))
    waits, values = zip(*(replies.get() for _ in range(1, number)), strict=True)
    assert set(values) == {"v"}
    return list(waits)


def _reads_during(sidecar: Driver, slow_request: bytes | None) -> list[float]:
    """Reads fall due on a clock, answered or not, so that a stall counts for all that it delays."""
    for session in "read", "busy", "large":
        sidecar.open(session)
    sidecar.call("metadata/set", session="read", key="k", value="v")
    started: dict[int, float] = {}
    answered: dict[int | str, float] = {}
    finished = threading.Event()

    def send() -> None:
        start = time.perf_counter()
        sidecar.write(slow_request or b"")
        for number in itertools.count(1) if slow_request else range(1, IDLE_READS + 1):
            due = start + number * INTERVAL
            if finished.is_set() and due > answered.get(0, 0):
                break
            if (early := due - time.perf_counter()) > 0:
                time.sleep(early)
                due = time.perf_counter()  # oversleeping is no fault of the server's
            started[number] = due
            sidecar.write(frame(_READ | {"id": number}))
        sidecar.write(frame(_READ | {"id": "last"}))

    sender = threading.Thread(target=send)
    sender.start()
    try:
        while "last" not in answered:
            replies, now = sidecar.replies(), time.perf_counter()
            answered.update((reply["id"], now) for reply in replies)
            if 0 in answered:  # the slow request's id
                finished.set()
    finally:
        finished.set()
    sender.join()
    return [answered[number] - due for number, due in started.items()]
