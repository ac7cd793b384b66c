"""Sessions in the order of a tree, with forks and subagents below their parents."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent_sidecar_protocol import SessionInfo


def branches(sessions: Sequence[SessionInfo]) -> Iterator[tuple[str, SessionInfo]]:
    """Each session with the lines that lead to it. A family stands where its first member did."""
    by_id = {info.session: info for info in sessions}
    children = defaultdict(list)
    for info in sorted(sessions, key=lambda info: info.created_at):
        children[info.parent].append(info)
    shown = set()
    for info in sessions:
        climbed = {info.session}
        while info.parent in by_id and info.parent not in climbed:
            info = by_id[info.parent]
            climbed.add(info.session)
        waiting = [("", "", info)]
        while waiting:
            lead, below, info = waiting.pop()
            if info.session in shown:
                continue
            shown.add(info.session)
            yield lead, info
            for from_last, child in enumerate(reversed(children[info.session])):
                fork, rail = ("├ ", "│ ") if from_last else ("└ ", "  ")
                waiting.append((below + fork, below + rail, child))


def label(info: SessionInfo) -> str:
    """Its title, after whatever sets it apart."""
    marks = {
        "fork": info.kind == "fork",
        "subagent": info.kind == "child",
        "running": info.running,
        "interrupted": info.interrupted,
    }
    applying = ", ".join(mark for mark, applies in marks.items() if applies)
    title = info.title or info.agent or "Untitled"
    return f"({applying}) {title}" if applying else title
