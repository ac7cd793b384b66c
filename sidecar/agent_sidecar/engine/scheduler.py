"""One ordered queue a session, and the choice of which thread works on it.

A queue is worked on by one thread at a time. The dispatching thread takes the small calls itself,
as a hop to another thread costs more than they do; all else goes to a worker.

- A queue is `taken` from when a thread is due to work on it until that thread finds nothing to run.
  Whoever clears an obstacle wakes the queue, which does nothing if it is taken.
- A job that concerns other queues leaves a marker in each, and runs once all are reached. Entries
  are queued in the order received, so no two jobs can wait for each other.
- While a hook is unanswered, the queue's entries wait in `held`, so the host's new calls can run.
"""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from .handlers import IMPORTS, SideQueue
from .jobs import Job, RequestId

MAX_QUEUED_BYTES = 32 * 1024 * 1024
_MAX_QUEUED_BYTES_IN_HOOK = 128 * 1024 * 1024
_MAX_SIDE_WORKERS = 256
_MAX_BATCH_BYTES = 4 * 1024 * 1024

Run = Callable[[list[Job], bool], int]
"""Runs and answers the first jobs of a batch, blocking only if allowed. Returns how many."""


@attrs.define(eq=False)
class _Marker:
    """Stands in one queue for a job of another, which waits until the marker is reached."""

    job: Job
    blocks: bool
    reached: bool = False


@attrs.define(eq=False)
class _Queue:
    session: str | None
    entries: deque[Job | _Marker] = attrs.Factory(deque)
    held: deque[Job | _Marker] | None = None
    """While the host is being asked: the job that asked, and all that was queued behind it."""
    holds_writes: bool = False
    taken: bool = False


