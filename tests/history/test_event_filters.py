"""`event/list` by type, by turn and newest first."""

import itertools

import pytest

from tests.harness import Refused, event
from tests.harness.events import compaction

LOG = [("a", "t1"), ("b", "t1"), ("a", None), ("c", "t2"), ("a", "t2"), ("b", "t1"), ("a", "t2")]


def pages(session, **params):
    cursor = "before" if params.get("newestFirst") else "after"
    while True:
        page = session.call("event/list", limit=2, **params)
        yield from (one["sequence"] for one in page["events"])
        if page["nextCursor"] is None:
            return
        params[cursor] = page["nextCursor"]


def test_every_mix_of_filters_pages_through_the_right_events(session):
    session.append(*(event(kind) | {"turnId": turn} for kind, turn in LOG))
    for types, turn, newest in itertools.product(
        [None, [], ["a"], ["c", "a", "a"]], [None, "t1", "t2"], [False, True]
    ):
        wanted = [
            number
            for number, (kind, of) in enumerate(LOG, 1)
            if (types is None or kind in types) and turn in (None, of)
        ]
        found = list(pages(session, types=types, turnId=turn, newestFirst=newest))
        assert found == sorted(wanted, reverse=newest)
    assert list(pages(session, after=2, before=6, newestFirst=True)) == [5, 4, 3]
    assert session.attempt("event/list", turnId="none") == Refused("turnNotFound")


@pytest.mark.parametrize(("through", "shown"), [(1, [4, 3, 2]), (3, [4, 2])])
def test_a_compaction_hides_the_same_events_newest_first(session, through, shown):
    session.append(event("a"), compaction(through), event("a"), event("a"))
    assert list(pages(session, newestFirst=True)) == shown
    assert list(pages(session, newestFirst=True, raw=True, types=["a"])) == [4, 3, 1]
