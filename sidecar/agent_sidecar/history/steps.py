"""The log as the steps of a conversation, newest first, read only as far as they are asked for."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import attrs

from agent_sidecar_protocol import Event
from agent_sidecar_protocol.framing import to_json

from ..store import events, roles
from ..store.database import Database
from ..store.events import END, JOB_START, JOB_STOP, MESSAGE, TOOL_CALL, TOOL_RESULT
from .conversation import NOTES, REASONING, TASK, is_by_model, is_system
from .event_log import live_range
from .job_reports import Exchange, JobReports, Told, is_real
from .turn_state import call_id
from .viewing import View, Viewing

_PAGE = 256
_KEPT_SYSTEM_MESSAGES = 8
"""From each end of the log. A host may add one to every turn."""


@attrs.frozen
class Step:
    """Events that stay or go together: one message, or a reply with a result after each call."""

    events: list[Event]
    told: Told = attrs.Factory(dict)
    place: int = attrs.field()
    """Steps are shown in this order."""

    @place.default
    def _where_it_began(self) -> int:
        first = self.events[0]
        return 0 if first.type == events.COMPACTION else first.sequence


class Steps:
    def __init__(self, db: Database, view: View) -> None:
        self._db, self._view = db, view
        self._viewing = Viewing(db, view)
        self._reset = events.last_of(db, events.RESET)
        self.live = live_range(db, self._reset)

    def __iter__(self) -> Iterator[Step]:
        """The summary, and then the rest from the newest to the oldest."""
        if self.live.compaction:
            yield Step([self.live.compaction])
        seen = set()
        for step in self._backward():
            if is_system(step.events[0]):
                seen.add(wording(step))
            yield step
        covered = [n for n in self._others if n <= self.live.after] if self.live.compaction else []
        for step in self._system_messages(covered[::-1]):
            if (words := wording(step)) not in seen:
                seen.add(words)
                yield step

    def essential(self) -> list[Step]:
        """What stays under any budget that can hold it, the most needed first."""
        db, after, count = self._db, self.live.after, _KEPT_SYSTEM_MESSAGES
        ends = self._others[:count] + self._others[count:][-count:]
        system: dict[str, Step] = {}
        for step in self._system_messages(ends):
            system.setdefault(wording(step), step)
        tasks = [roles.prompt_before(db), roles.prompt_after(db, after)]
        if self._view.for_api:
            tasks += events.newest(db, [TASK], 1, after)
        shown = (
            self._viewing.shown(events.read(db, n)) for n in dict.fromkeys(tasks) if n and n > after
        )
        prompts = [Step([event]) for event in shown if event]
        summary = [Step([self.live.compaction])] if self.live.compaction else []
        return [*summary, *prompts[:1], *system.values(), *prompts[1:]]

    def summarized_first_prompt(self) -> list[Step]:
        """The first prompt, placed before the summary, if that stands for it."""
        first = roles.prompt_after(self._db, self._reset)
        if first is None or first > self.live.after:
            return []
        prompt = self._viewing.shown(events.read(self._db, first))
        return [Step([prompt], place=-1)] if prompt else []

    @cached_property
    def _others(self) -> list[int]:
        return roles.of_others(self._db, self._reset)

    def _system_messages(self, sequences: list[int]) -> Iterator[Step]:
        shown = (self._viewing.shown(events.read(self._db, sequence)) for sequence in sequences)
        return (Step([event]) for event in shown if event and is_system(event))

    def _backward(self) -> Iterator[Step]:
        results, jobs, used_ids = _Results(), JobReports(self._view.call_of_child), set[str]()
        reply = _Reply()

        def finish() -> Iterator[Step]:
            nonlocal reply
            done, reply = reply, _Reply()
            if done.items:
                yield from self._steps_of(done, jobs, used_ids)
            yield from done.passed

        for event in self._events(results):
            if event.type == TOOL_RESULT:
                results.add(event)
                reply.is_sealed = True
            elif event.type == JOB_START:
                jobs.started(event)
            elif is_by_model(event):
                item = results.exchange(event) if event.type == TOOL_CALL else event
                if not reply.takes(item):
                    yield from finish()
                    reply.results_after = results.in_a_row
                reply.add(item)
                results.in_a_row = set()
            elif event.type != MESSAGE and reply.begins_with_call:
                if event.type == JOB_STOP:
                    jobs.stopped(event)
                reply.passed.append(Step([event]))
                reply.is_sealed = True
            else:
                yield from finish()
                if event.type == JOB_STOP:
                    jobs.stopped(event)
                elif event.type == MESSAGE:
                    jobs.pass_prompt()
                    results.in_a_row = set()
                yield Step([event])
        yield from finish()

    def _events(self, results: "_Results") -> Iterator[Event]:
        types = [MESSAGE, TOOL_CALL, TOOL_RESULT, JOB_START, JOB_STOP]
        types += [*NOTES, TASK] if self._view.for_api else []
        types += [REASONING] if self._view.signer else []
        yield from filter(
            None, map(self._viewing.shown, self._between(types, self.live.after, END))
        )
        # No summary can tell of a result that came after it, so that one's call comes back.
        for event in self._between([TOOL_CALL, TOOL_RESULT], self._reset, self.live.after + 1):
            if not results.waiting:
                return
            if event.type == TOOL_CALL and call_id(event) in results.waiting:
                yield from filter(None, [self._viewing.shown(event)])
            elif event.type == TOOL_RESULT and is_real(event):
                results.waiting.pop(call_id(event), None)

    def _between(self, types: Sequence[str], after: int, before: int) -> Iterator[Event]:
        while found := events.newest(self._db, types, _PAGE, after, before):
            yield from (events.read(self._db, sequence) for sequence in reversed(found))
            before = found[0]

    def _steps_of(self, reply: "_Reply", jobs: JobReports, used_ids: set[str]) -> Iterator[Step]:
        exchanges = [item for item in reversed(reply.items) if isinstance(item, Exchange)]
        jobs.answer(exchanges, reply.first.sequence)
        pieces = [
            Step(self._viewing.pair(item, used_ids), item.told)
            if isinstance(item, Exchange)
            else Step([item])
            for item in reply.items
        ]
        if self._view.for_api:
            told = {stop: fields for piece in pieces for stop, fields in piece.told.items()}
            yield Step([event for piece in reversed(pieces) for event in piece.events], told)
        else:
            yield from pieces


@attrs.define
class _Results:
    """The results whose calls have not been met yet."""

    waiting: dict[str, tuple[Event, int]] = attrs.Factory(dict)
    in_a_row: set[int] = attrs.Factory(set)
    """The numbers of those met since the last reply or prompt."""

    def add(self, result: Event) -> None:
        """The first real result wins, and one that says "interrupted" only where none came."""
        later = self.waiting.get(call_id(result))
        best = result if later is None or is_real(result) else later[0]
        self.waiting[call_id(result)] = best, result.sequence
        self.in_a_row.add(result.sequence)

    def exchange(self, call: Event) -> Exchange:
        return Exchange(call, *self.waiting.pop(call_id(call), (None, END)))


@attrs.define
class _Reply:
    """What the model gave in one answer, gathered from its end."""

    items: list[Event | Exchange] = attrs.Factory(list)
    results_after: set[int] = attrs.Factory(set)
    is_sealed: bool = False
    """Whether something else lies between its first item and the event at hand."""
    passed: list[Step] = attrs.Factory(list)
    """Notes and reports that came before it, or between its calls."""

    @property
    def first(self) -> Event:
        item = self.items[-1]
        return item.call if isinstance(item, Exchange) else item

    @property
    def begins_with_call(self) -> bool:
        return bool(self.items) and isinstance(self.items[-1], Exchange)

    def takes(self, item: Event | Exchange) -> bool:
        if not self.items:
            return False
        if isinstance(item, Exchange):
            # A call that is answered along with this reply's was running when those were made.
            is_next = self.begins_with_call and not self.is_sealed
            return is_next or item.answered_at in self.results_after
        was_cut = events.field(item, "stopReason") in ("aborted", "error")
        return not self.is_sealed and (self.begins_with_call or not was_cut)

    def add(self, item: Event | Exchange) -> None:
        self.items.append(item)
        self.is_sealed = False


def wording(system_message: Step) -> str:
    return to_json(system_message.events[0].payload["content"])
