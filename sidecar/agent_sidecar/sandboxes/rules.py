"""The lifecycle's rules: what a start, an end or a provider's answer changes in the records.

A `Ledger` lasts one transaction and calls no provider. It leaves the actions to do in `queued`.
"""

import json
import uuid
from typing import Any, Literal

from agent_sidecar_protocol import ErrorKind, SandboxPolicy, SidecarError, StartSandbox

from ..store.sandboxes import Action, Box, Records, Run, Snapshot, Verb
from ..support import clock
from ..support.presence import Presence


class Ledger:
    def __init__(self, records: Records, presence: Presence) -> None:
        self.records = records
        self.queued: list[Action] = []
        self._presence = presence

    def known(self, provider: str, sandbox: str) -> Box:
        if box := self.records.latest(Box, provider=provider, id=sandbox):
            return box
        message = f"provider {provider!r} has no sandbox {sandbox!r}"
        raise SidecarError(ErrorKind.SANDBOX_NOT_FOUND, message)

    def alive(self, provider: str, sandbox: str) -> Box:
        if (box := self.known(provider, sandbox)).state == "destroyed":
            raise SidecarError(ErrorKind.SANDBOX_NOT_FOUND, f"sandbox {sandbox!r} is destroyed")
        return box

    def users(self, box: Box) -> list[Run]:
        return self.records.all(Run, box=box.key, is_open=True)

    def is_taken(self, provider: str, sandbox: str) -> bool:
        box = self.records.latest(Box, provider=provider, id=sandbox)
        return box is not None and box.state != "destroyed"

    def is_free(self, box: Box) -> bool:
        is_pending = self.records.all(Action, box=box.key, status="pending")
        return not is_pending and not self._is_in_use(box)

    def refuse_pending(self, box: Box) -> None:
        if action := self.records.latest(Action, box=box.key, status="pending"):
            raise _busy(box, f"action {action.id} is pending")

    def refuse_in_use(self, box: Box) -> None:
        self.refuse_pending(box)
        if self._is_in_use(box):
            raise _busy(box, "an open run or a fork uses it")

    def require_running(self, box: Box) -> None:
        self.refuse_pending(box)
        if box.state != "running":
            raise SidecarError(ErrorKind.SANDBOX_NOT_RUNNING, f"sandbox {box.id!r} is paused")

    def make(
        self,
        provider: str,
        options: Any,
        *,
        source: Box | None = None,
        folder: str | None = None,
        snapshot: str | None = None,
    ) -> Box:
        box = Box(provider=provider, label=_new_id(), from_folder=folder, from_snapshot=snapshot)
        box.has_options = options is not None
        if source:
            self.refuse_pending(source)
            box.source = source.key
        self.queue("fork" if source else "create", self.records.save(box))
        return box

    def start(
        self, request: StartSandbox, policy: SandboxPolicy, source: Box | None, parent: str | None
    ) -> Box:
        if source is None or request.mode == "fork":
            box = self.make(request.provider, request.options, source=source, folder=request.folder)
        elif request.mode == "inherit":
            self.require_running(box := source)
        else:
            self._take_over(box := source)
        run = self._open_run(request.session)
        if run.box is not None:
            message = f"session {request.session!r} has a sandbox: end its run first"
            raise SidecarError(ErrorKind.CONFLICT, message)
        run.box, run.mode, run.process = box.key, request.mode, self._presence.token
        if run.owns:
            box.policy, box.ttl_seconds = policy, request.ttl_seconds
            if parent is not None and policy == "pause-until-parent-close":
                run.parent = self._open_run(parent).key
        self.records.save(run)
        return self.records.save(box)

    def end(self, run: Run) -> None:
        run.is_open = False
        self.records.save(run)
        if run.box is not None:
            box = self.records.get(Box, run.box)
            if run.owns:
                self._apply_policy(run, box)
            self._settle(box, run.key)
        for held in self.records.all(Box, held_by=run.key):
            held.duty, held.held_by = "destroy", None
            self._settle(held, run.key)

    def demand(self, box: Box, duty: Literal["pause", "destroy"]) -> None:
        self.refuse_in_use(box)
        box.duty = duty
        self._settle(box)

    def queue(self, verb: Verb, box: Box, ending: int | None = None) -> None:
        self._supersede_failures(box)
        action_id = box.label if verb in ("create", "fork") else _new_id()
        process = self._presence.token
        action = Action(id=action_id, verb=verb, box=box.key, process=process, ending=ending)
        self.queued.append(self.records.save(action))

    def retry(self, action: Action, options: Any) -> None:
        box = self.records.get(Box, action.box)
        if action.is_superseded:
            raise SidecarError(ErrorKind.CONFLICT, "the sandbox has moved on since this action")
        self._fail_interrupted(box)
        if action.verb in ("pause", "destroy"):
            self.refuse_in_use(box)
        else:
            self.refuse_pending(box)
        if action.verb in ("create", "fork") and box.has_options and options is None:
            message = "params.options: this sandbox's options were not stored, so give them again"
            raise SidecarError(ErrorKind.INVALID_PARAMS, message)
        if options is not None:
            if action.verb not in ("create", "fork"):
                message = f"params.options: a {action.verb} takes none"
                raise SidecarError(ErrorKind.INVALID_PARAMS, message)
            box.has_options = True
            self.records.save(box)
        action.status, action.error, action.process = "pending", None, self._presence.token
        self.queued.append(self.records.save(action))

    def succeed(self, action: Action, sandbox: str | None, folder: str | None, state: Any) -> None:
        """`sandbox` and `folder` are those of one that was just made. `state` is the provider's."""
        box = self.records.get(Box, action.box)
        box.expires_at = None
        if state is not None:
            box.provider_state = json.dumps(state)
        match action.verb:
            case "create" | "fork":
                box.id, box.folder = sandbox, folder
            case "resume":
                box.state = "running"
            case "pause":
                box.state = "paused"
                _start_clock(box)
            case "destroy":
                _finish(box)
        action.status = "done"
        self._close(action, box)

    def fail(self, action: Action, error: SidecarError) -> None:
        box = self.records.get(Box, action.box)
        if error.kind == ErrorKind.SANDBOX_NOT_FOUND:
            if action.verb == "fork" and box.source is not None:
                self.records.save(_finish(self.records.get(Box, box.source)))
            elif box.id is not None:
                _finish(box)
                action.is_superseded = True
            elif action.verb == "create" and box.from_snapshot is not None:
                self._forget_snapshot(box.provider, box.from_snapshot)
        if action.verb in ("create", "fork"):
            box.duty = "destroy"  # it may be half made
        action.status, action.error = "failed", error.message
        self._close(action, box)

    def add_snapshot(self, box: Box, snapshot: str) -> None:
        self._forget_snapshot(box.provider, snapshot)  # a provider may use an id again
        self.records.save(Snapshot(id=snapshot, box=box.key, created_at=clock.now()))

    def _forget_snapshot(self, provider: str, snapshot: str) -> None:
        for row in self.records.all(Snapshot, id=snapshot, is_gone=False):
            if self.records.get(Box, row.box).provider == provider:
                row.is_gone = True
                self.records.save(row)

    def _close(self, action: Action, box: Box) -> None:
        self.records.save(action)
        self._settle(box)
        if action.verb == "fork" and box.source is not None:
            self._settle(self.records.get(Box, box.source))

    def _open_run(self, session: str) -> Run:
        run = self.records.latest(Run, session=session, is_open=True)
        return run or self.records.save(Run(session=session, process=self._presence.token))

    def _take_over(self, box: Box) -> None:
        self.refuse_pending(box)
        if owner := next((run for run in self.users(box) if run.owns), None):
            raise _busy(box, f"session {owner.session!r} owns it")
        self._supersede_failures(box)
        box.duty = box.held_by = box.expires_at = None
        if box.state == "paused":
            self.queue("resume", box)

    def _apply_policy(self, run: Run, box: Box) -> None:
        parent_ended = run.parent is not None and not self.records.get(Run, run.parent).is_open
        if box.id is None or box.policy == "destroy" or parent_ended:
            box.duty = "destroy"
        elif box.policy != "keep":
            box.duty, box.held_by = "pause", run.parent

    def _settle(self, box: Box, ending: int | None = None) -> None:
        """Save it, and turn its duty into an action unless something still stands in the way."""
        if box.duty and box.state != "destroyed":
            self._fail_interrupted(box)
            if self.is_free(box):
                if box.duty == "pause" and box.state == "paused":
                    _start_clock(box)
                else:
                    self.queue(box.duty, box, ending)
                box.duty = None
        self.records.save(box)

    def _is_in_use(self, box: Box) -> bool:
        forks = self.records.all(Action, status="pending", verb="fork")
        return bool(self.users(box)) or any(
            self.records.get(Box, fork.box).source == box.key and self._is_under_way(fork)
            for fork in forks
        )

    def _is_under_way(self, action: Action) -> bool:
        return action.process in self._presence.live_tokens()

    def _fail_interrupted(self, box: Box) -> None:
        for action in self.records.all(Action, box=box.key, status="pending"):
            if not self._is_under_way(action):
                action.status, action.error = "failed", "its sidecar died"
                self.records.save(action)

    def _supersede_failures(self, box: Box) -> None:
        """A stale destroy must not be retried on a sandbox that someone has since taken over."""
        for action in self.records.all(Action, box=box.key, status="failed"):
            action.is_superseded = True
            self.records.save(action)


def _start_clock(box: Box) -> None:
    never = 2**63 - 1
    box.expires_at = box.ttl_seconds and min(clock.now() + box.ttl_seconds * 1_000_000, never)


def _finish(box: Box) -> Box:
    box.state = "destroyed"
    box.folder = box.duty = box.held_by = box.expires_at = box.provider_state = None
    return box


def _new_id() -> str:
    return uuid.uuid4().hex


def _busy(box: Box, reason: str) -> SidecarError:
    return SidecarError(ErrorKind.SANDBOX_BUSY, f"sandbox {box.id!r} is busy: {reason}")
