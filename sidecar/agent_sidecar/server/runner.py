"""Running jobs: group commit, the guard that turns any exception into a reply, and the reply."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import takewhile

from agent_sidecar_protocol import ErrorKind, Notice, SidecarError

from ..sessions import recovery
from ..sessions.host import Host
from ..store.database import Database, WouldWait
from .context import Context
from .jobs import Job
from .outbox import Outbox
from .progress import Notify, Progress
from .replies import Replies, as_sidecar_error

_MAX_BATCH_REPLY_BYTES = 4 * 1024 * 1024
# These have nothing to do with what a transaction holds, so splitting it would not help.
_FAIL_TOGETHER = (ErrorKind.BUSY, ErrorKind.SESSION_NOT_OPEN)

Outcome = bytes | SidecarError
"""A reply's frame, or why there is none."""


class Runner:
    def __init__(self, host: Host, outbox: Outbox, replies: Replies, notify: Notify) -> None:
        self._host = host
        self._outbox = outbox
        self._replies = replies
        self._notify = notify

    def run(self, jobs: list[Job], may_block: bool) -> int:
        """Run and answer as many of the jobs as fit, and return how many."""
        self._outbox.wait_for_room()
        if jobs[0].handler.transactional:
            if not may_block and recovery.may_be_needed(self._host):
                return 0
            outcomes = self._run_together(jobs, may_block)
        else:
            outcomes = [self._run_alone(jobs[0])]
        frames = [
            outcome if isinstance(outcome, bytes) else self._replies.failure(job, outcome)
            for job, outcome in zip(jobs, outcomes, strict=False)
        ]
        self._outbox.send(b"".join(frames))
        return len(outcomes)

    def _run_alone(self, job: Job) -> Outcome:
        try:
            recovery.settle(self._host)
            with closing(Progress(job, self._notify)) as progress:
                take_failures = partial(self._replies.failed_writes.take, job.session, job.number)
                context = Context(
                    self._host, job.number, progress.step, self._announce, take_failures
                )
                return self._replies.success(job, job.handler.function(context, job.params))
        except Exception as error:
            return as_sidecar_error(error, job.params.method)

    def _announce(self, notice: Notice) -> None:
        self._outbox.send(self._replies.notice(notice))

    def _run_together(self, jobs: list[Job], may_block: bool) -> list[Outcome]:
        """One transaction for them all. Nothing is answered until it has committed."""
        first = jobs[0]
        assert first.session is not None
        try:
            if may_block and recovery.may_be_needed(self._host):
                recovery.settle(self._host)
            with self._host.sessions.transaction(
                first.session, write=first.params.writes, wait=may_block
            ) as db:
                outcomes = self._call_all(db, jobs)
        except WouldWait:
            return []
        except Exception as error:
            failure = as_sidecar_error(error, first.params.method)
            if len(jobs) > 1 and failure.kind not in _FAIL_TOGETHER:
                # Perhaps one write alone was too much for the disk: let each try by itself.
                for job in jobs:
                    job.alone = True
                return []
            # A read needs no lock, so it gets a try of its own.
            alike = takewhile(lambda job: job.params.writes == first.params.writes, jobs)
            return [failure for _ in alike]
        return outcomes

    def _call_all(self, db: Database, jobs: list[Job]) -> list[Outcome]:
        if len(jobs) == 1:  # its failure ends the transaction
            return [self._call(db, jobs[0])]
        try:
            # A savepoint for each call would copy each page that it touches, so that is kept for
            # a second try, once some call has failed.
            with db.savepoint():
                return _while_replies_fit(self._call, db, jobs)
        except Exception:
            if not db.in_transaction:
                raise
        return _while_replies_fit(self._attempt, db, jobs)

    def _attempt(self, db: Database, job: Job) -> Outcome:
        try:
            with db.savepoint():
                return self._call(db, job)
        except Exception as error:
            if not db.in_transaction:  # SQLite has rolled back the earlier jobs too
                raise
            return as_sidecar_error(error, job.params.method)

    def _call(self, db: Database, job: Job) -> bytes:
        return self._replies.success(job, job.handler.function(db, job.params))


def _while_replies_fit(
    run: Callable[[Database, Job], Outcome], db: Database, jobs: list[Job]
) -> list[Outcome]:
    outcomes, room = [], _MAX_BATCH_REPLY_BYTES
    for job in jobs:
        outcomes.append(outcome := run(db, job))
        if type(outcome) is bytes and (room := room - len(outcome)) < 0:
            break
    return outcomes
