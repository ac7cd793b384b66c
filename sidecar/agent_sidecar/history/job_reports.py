"""Telling a parent's model how each subagent ended, once: as a call's result, or as a message."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import attrs

from agent_sidecar_protocol import Event
from agent_sidecar_protocol.framing import to_json

from ..store import events
from . import parts
from .turn_state import INTERRUPTED, call_id, tool_name

CallOfChild = Callable[[str], str | None]
"""Gives the id of the call that a child session says it was started by."""

Told = dict[int, set[str]]
"""By the number of a stop: those of its fields that a result gives the model."""

_FIELDS = ("error", "summary", "output")
_SUCCESSES = (None, "ok", "success", "completed")
_TELLING_LENGTH = 20
"""A shorter text may be in an earlier result by chance."""


@attrs.define
class Exchange:
    """A call as it is stored, and what has answered it."""

    call: Event
    result: Event | None
    answered_at: int
    """The number of its first result, even one that says "interrupted". `END` if it has none."""
    told: Told = attrs.Factory(dict)

    @property
    def real_result(self) -> Event | None:
        return self.result if self.result and is_real(self.result) else None


@attrs.define(eq=False)
class _Report:
    stop: Event
    call: str = ""
    """The call that started the job, where that is known."""
    started_at: int = 0
    is_told: bool = False


class JobReports:
    """Finds the call that waited for each job. It is shown the log from the end backwards."""

    def __init__(self, call_of_child: CallOfChild) -> None:
        self._call_of_child = call_of_child
        self._by_call: dict[str, list[_Report]] = {}
        self._by_job: dict[str, list[_Report]] = {}
        self._unlinked: list[_Report] = []
        self._nearby: list[_Report] = []
        """Those whose stop or start has been met since the last reply."""

    def stopped(self, stop: Event) -> None:
        report = _Report(stop)
        self._by_job.setdefault(stop.payload["jobId"], []).append(report)
        self._nearby.append(report)
        self._unlinked.append(report)
        self._link(report, events.field(stop, "toolCallId"))

    def started(self, start: Event) -> None:
        job = start.payload["jobId"]
        self._by_job[job] = [one for one in self._by_job.get(job, []) if not one.started_at]
        for report in self._by_job[job]:
            report.started_at = start.sequence
            self._nearby.append(report)
            self._link(report, events.field(start, "toolCallId"))

    def pass_prompt(self) -> None:
        """A call before a prompt has not started a job after it."""
        self._nearby = [report for report in self._nearby if not report.started_at]

    def answer(self, exchanges: list[Exchange], before: int) -> None:
        """Give one reply's unanswered calls the reports that they waited for.

        `before` is the number of the reply's first event.
        """
        if not all(one.real_result for one in exchanges):
            self._ask_children()
        for report, exchange, has_waited in self._candidates(exchanges):
            if report.is_told or report.stop.sequence < exchange.call.sequence:
                continue
            if result := exchange.real_result:
                fields = _fields_in(result, report.stop, has_waited)
            elif has_waited:
                exchange.result = _as_result(report.stop, exchange.call)
                fields = {"status", *_FIELDS}
            else:
                continue
            if fields:
                exchange.told[report.stop.sequence], report.is_told = fields, True
        self._nearby = [
            one for one in self._nearby if (one.started_at or one.stop.sequence) < before
        ]

    def _candidates(self, exchanges: list[Exchange]) -> Iterator[tuple[_Report, Exchange, bool]]:
        """The surest first, each with whether the call is known to concern the job."""
        for exchange in exchanges:
            for report in reversed(self._by_call.pop(call_id(exchange.call), [])):
                yield report, exchange, True
        for exchange in exchanges if self._by_job else []:
            for value in parts.arguments(events.field(exchange.call, "arguments")).values():
                for report in self._by_job.get(value, []) if isinstance(value, str) else []:
                    if report.started_at < exchange.answered_at:
                        yield report, exchange, True
        for report in reversed(self._nearby):
            running = [e for e in exchanges if e.call.sequence < report.started_at < e.answered_at]
            if len(running) == 1 and not report.call:
                yield report, running[0], True
            yield from ((report, exchange, False) for exchange in exchanges)

    def _link(self, report: _Report, call: Any) -> None:
        if call and isinstance(call, str) and not report.call:
            report.call = call
            self._by_call.setdefault(call, []).append(report)

    def _ask_children(self) -> None:
        """An older stop names no call, but its id from `restore/deliver` names the child."""
        for report in self._unlinked:
            kind, _, rest = (report.stop.id or "").partition(":")
            if kind == "delivered" and not (report.call or report.is_told):
                self._link(report, self._call_of_child(rest.rsplit(":", 2)[0]))
        self._unlinked = []


def names_a_job(event: Event) -> bool:
    return isinstance(events.field(event, "jobId"), str)


def is_real(result: Event) -> bool:
    return bool(events.field(result, "status") != INTERRUPTED)


def has_failed(stop: Any) -> bool:
    """`stop` is the payload."""
    return isinstance(stop, dict) and (
        stop.get("status") not in _SUCCESSES or bool(stop.get("error"))
    )


def as_message(stop: Event, told: Collection[str] = ()) -> Event | None:
    """With the fields that have not been told. None if there are none."""
    if all(name in told for name in ("status", *_given(stop))):
        return None
    payload = {"role": "user", "content": _words(stop, told), "jobId": stop.payload["jobId"]}
    return attrs.evolve(stop, type=events.MESSAGE, payload=payload)


def _as_result(stop: Event, call: Event) -> Event:
    payload = {
        "toolCallId": call_id(call),
        "name": tool_name(call),
        "status": "error" if has_failed(stop.payload) else "ok",
        "output": _words(stop),
    }
    return attrs.evolve(stop, type=events.TOOL_RESULT, payload=payload)


def _words(stop: Event, told: Collection[str] = ()) -> str:
    outcome = "failed" if has_failed(stop.payload) else "finished"
    lines = [
        f"{name.title()}: {parts.as_text(value)}"
        for name, value in _given(stop).items()
        if name not in told
    ]
    return "\n".join([f"[The subagent of job {stop.payload['jobId']} has {outcome}.]", *lines])


def _given(stop: Event) -> dict[str, Any]:
    return {name: value for name in _FIELDS if (value := stop.payload.get(name)) not in (None, "")}


def _fields_in(result: Event, stop: Event, has_waited: bool) -> set[str]:
    """Those of a stop's fields that a result repeats."""
    output = events.field(result, "output")
    said = parts.as_text(output)
    came_later = has_waited and result.sequence > stop.sequence

    def is_repeated(value: Any) -> bool:
        text = parts.as_text(value)
        if value == output or text == said:
            return has_waited or len(text) >= _TELLING_LENGTH
        if not isinstance(value, str) and parts.arguments(output) == value:
            return has_waited
        is_within = text in said or to_json(text)[1:-1] in said
        return is_within and (came_later or len(text) >= _TELLING_LENGTH)

    fields = {name for name, value in _given(stop).items() if is_repeated(value)}
    shows_failure = "error" in fields or events.field(result, "status") == "error"
    if (fields or came_later) and (shows_failure or not has_failed(stop.payload)):
        fields.add("status")
    return fields
