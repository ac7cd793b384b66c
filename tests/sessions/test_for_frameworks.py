"""Deleting single events, and naming the session that a copied history came from."""

from tests.harness import Refused
from tests.harness.events import message


def test_events_are_deleted_all_or_none_and_take_an_empty_turn_along(session):
    turns = ["kept", "kept", "emptied", "with data"]
    session.append(*(message("user") | {"turnId": turn} for turn in turns))
    session.call("turn/setData", turnId="with data", key="k", value="v")
    assert session.attempt("event/delete", sequences=[1, 9]) == Refused("conflict")
    session.call("event/delete", sequences=[2, 3, 4, 4])
    assert [event["sequence"] for event in session.call("event/list")["events"]] == [1]
    assert session.turn_ids() == ["kept", "with data"]


def test_opening_gives_a_parent_only_to_a_session_that_has_none(sidecar):
    def origin(name):
        info = sidecar.call("session/info", session=name)
        return info["kind"], info["parent"], info["root"]

    sidecar.open("first")
    sidecar.open("later")
    sidecar.open("new", forkedFrom="first")
    sidecar.open("later", forkedFrom="new")
    sidecar.open("later", forkedFrom="first")
    assert (origin("new"), origin("later")) == (
        ("fork", "first", "first"),
        ("fork", "new", "first"),
    )
    for source, kind in (("later", "conflict"), ("first", "conflict"), ("x", "sessionNotFound")):
        assert sidecar.attempt("session/open", session="first", forkedFrom=source) == Refused(kind)
