"""The history that a model is given: which steps fit a budget, and the answer made of them."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain

import attrs

from agent_sidecar_protocol import Event, MessageFormat, Messages
from agent_sidecar_protocol.converter import converter
from agent_sidecar_protocol.framing import to_json, well_formed

from ..store import events, roles
from ..store.database import Database
from . import apis, clipping, conversation, job_reports
from .job_reports import CallOfChild
from .steps import Step, Steps, wording
from .viewing import View

_MIN_CLIP_BYTES = 128
_NEWEST_SHARE, _OLDER_SHARE = 2, 10
"""Where not all fits, a value of the newest step is cut to half the budget, others to a tenth."""


def history(
    db: Database,
    max_bytes: int | None = None,
    format: MessageFormat | None = None,
    *,
    is_watcher: bool = False,
    call_of_child: CallOfChild = lambda child: None,
) -> Messages:
    api = apis.APIS[format] if format else None
    view = View(
        for_api=api is not None,
        signer=api.signer if api else None,
        is_watcher=is_watcher,
        call_of_child=call_of_child,
    )
    steps, shape = Steps(db, view), _Shape(api)
    warnings, unread = steps.live.warnings, iter(steps)
    if max_bytes is None:
        return shape.answer(unread, warnings)
    read, is_all = _take(unread, shape, max_bytes)
    if is_all and (shape.size(whole := shape.answer(read, warnings)) <= max_bytes or not read):
        return whole
    budget = _Budget(shape, max_bytes)
    if not budget.fill(steps.essential(), chain(read, unread)):
        warnings = [*warnings, "maxBytes is too small for the system prompt, task and summary"]
    return attrs.evolve(shape.answer(budget.kept, warnings), trimmed=True)


def entries(db: Database, format: MessageFormat) -> list[conversation.Entry]:
    """The whole history in no API's shape, with the reasoning that this API takes back."""
    steps = Steps(db, View(for_api=True, signer=apis.APIS[format].signer))
    return apis.opened_by_user(conversation.entries(_in_order(steps)))


@attrs.frozen
class Excerpt:
    """A history that fits a budget. `apis.LEFT_OUT` stands where its middle was."""

    entries: list[conversation.Entry]
    messages_left_out: int = 0
    calls_left_out: int = 0
    is_clipped: bool = False
    """Whether a long text that was kept has lost its middle."""


def excerpt(db: Database, api: apis.Api, max_bytes: int, call_of_child: CallOfChild) -> Excerpt:
    """As `history`, but in no API's shape, and with the first prompt even before a summary."""
    steps = Steps(db, View(for_api=True, signer=api.signer, call_of_child=call_of_child))
    shape, opening = _Shape(api), steps.summarized_first_prompt()
    unread = chain(opening, steps)
    kept, is_all = _take(unread, shape, max_bytes)
    if is_all and shape.size(shape.answer(kept, [])) <= max_bytes:
        return Excerpt(conversation.entries(_in_order(kept)))
    budget = _Budget(shape, max_bytes)
    budget.fill(opening + steps.essential(), chain(kept, unread))
    shown = [event for step in budget.kept for event in step.events if event.sequence]
    present = {event.sequence for event in shown}.union(roles.of_others(db, steps.live.after))
    messages, calls = (
        len(set(events.newest(db, [type], events.END, steps.live.after)) - present)
        for type in (events.MESSAGE, events.TOOL_CALL)
    )
    return Excerpt(
        conversation.entries(_in_order(budget.kept)), messages, calls, budget.has_clipped
    )


@attrs.frozen
class _Shape:
    """What the answer is made of, and so what a budget counts."""

    api: apis.Api | None

    def answer(self, steps: Iterable[Step], warnings: list[str]) -> Messages:
        ordered = _in_order(steps)
        answer = Messages(events=[event for step in ordered for event in step], warnings=warnings)
        if self.api is None:
            return answer
        request = self.api.render(apis.opened_by_user(conversation.entries(ordered)))
        return attrs.evolve(answer, messages=request.messages, system=request.system)

    def size(self, answer: Messages) -> int:
        if self.api is None:
            return _size(answer.events)
        return _request_size(apis.Request(answer.messages or [], answer.system))

    def cost(self, step: Step, told: job_reports.Told | None = None) -> int:
        """The most that a step adds to the size."""
        if not (shown := _shown(step, told or {})):
            return 0
        if self.api is None:
            return _size(shown) - len("[")
        return _request_size(self.api.render(conversation.entries([shown])))


