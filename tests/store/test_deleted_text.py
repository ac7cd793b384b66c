"""What is deleted from a session is overwritten in its file."""

import pytest

from tests.harness import files_under, local_turn
from tests.harness.events import message

TEXT = "hunter2-was-here"
LONG = f"{TEXT} " * 1000  # fills pages of its own
IN_TURN = {"turnId": "t"}
CASES = {
    "event": (
        ("event/append", {"events": [message("user", TEXT) | IN_TURN]}),
        ("turn/delete", IN_TURN),
    ),
    "turn data": (
        ("turn/setData", {**IN_TURN, "key": "k", "value": LONG}),
        ("turn/delete", IN_TURN),
    ),
    "metadata": (
        ("metadata/set", {"key": "k", "value": LONG}),
        ("metadata/set", {"key": "k", "value": "other"}),
    ),
    "local turn": (
        ("localTurn/insert", {"record": local_turn("l", text=TEXT)}),
        ("localTurn/delete", {"turnIds": ["l"]}),
    ),
}


@pytest.mark.parametrize(("write", "delete"), CASES.values(), ids=CASES)
def test_deleted_text_is_in_no_byte_of_the_file_or_its_log(session, write, delete):
    def holders_after(method, params):
        session.call("session/open")
        session.call(method, **params)
        session.call("session/close")
        return [name for name, data in files_under(session.folder).items() if TEXT.encode() in data]

    session.append(message("user", "kept"))
    session.call("session/close")
    assert holders_after(*write) == ["session.db"]
    assert holders_after(*delete) == []
