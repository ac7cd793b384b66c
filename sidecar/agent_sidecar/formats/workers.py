"""Importing many files in several processes, which also leaves this one free to answer.

A worker is told a path on each line of its input, and answers each with a line. It ends with its
input, so it never outlives this process. Killing one is safe: a session is written in one step.
"""

import gc
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..sessions.indexing import Batch
from ..sessions.storage import Storage
from ..support.task import Task
from . import one_file
from .outcome import Outcome

_MOST_WORKERS = 4
_CANCEL_CHECK_SECONDS = 0.1
_BROKEN_PIPE = OSError if sys.platform == "win32" else BrokenPipeError  # there, it is EINVAL

_Worker = subprocess.Popen[str]


def attempt_all(
    root: Path, task: Task, paths: list[Path], unwanted: Collection[str]
) -> list[Outcome]:
    count = min(os.cpu_count() or 1, _MOST_WORKERS, len(paths))
    idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()

    def attempt(path: Path) -> Outcome:
        worker = idle.get()
        try:
            return _ask(worker, path)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, cancel_futures=True)
        for _ in range(count):
            idle.put(stack.enter_context(_started(root, unwanted)))
        outcomes: list[Outcome] = []
        for path, job in zip(paths, [threads.submit(attempt, one) for one in paths], strict=True):
            while True:
                task.step(path.name, len(outcomes) / len(paths))
                if wait([job], _CANCEL_CHECK_SECONDS).done:
                    break
            outcomes.append(job.result())
        return outcomes


@contextmanager
def _started(root: Path, unwanted: Collection[str]) -> Iterator[_Worker]:
    command = [sys.executable, "-P", "-m", __name__]
    worker = subprocess.Popen(  # in a session of its own, where Ctrl-C does not reach it
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    try:
        _tell(worker, json.dumps([str(root), list(unwanted)]))
        yield worker
        _tell(worker, "")
    except BaseException:
        worker.kill()
        raise
    finally:
        with suppress(_BROKEN_PIPE), worker:
            worker.wait()


def _tell(worker: _Worker, line: str) -> None:
    with suppress(_BROKEN_PIPE):  # its missing answer will show that it has died
        print(line, file=worker.stdin, flush=True)


def _ask(worker: _Worker, path: Path) -> Outcome:
    assert worker.stdout is not None
    _tell(worker, json.dumps(str(path)))
    if not (line := worker.stdout.readline()):
        raise SidecarError(ErrorKind.INTERNAL, f"the process that was importing {path} has died")
    answer = json.loads(line)
    if "kind" in answer:
        raise SidecarError(ErrorKind(answer["kind"]), answer["message"])
    return Outcome(**answer)


class _Paths:
    """A worker's input, which ends with an empty line. It is also its `Task`, with no progress."""

    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in sys.stdin:
            self._lines.put(line)
            if line == "\n":
                return
        os._exit(1)  # the parent has died, and an unfinished transaction leaves nothing

    def __iter__(self) -> Iterator[Path]:
        return (Path(json.loads(line)) for line in iter(self._lines.get, "\n"))

    def step(self, message: str, fraction: float) -> None:
        pass


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, Ctrl-C reaches it all the same
    gc.freeze()
    gc.set_threshold(100_000)  # records make many objects, and no cycles
    root, unwanted = json.loads(input())
    paths, passed_over = _Paths(), set(unwanted)
    with closing(Storage(Path(root), None)) as storage:
        batch = Batch(storage)
        for path in paths:
            try:
                outcome = one_file.attempt(storage, paths, path, passed_over, batch)
                answer = {name: getattr(outcome, name) for name in attrs.fields_dict(Outcome)}
                batch.add(outcome.sessions)
            except SidecarError as error:
                answer = {"kind": error.kind.value, "message": error.message}
            print(json.dumps(answer), flush=True)
        batch.flush()


if __name__ == "__main__":
    _serve()