class Scheduler:
    def __init__(self, run: Run, workers: Executor) -> None:
        self._run = run
        self._workers = workers
        self._side_workers = ThreadPoolExecutor(_MAX_SIDE_WORKERS)
        self._queues: dict[str | None, _Queue] = {}
        self._requests: dict[RequestId | None, Job] = {}
        self._fresh: list[_Queue] = []
        self._bytes = 0
        self._large_sizes: list[int] = []
        self._hooks = 0
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._emptied = threading.Condition(self._lock)

    def submit(self, job: Job) -> None:
        """A job without a session waits for all that came before it, and holds up no session."""
        with self._lock:
            if self._hooks and self._bytes > _MAX_QUEUED_BYTES_IN_HOOK:
                raise SidecarError(ErrorKind.BUSY, "too much is queued: answer the sidecar first")
            if job.session is None or job.session is IMPORTS or job.other_sessions:
                awaited = {*job.other_sessions, *self._all_before(job)}
                for session in awaited - {job.session}:
                    job.awaited_queues += 1
                    self._append(session, _Marker(job, blocks=_holds_up(job, session)))
            self._append(job.session, job)
            self._bytes += job.size
            if job.size > _MAX_BATCH_BYTES:
                self._large_sizes.append(job.size)
            if job.id is not None:
                self._requests[job.id] = job

    def submit_own(self, job: Job) -> None:
        """From any thread, a job of the sidecar's own that is alone in its queue."""
        with self._lock:
            queue = self._queues[job.session] = _Queue(job.session, deque([job]))
            self._bytes += job.size
            self._wake(queue)

    def run_submitted(self, may_block: bool) -> None:
        """On the dispatching thread: run what is small, then wait while too much is queued."""
        fresh, self._fresh = self._fresh, []
        for queue in fresh:
            self._work(queue, may_block=may_block)
        if self._bytes > MAX_QUEUED_BYTES:
            with self._lock:
                # The answer to a hook can only be read by reading on.
                self._changed.wait_for(lambda: self._has_room() or self._hooks)

    def cancel(self, request: RequestId) -> Job | None:
        """Returns the job if it will now never run; one that has begun may still notice."""
        with self._lock:
            job = self._requests.get(request)
            if job is None or job.cancelled:
                return None
            job.cancelled = True
            if job.started:
                return None
            self._finish([job])
            if queue := self._queues.get(job.session):
                self._wake(queue)
            return job

    def is_asking_about(self, session: str | None) -> bool:
        queue = self._queues.get(session)
        return queue is not None and queue.held is not None

    @contextmanager
    def awaiting_host(self) -> Iterator[None]:
        """For a running job: however much is queued, input is read on until the answer comes."""
        with self._lock:
            self._hooks += 1
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._lock:
                self._hooks -= 1

    def wait_until_empty(self) -> None:
        with self._lock:
            self._emptied.wait_for(lambda: not self._queues)

    def _has_room(self) -> bool:
        """One large call is not counted, or it would keep every other session's from being read."""
        return self._bytes - max(self._large_sizes, default=0) <= MAX_QUEUED_BYTES

    def _all_before(self, job: Job) -> list[str | None]:
        if job.session is not None and job.session is not IMPORTS:
            return []
        waits_for_all = job.params.method == "sidecar/whenIdle"
        return [name for name in self._queues if waits_for_all or not isinstance(name, SideQueue)]

    def _hand_to_worker(self, queue: _Queue) -> None:
        workers = self._side_workers if isinstance(queue.session, SideQueue) else self._workers
        workers.submit(self._work, queue, may_block=True)

    def _append(self, session: str | None, entry: Job | _Marker) -> None:
        if (queue := self._queues.get(session)) is None:
            queue = self._queues[session] = _Queue(session)
        queue.entries.append(entry)
        if not queue.taken:
            queue.taken = True
            self._fresh.append(queue)

    def _wake(self, queue: _Queue) -> None:
        if not queue.taken:
            queue.taken = True
            self._hand_to_worker(queue)

    def _work(self, queue: _Queue, *, may_block: bool) -> None:
        while batch := self._take(queue, may_block):
            try:
                count = self._run(batch, may_block)
            except BaseException:  # Ctrl-C in a command must not leave the queue taken for good
                with self._lock:
                    self._finish(batch)
                    self._hand_to_worker(queue)
                raise
            with self._lock:
                self._finish(batch[:count])
                queue.entries.extendleft(reversed(batch[count:]))
                # A worker too goes to the back of the line, so that a flood starves no session.
                # Not after an open, whose connection might be given up before its turn came again.
                if queue.entries and (not count or (may_block and not _opens(batch[0]))):
                    self._hand_to_worker(queue)
                    return

    def _take(self, queue: _Queue, may_block: bool) -> list[Job]:
        """The next jobs to run together. If there are none, the queue is no longer the caller's."""
        with self._lock:
            first = self._clear_the_way(queue)
            if first is None:
                queue.taken = False
                if not queue.entries and queue.held is None:
                    del self._queues[queue.session]
                    if not self._queues:
                        self._emptied.notify_all()
                return []
            if first.slow and not may_block:
                self._hand_to_worker(queue)
                return []
            return _take_batch(queue.entries, first, may_block)

    def _clear_the_way(self, queue: _Queue) -> Job | None:
        """Deal with markers, cancelled jobs and hooks, up to a job that can run now."""
        while queue.entries:
            entry = queue.entries[0]
            if isinstance(entry, _Marker):
                if not entry.reached:
                    entry.reached = True
                    entry.job.awaited_queues -= 1
                    if waiting := self._queues.get(entry.job.session):
                        self._wake(waiting)
                if entry.blocks and not entry.job.finished:
                    return None
            elif not entry.finished:
                # Hold this write, or the pending deletion would erase it once it is acknowledged.
                if queue.held and (entry.hook or (queue.holds_writes and entry.params.writes)):
                    queue.held.append(queue.entries.popleft())
                    continue
                if entry.awaited_queues:
                    return None
                if entry.hook is None:
                    return entry
                self._ask_host(queue, entry)
                continue
            queue.entries.popleft()
        return None

    def _ask_host(self, queue: _Queue, job: Job) -> None:
        ask, job.hook, job.started = job.hook, None, True
        assert ask is not None
        if (answer := ask()) is None:
            return
        queue.held, queue.entries = queue.entries, deque()
        behind = itertools.islice(queue.held, 1, None)
        queue.holds_writes = any(map(_may_recreate, behind))
        self._hooks += 1
        self._changed.notify_all()
        answer.add_done_callback(lambda _: self._resume(queue))

    def _resume(self, queue: _Queue) -> None:
        with self._lock:
            held, queue.held = queue.held, None
            # What the host sent before its answer goes first, unless it is tied to other queues.
            sent = list(queue.entries)
            plain = list(itertools.takewhile(_is_plain, sent))
            queue.entries = deque([*plain, *(held or ()), *sent[len(plain) :]])
            self._hooks -= 1
            self._wake(queue)

    def _finish(self, jobs: list[Job]) -> None:
        if self._bytes > MAX_QUEUED_BYTES:
            self._changed.notify_all()
        requests = self._requests
        for job in jobs:
            job.finished = True
            self._bytes -= job.size
            if job.size > _MAX_BATCH_BYTES:
                self._large_sizes.remove(job.size)
            if requests.get(job.id) is job:
                del requests[job.id]
            if job.other_sessions:
                for blocked in filter(None, map(self._queues.get, job.other_sessions)):
                    self._wake(blocked)


def _holds_up(job: Job, session: str | None) -> bool:
    is_alike = isinstance(job.session, SideQueue) == isinstance(session, SideQueue)
    return is_alike and session in job.other_sessions


def _take_batch(entries: deque[Job | _Marker], first: Job, may_block: bool) -> list[Job]:
    """Reads join a write's transaction, but never wait for a lock on behalf of a later write."""
    batch, room, writes = [first], _MAX_BATCH_BYTES - first.size, first.params.writes
    entries.popleft()
    first.started = True
    if first.handler.transactional and not first.alone:
        while entries and room >= 0:
            job = entries[0]
            if type(job) is not Job or job.finished or not job.handler.transactional:
                break
            if (job.slow and not may_block) or (not writes and job.params.writes):
                break
            entries.popleft()
            job.started = True
            batch.append(job)
            room -= job.size
    return batch


def _opens(job: Job) -> bool:
    return job.params.method == "session/open"


def _is_plain(entry: Job | _Marker) -> bool:
    return isinstance(entry, Job) and not entry.other_sessions and entry.hook is None


def _may_recreate(entry: Job | _Marker) -> bool:
    if isinstance(entry, _Marker):
        return entry.blocks
    return entry.params.writes and entry.params.method != "session/close"