class _Budget:
    """Chooses what to keep of a history that does not fit whole."""

    def __init__(self, shape: _Shape, max_bytes: int) -> None:
        self._shape, self._max_bytes = shape, max_bytes
        self._room = max_bytes - (shape.cost(_gap(1)) if shape.api else len("["))
        self._reports: dict[int, Step] = {}
        self.kept: list[Step] = []
        self.has_clipped = False

    def fill(self, essential: list[Step], newest_first: Iterator[Step]) -> bool:
        """False if something essential had to go."""
        places = {step.place for step in essential}
        said = {wording(step) for step in essential if conversation.is_system(step.events[0])}
        others = (
            step
            for step in newest_first
            if step.place not in places
            and not (conversation.is_system(step.events[0]) and wording(step) in said)
        )
        newest = next(others, None)
        # The model cannot go on without the step that it has just taken, so room is left for it.
        least = self._shape.cost(_clipped(newest, _MIN_CLIP_BYTES)) if newest else 0
        is_complete = self._keep(essential, self._max_bytes, spare=least) or self._keep(
            essential, self._max_bytes
        )
        if not is_complete:
            for step in essential:
                self._keep([step], _MIN_CLIP_BYTES)
        share, oldest = _NEWEST_SHARE, events.END
        for step in chain([newest] if newest else [], others):
            if not self._keep([step], self._max_bytes // share):
                if self._shape.api and self.kept:
                    self.kept.insert(0, _gap(min(step.place, oldest)))
                break
            oldest = min(step.place, oldest)
            if any(map(conversation.is_by_model, step.events)):
                share = _OLDER_SHARE
        return is_complete

    def _keep(self, steps: list[Step], limit: int, spare: int = 0) -> bool:
        """Clip the steps to `limit`, and further until they fit. False if they never do."""
        while True:
            clipped = [_clipped(step, max(limit, _MIN_CLIP_BYTES)) for step in steps]
            cost = sum(self._shape.cost(step) - self._freed_by(step) for step in clipped)
            if cost <= self._room - spare:
                self.kept += clipped
                self.has_clipped |= clipped != steps
                self._reports |= {step.place: step for step in clipped if _is_report(step)}
                self._room -= cost
                return True
            if limit <= _MIN_CLIP_BYTES:
                return False
            limit = min(limit, cost) // 2

    def _freed_by(self, step: Step) -> int:
        """A report that was kept as a message gives its room to the result that tells it."""
        reports = [self._reports[stop] for stop in step.told if stop in self._reports]
        cost = self._shape.cost
        return sum(cost(report) - cost(report, step.told) for report in reports)


def _take(steps: Iterator[Step], shape: _Shape, max_bytes: int) -> tuple[list[Step], bool]:
    """Steps until they cannot all fit, and whether those are all."""
    # An API's messages take less room together than apart, and a result may repeat a report.
    room = reports_room = max_bytes * (2 if shape.api else 1)
    taken = []
    for step in steps:
        taken.append(step)
        if _is_report(step):
            reports_room -= shape.cost(step) // 2
        else:
            room -= shape.cost(step)
        if min(room, reports_room) < 0:
            return taken, False
    return taken, True


def _clipped(step: Step, limit: int) -> Step:
    return attrs.evolve(step, events=[clipping.clip(event, limit) for event in step.events])


def _gap(place: int) -> Step:
    note = Event(sequence=0, type=conversation.CONTEXT, payload={"content": apis.LEFT_OUT}, at=0)
    return Step([note], place=place)


def _in_order(steps: Iterable[Step]) -> list[list[Event]]:
    ordered = sorted(steps, key=lambda step: step.place)
    told = {stop: fields for step in ordered for stop, fields in step.told.items()}
    return [_well_formed(shown) for step in ordered if (shown := _shown(step, told))]


def _is_report(step: Step) -> bool:
    return step.events[0].type == events.JOB_STOP


def _shown(step: Step, told: job_reports.Told) -> list[Event]:
    """A subagent's report is a message, less what a result that was kept has told of it."""
    if not _is_report(step):
        return step.events
    message = job_reports.as_message(step.events[0], told.get(step.place, ()))
    return [message] if message else []


def _well_formed(step: list[Event]) -> list[Event]:
    text = to_json([[event.payload, event.id, event.turn_id] for event in step])
    if (mended := well_formed(text)) == text:
        return step
    return [
        attrs.evolve(event, payload=payload, id=id, turn_id=turn)
        for event, (payload, id, turn) in zip(step, json.loads(mended), strict=True)
    ]


def _size(step: list[Event]) -> int:
    return clipping.size(converter.unstructure(step, list[Event]))


def _request_size(request: apis.Request) -> int:
    system = 0 if request.system is None else clipping.size(request.system)
    return clipping.size(request.messages) + system
