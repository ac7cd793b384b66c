"""One call's progress, sent through pygls as LSP's `$/progress`."""

from collections.abc import Iterator
from contextlib import contextmanager

from lsprotocol import types
from pygls.progress import Progress

from ..engine.front_door import OnStep
from ..engine.jobs import Job


@contextmanager
def reporting(progress: Progress, job: Job) -> Iterator[OnStep]:
    """Nothing is sent unless the call has a `workDoneToken` and takes a step."""
    token: int | str | None = getattr(job.params, "work_done_token", None)
    last: tuple[str, int] | None = None

    def step(message: str, fraction: float) -> None:
        nonlocal last
        percentage = max(int(fraction * 100), last[1] if last else 0)  # LSP wants it never to fall
        if token is None or (message, percentage) == last:
            return
        if last:
            progress.report(
                token, types.WorkDoneProgressReport(message=message, percentage=percentage)
            )
        else:
            begin = types.WorkDoneProgressBegin(
                title=job.params.method, cancellable=True, message=message, percentage=percentage
            )
            progress.begin(token, begin)
        last = message, percentage

    try:
        yield step
    finally:
        if token is not None and last:
            progress.end(token, types.WorkDoneProgressEnd())
