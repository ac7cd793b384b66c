"""What all the sessions spent, by project, model or day."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import PurePath

from agent_sidecar_protocol import ListSessions, SidecarError, SumUsage, UsageGroup, UsageSums
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..history import usage
from ..store.failures import as_sidecar_errors
from . import listing
from .storage import Storage

_TOKENS = [name for name in usage.KEYS if name != "cost"]


class _Sum:
    def __init__(self) -> None:
        self.amounts: Counter[str] = Counter()
        self.sessions: set[str] = set()
        self.unpriced = 0.0

    @property
    def tokens(self) -> float:
        return sum(self.amounts[name] for name in _TOKENS)

    def add(self, session: str, amounts: dict[str, float]) -> None:
        self.amounts.update(amounts)
        self.sessions.add(session)
        if not amounts["cost"]:  # an agent that knows no price writes 0
            self.unpriced += sum(amounts[name] for name in _TOKENS)

    def group(self, name: str | None) -> UsageGroup:
        return UsageGroup(
            name=name,
            sessions=len(self.sessions),
            **{name: round(self.amounts[name]) for name in _TOKENS},
            cost=round(float(self.amounts["cost"]), 10) or None,
            unpriced_tokens=round(self.unpriced),
        )


def sum_usage(storage: Storage, request: SumUsage) -> UsageSums:
    total, warnings = _Sum(), list[str]()
    groups: defaultdict[str | None, _Sum] = defaultdict(_Sum)
    for session in dict.fromkeys(_sessions(storage, request.cwd, warnings)):
        try:
            with as_sidecar_errors(), storage.data_dir.reading(session) as (db, about):
                spent = usage.spending(db)
        except SidecarError as error:
            warnings.append(f"the session {session!r} is not counted: {error.message}")
            continue
        for event, model in spent:
            is_early = request.after is not None and event.at < request.after
            if is_early or (request.before is not None and event.at >= request.before):
                continue
            name = {"project": about.cwd, "model": model, "day": _day(event.at)}[request.by]
            amounts = usage.amounts_of(event)
            for one in (total, groups[name]):
                one.add(session, amounts)
    names = sorted(groups, key=lambda name: name or "")
    if request.by != "day":
        names.sort(key=lambda name: -groups[name].tokens)
    return UsageSums(
        groups=[groups[name].group(name) for name in names],
        total=total.group(None),
        warnings=warnings,
    )


def _sessions(storage: Storage, folder: str | None, warnings: list[str]) -> Iterator[str]:
    cursor = None
    while True:
        page = listing.list_sessions(storage, ListSessions(limit=MAX_PAGE_SIZE, cursor=cursor))
        warnings += (f"{one.folder} cannot be read, and is not counted" for one in page.unreadable)
        for info in page.sessions:
            if folder is None or (info.cwd and PurePath(info.cwd).is_relative_to(folder)):
                yield info.session
        if (cursor := page.next_cursor) is None:
            return


def _day(milliseconds: int) -> str | None:
    try:
        return date.fromtimestamp(milliseconds / 1000).isoformat()
    except (OverflowError, OSError, ValueError):  # an imported file may hold any number
        return None
