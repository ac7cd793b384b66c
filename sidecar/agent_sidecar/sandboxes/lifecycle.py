"""Sandboxes from start to end: commit what is to be done, ask the provider, commit its answer."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import agent_sidecar_protocol as wire
from agent_sidecar_protocol import ErrorKind, SandboxCapability, SidecarError

from ..store.failures import explain
from ..store.sandboxes import Action, Box, Run, SandboxFile, Snapshot
from ..support import clock, layout
from ..support.presence import Presence
from . import views
from .host_provider import Unanswered
from .provider import Provider
from .providers import builtin
from .rules import Ledger


class Sandboxes:
    def __init__(
        self, file: Path, root: Path, presence: Presence, providers: Mapping[str, Provider]
    ) -> None:
        """`root` is the data directory, and `providers` are the host's own."""
        self._file = SandboxFile(file, layout.LOCKS.at(root) / "sandboxes")
        self._root = root
        self._presence = presence
        self._providers: dict[str, Provider | None] = dict(providers)
        self._providers_lock = threading.Lock()

    def close(self) -> None:
        self._file.close()

    def start(self, request: wire.StartSandbox, parent: str | None) -> wire.Sandbox:
        """`parent` is given for a subagent."""
        policy = request.policy or (request.default_policy if parent else None) or "destroy"
        if (request.source is None) != (request.mode == "new"):
            raise _invalid("source: every mode but new needs one, and new takes none")
        if request.folder is not None and request.mode != "new":
            raise _invalid("folder: it goes with the mode new")
        if request.options is not None and request.mode not in ("new", "fork"):
            raise _invalid("options: they go with the modes new and fork")
        if policy == "pause-until-parent-close" and parent is None:
            raise _invalid(f"policy: {policy} is for subagents")
        _require_folder(request.folder)
        with self._ledger(write=True) as ledger:
            name = request.source
            source = None if name is None else ledger.alive(request.provider, name)
            self._provider(request.provider, "fork" if request.mode == "fork" else None)
            if policy.startswith("pause") and request.mode != "inherit":
                self._provider(request.provider, "pause")
            box = ledger.start(request, policy, source, parent)
        if error := self._perform_all(ledger.queued, options=request.options):
            self.end(request.session, after=error)
            raise error
        return self._view(box)

    def end(self, session: str, after: SidecarError | None = None) -> wire.EndedRun:
        with self._ledger(write=True) as ledger:
            if (run := ledger.records.latest(Run, session=session)) is None:
                return wire.EndedRun(session=session, actions=[])
            if run.is_open:
                ledger.end(run)
        self._perform_all(ledger.queued, after)
        with self._file.transaction(write=False) as records:
            return views.ended(records, run)

    def create(
        self, provider: str, options: Any, *, folder: str | None = None, snapshot: str | None = None
    ) -> wire.Sandbox:
        _require_folder(folder)
        self._provider(provider, None if snapshot is None else "snapshot")
        with self._ledger(write=True) as ledger:
            box = ledger.make(provider, options, folder=folder, snapshot=snapshot)
        return self._complete(ledger, box, options)

    def fork(self, provider: str, sandbox: str, options: Any) -> wire.Sandbox:
        with self._ledger(write=True) as ledger:
            source = ledger.alive(provider, sandbox)
            self._provider(provider, "fork")
            box = ledger.make(provider, options, source=source)
        return self._complete(ledger, box, options)

    def pause(self, provider: str, sandbox: str, ttl_seconds: int | None) -> wire.Sandbox:
        with self._ledger(write=True) as ledger:
            box = ledger.alive(provider, sandbox)
            self._provider(provider, "pause")
            box.ttl_seconds = ttl_seconds
            ledger.demand(box, "pause")
        return self._complete(ledger, box)

    def resume(self, provider: str, sandbox: str) -> wire.Sandbox:
        with self._ledger(write=True) as ledger:
            box = ledger.alive(provider, sandbox)
            ledger.refuse_pending(box)
            if box.state == "paused":
                ledger.queue("resume", box)
        return self._complete(ledger, box)

    def destroy(self, provider: str, sandbox: str) -> wire.Sandbox:
        with self._ledger(write=True) as ledger:
            if (box := ledger.known(provider, sandbox)).state != "destroyed":
                ledger.demand(box, "destroy")
        return self._complete(ledger, box)

    def snapshot(self, provider: str, sandbox: str) -> str:
        with self._ledger(write=False) as ledger:
            ledger.refuse_pending(box := ledger.alive(provider, sandbox))
        snapshot = self._provider(provider, "snapshot").snapshot(sandbox)
        with self._ledger(write=True) as ledger:
            ledger.add_snapshot(box, snapshot)
        return snapshot

    def snapshots(self, session: str | None) -> list[wire.SandboxSnapshot]:
        with self._file.transaction(write=False) as records:
            rows = records.all(Snapshot, is_gone=False)
            if session is not None:
                boxes = {run.box for run in records.all(Run, session=session)}
                rows = [row for row in rows if row.box in boxes]
            return [views.snapshot(records, row) for row in rows]

    def running(
        self, provider: str, sandbox: str, needs: SandboxCapability | None = None
    ) -> Provider:
        """The provider of a sandbox that may be worked in now."""
        with self._ledger(write=False) as ledger:
            box = ledger.alive(provider, sandbox)
            found = self._provider(provider, needs)
            ledger.require_running(box)
        return found

    def get(self, provider: str, sandbox: str) -> wire.Sandbox:
        with self._ledger(write=False) as ledger:
            return views.sandbox(ledger.records, ledger.known(provider, sandbox))

    def survey(
        self, session: str | None, is_orphan: Callable[[str, str], bool]
    ) -> wire.SandboxList:
        """`is_orphan` is asked about each open run's session and process."""
        with self._file.transaction(write=False) as records:
            runs = [run for run in records.all(Run, is_open=True) if session in (None, run.session)]
            boxes = records.all(Box, state="running") + records.all(Box, state="paused")
            sandboxes = [
                views.sandbox(records, box, with_state=False)
                for box in sorted(boxes, key=lambda box: box.key)
                if box.id is not None and (session is None or any(r.box == box.key for r in runs))
            ]
            bindings = [views.binding(records, run) for run in runs]
        pairs = zip(runs, bindings, strict=True)
        orphans = [binding for run, binding in pairs if is_orphan(run.session, run.process)]
        return wire.SandboxList(sandboxes=sandboxes, bindings=bindings, orphans=orphans)

    def unfinished(self) -> list[wire.SandboxAction]:
        with self._file.transaction(write=False) as records:
            rows = records.all(Action, status="pending")
            rows += records.all(Action, status="failed", is_superseded=False)
            return [views.action(records, row) for row in sorted(rows, key=lambda row: row.key)]

    def retry(self, action_id: str, options: Any) -> wire.SandboxAction:
        with self._ledger(write=True) as ledger:
            if (action := ledger.records.latest(Action, id=action_id)) is None:
                raise SidecarError(ErrorKind.ACTION_NOT_FOUND, f"there is no action {action_id!r}")
            if action.status != "done":
                ledger.retry(action, options)
        self._perform_all(ledger.queued, is_retry=True, options=options)
        return self._outcomes([action])[0]

    def expire(self) -> list[wire.SandboxAction]:
        """A host's provider is left to a sidecar of that host."""
        with self._ledger(write=True) as ledger:
            for box in ledger.records.all(Box, state="paused"):
                is_due = box.expires_at is not None and box.expires_at <= clock.now()
                if is_due and ledger.is_free(box) and self._find_provider(box.provider):
                    box.expires_at = None
                    ledger.demand(box, "destroy")
        self._perform_all(ledger.queued)
        return self._outcomes(ledger.queued)

    @contextmanager
    def _ledger(self, *, write: bool) -> Iterator[Ledger]:
        with self._file.transaction(write=write) as records:
            yield Ledger(records, self._presence)

    def _find_provider(self, name: str) -> Provider | None:
        with self._providers_lock:
            if self._providers.get(name) is None:
                self._providers[name] = builtin(name, self._root)
            return self._providers[name]

    def _provider(self, name: str, needs: SandboxCapability | None = None) -> Provider:
        if (provider := self._find_provider(name)) is None:
            raise SidecarError(ErrorKind.NOT_SUPPORTED, f"there is no provider {name!r} here")
        if needs and needs not in provider.capabilities:
            message = f"provider {name!r} does not support {needs}"
            raise SidecarError(ErrorKind.NOT_SUPPORTED, message, operation=needs)
        return provider

    def _complete(self, ledger: Ledger, box: Box, options: Any = None) -> wire.Sandbox:
        if error := self._perform_all(ledger.queued, options=options):
            raise error
        return self._view(box)

    def _view(self, box: Box) -> wire.Sandbox:
        with self._file.transaction(write=False) as records:
            return views.sandbox(records, records.get(Box, box.key))

    def _outcomes(self, actions: list[Action]) -> list[wire.SandboxAction]:
        with self._file.transaction(write=False) as records:
            return [views.action(records, records.get(Action, row.key)) for row in actions]

    def _perform_all(
        self,
        actions: list[Action],
        after: SidecarError | None = None,
        *,
        is_retry: bool = False,
        options: Any = None,
    ) -> SidecarError | None:
        """Do each, and all that they set free, whatever fails. Gives the first failure."""
        errors = [self._perform(action, after, is_retry, options) for action in actions]
        return next(filter(None, errors), None)

    def _perform(
        self, action: Action, after: SidecarError | None, is_retry: bool, options: Any
    ) -> SidecarError | None:
        with self._file.transaction(write=False) as records:
            box = records.get(Box, action.box)
            source = None if box.source is None else records.get(Box, box.source).id
        made = folder = state = error = None
        try:
            if isinstance(after, Unanswered) and box.id is None:
                raise after  # it may yet be made, so finding nothing now would prove nothing
            provider = self._provider(box.provider)
            made, state = _ask(provider, action, box, source, is_retry, options)
            if made:
                folder = provider.folder(made)
        except Exception as raised:
            error = explain(raised) or SidecarError(ErrorKind.PROVIDER_FAILED, repr(raised))
        with self._ledger(write=True) as ledger:
            if made and ledger.is_taken(box.provider, made):
                error = SidecarError(ErrorKind.PROVIDER_FAILED, f"the id {made!r} is in use")
            if error:
                ledger.fail(action, error)
            else:
                ledger.succeed(action, made, None if folder is None else str(folder), state)
        self._perform_all(ledger.queued, error)
        return error


