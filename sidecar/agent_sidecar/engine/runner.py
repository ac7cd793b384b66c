"""Running jobs: group commit, and the guard that turns any exception into an answer."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..recovery import pending, settling
from ..store.database import Database, WouldWait
from .context import Context
from .errors import cancelled, error_to_send
from .front_door import FrontDoor
from .jobs import Job
from .state import EngineState

_MAX_BATCH_REPLY_BYTES = 4 * 1024 * 1024
# These have nothing to do with what a transaction holds, so splitting it would not help.
_FAIL_TOGETHER = (ErrorKind.BUSY, ErrorKind.SESSION_NOT_OPEN)

Outcome = Any
"""A reply as the front door has encoded it, or a `SidecarError`."""


class Runner:
    def __init__(self, state: EngineState, door: FrontDoor) -> None:
        self._state = state
        self._storage = state.storage
        self._door = door

    def run(self, jobs: list[Job], may_block: bool) -> int:
        """Run and answer as many of the jobs as fit, and return how many."""
        self._door.wait_for_room()
        if not jobs[0].handler.transactional:
            outcomes = [self._run_alone(jobs[0])]
        elif may_block or not pending.may_need_settling(self._storage):
            outcomes = self._run_together(jobs, may_block)
        else:
            return 0
        if outcomes:
            self.answer(jobs[: len(outcomes)], outcomes)
        return len(outcomes)

    def answer(self, jobs: list[Job], outcomes: list[Outcome]) -> None:
        for place, job in enumerate(jobs):
            if job.id is None and isinstance(error := outcomes[place], SidecarError):
                method, session = job.params.method, getattr(job.params, "session", None)
                outcomes[place] = self._state.failed_writes.add(job.number, method, session, error)
        self._door.deliver(jobs, outcomes)

    def _run_alone(self, job: Job) -> Outcome:
        try:
            settling.settle(self._storage)
            with self._door.progress(job) as report:

                def step(message: str, fraction: float) -> None:
                    if job.cancelled:
                        raise cancelled()
                    report(message, fraction)

                context = Context(self._state, job.number, step)
                return self._door.encode(job, job.handler.function(context, job.params))
        except Exception as error:
            return error_to_send(error, job.params.method)

    def _run_together(self, jobs: list[Job], may_block: bool) -> list[Outcome]:
        """One transaction for them all. Nothing is answered until it has committed."""
        first = jobs[0]
        assert first.session is not None
        try:
            if may_block and pending.may_need_settling(self._storage):
                settling.settle(self._storage)
            with self._storage.sessions.transaction(
                first.session, write=first.params.writes, wait=may_block
            ) as db:
                outcomes = self._call_all(db, jobs)
        except WouldWait:
            return []
        except Exception as error:
            failure = error_to_send(error, first.params.method)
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
            return error_to_send(error, job.params.method)

    def _call(self, db: Database, job: Job) -> Outcome:
        if job.cancelled:  # while its batch waited for the session's lock
            return cancelled()
        return self._door.encode(job, job.handler.function(db, job.params))


def _while_replies_fit(
    run: Callable[[Database, Job], Outcome], db: Database, jobs: list[Job]
) -> list[Outcome]:
    outcomes, room = [], _MAX_BATCH_REPLY_BYTES
    for job in jobs:
        outcomes.append(outcome := run(db, job))
        if type(outcome) is bytes and (room := room - len(outcome)) < 0:
            break
    return outcomes