def _ask(
    provider: Provider, action: Action, box: Box, source: str | None, is_retry: bool, options: Any
) -> tuple[str | None, Any]:
    """Gives the id of a sandbox that it made, and the state that it reported."""
    if box.id is None:
        # No one has used what an earlier try left, and it may be half made.
        if (is_retry or action.verb == "destroy") and (remains := provider.find(box.label)):
            _destroy(provider, remains)
        if action.verb == "destroy":
            return None, None
        if source is not None:
            return provider.fork(source, box.label, options)
        if box.from_snapshot is not None:
            return provider.restore(box.from_snapshot, box.label, options)
        return provider.create(
            box.label, Path(box.from_folder) if box.from_folder else None, options
        )
    if action.verb == "pause":
        provider.pause(box.id, box.ttl_seconds)
    elif action.verb == "resume":
        return None, provider.resume(box.id)
    else:
        _destroy(provider, box.id)
    return None, None


def _destroy(provider: Provider, sandbox: str) -> None:
    try:
        provider.destroy(sandbox)
    except SidecarError as error:
        if error.kind != ErrorKind.SANDBOX_NOT_FOUND:
            raise


def _require_folder(folder: str | None) -> None:
    if folder is not None and not Path(folder).is_dir():
        raise _invalid(f"folder: {folder} is not a folder")


def _invalid(message: str) -> SidecarError:
    return SidecarError(ErrorKind.INVALID_PARAMS, f"params.{message}")
