"""A fork is a whole copy up to a turn, with new ids and no trace of what came later."""

import json
import random
import uuid

import pytest

from tests.harness import Refused, b64, check, edit, files_under, integrity, local_turn, query


@pytest.fixture
def source(session):
    """Turns t1 to t3, each with an event, a ref, data, an edit and a local turn."""
    for n in (1, 2, 3):
        turn = {"turnId": f"t{n}"}
        session.notify("turn/setEventId", **turn, eventId=f"e{n}")
        session.notify("turn/setCheckpointRef", **turn, ref=f"r{n}")
        session.notify("turn/setData", **turn, key="usage", value=f"u{n}")
        session.notify("fileEdit/store", edit=edit(f"t{n}", f"c{n}", after=f"version {n}"))
        session.notify("localTurn/insert", record=local_turn(f"l{n}", f"t{n}", n, text="t1"))
    session.notify("localTurn/insert", record=local_turn("free", seq=0) | {"payload": "not JSON"})
    session.notify("metadata/set", key="k", value="v")
    session.notify("draft/set", chat="c", draft={"text": "unsent"})
    session.notify("review/mark", uri="u", nonce="n")
    session.notify("attachment/put", name="Shot 1.png", content=b64("picture"))
    assert session.call("sidecar/whenIdle")["failures"] == []
    return session


@pytest.mark.parametrize("through", ["t2", "e2"])
def test_a_fork_is_cut_and_remapped_everywhere(source, through):
    mapping = {"t1": "t2", "t2": "t1", "l1": "m1"}
    forked = source.call("session/fork", throughTurnId=through, turnIdMapping=mapping | {"t3": "x"})
    assert forked["turnIdMapping"] == mapping
    too_early = source.sidecar.attempt("turn/list", session=forked["session"])
    assert too_early == Refused("sessionNotOpen")

    fork = source.sidecar.open(forked["session"], create=False)
    turns = [
        {"turnId": "t2", "eventId": "e1", "checkpointRef": "r1"},
        {"turnId": "t1", "eventId": "e2", "checkpointRef": "r2"},
    ]
    check(
        fork,
        [
            ("turn/list", {}, turns),
            ("turn/getData", {"turnId": "t2", "key": "usage"}, "u1"),
            ("metadata/get", {"key": "k"}, "v"),
            ("draft/get", {"chat": "c"}, {"text": "unsent"}),
            ("review/isReviewed", {"uri": "u", "nonce": "n"}, True),
            ("attachment/read", {"name": "Shot 1.png"}, b64("picture")),
        ],
    )
    edits = [(row["turnId"], row["toolCallId"]) for row in fork.call("fileEdit/list")]
    assert edits == [("t2", "c1"), ("t1", "c2")]
    assert fork.content_after("c2") == b"version 2"
    free, *anchored = fork.call("localTurn/list")
    assert (free["turnId"], free["payload"]) == ("free", "not JSON")
    assert [(r["turnId"], r["anchorTurnId"], json.loads(r["payload"])) for r in anchored] == [
        ("m1", "t2", {"id": "m1", "text": "t1"}),
        ("l2", "t1", {"id": "l2", "text": "t1"}),
    ]
    assert integrity(fork.database) == []
    assert source.turn_ids() == ["t1", "t2", "t3"]


def test_a_fork_of_a_closed_session_gets_fresh_ids_and_records_its_parent(source):
    source.call("session/close")
    forked = source.call("session/fork", turnIdMapping={"t2": "chosen"})
    fork, mapping = source.sidecar.open(forked["session"]), forked["turnIdMapping"]
    assert fork.turn_ids() == [mapping["t1"], "chosen", mapping["t3"]]
    assert not {"t1", "t2", "t3"} & set(fork.turn_ids())
    listed = source.sidecar.call("session/list")["sessions"]
    assert [info["parent"] for info in listed if info["session"] == fork.id] == [source.id]


def test_a_fork_and_its_source_share_nothing(source):
    fork = source.fork()
    (fork.folder / "attachments/added.txt").write_text("only here")
    for path in (source.folder / "attachments").iterdir():
        path.write_text("changed in place")
    source.call("session/delete", permanent=True)
    assert fork.call("attachment/read", name="Shot 1.png") == b64("picture")
    assert fork.content_after("c3") == b"version 3"


@pytest.mark.parametrize(
    ("params", "kind"),
    [
        ({"throughTurnId": "unknown"}, "turnNotFound"),
        ({"turnIdMapping": {"t1": "same", "t2": "same"}}, "conflict"),
        ({"turnIdMapping": {"l1": "l2"}}, "conflict"),
    ],
)
def test_a_refused_fork_leaves_nothing(source, params, kind):
    name = str(uuid.uuid4())
    assert source.attempt("session/fork", newSession=name, **params) == Refused(kind)
    assert not (source.folder.parent / name).exists()
    assert not list((source.sidecar.data_dir / "run").rglob("session.db*"))


def test_a_fork_never_replaces_a_session(source):
    other = source.sidecar.open()
    other.call("turn/create", turnId="mine")
    for taken in (other, source):
        assert source.attempt("session/fork", newSession=taken.id) == Refused("alreadyExists")
    assert (other.turn_ids(), source.turn_ids()) == (["mine"], ["t1", "t2", "t3"])


def test_nothing_of_dropped_turns_remains_in_the_files(source):
    secret = "DROPPED"
    noise = random.Random(0).randbytes(50_000)  # Incompressible, so it is stored as it is.
    for number in range(50):
        turn = {"turnId": f"{secret}-{number}"}
        source.notify("turn/setEventId", **turn, eventId=secret)
        source.notify("turn/setCheckpointRef", **turn, ref=secret)
        source.notify("turn/setData", **turn, key=secret, value=secret * 2000)
        source.notify("localTurn/insert", record=local_turn(f"{secret}{number}", turn["turnId"]))
    source.call("fileEdit/store", edit=edit(f"{secret}-0", secret, f"/{secret}", after=noise))
    source.call("turn/delete", turnId=f"{secret}-49")
    source.call("localTurn/delete", turnIds=[f"{secret}49"])

    fork = source.call("session/fork", throughTurnId="t3")["session"]
    source_bytes = b"".join(files_under(source.folder).values())
    fork_bytes = b"".join(files_under(source.folder.parent / fork).values())
    for trace in (secret.encode(), noise[10_000:10_016]):
        assert trace in source_bytes
        assert trace not in fork_bytes


def test_a_kept_edit_stored_against_a_dropped_one_does_not_keep_it(session):
    chance = random.Random(0)
    common, secret = chance.randbytes(20_000), chance.randbytes(200)
    session.call("turn/create", turnId="kept")
    session.call("fileEdit/store", edit=edit("dropped", "first", after=common + secret))
    session.call("fileEdit/store", edit=edit("kept", "second", after=common))
    assert query(session.database, "SELECT count(base) FROM contents") == [(1,)]

    fork = session.fork(throughTurnId="kept")
    assert fork.content_after("second") == common
    assert query(fork.database, "SELECT count(*), count(base) FROM contents") == [(1, 0)]
    assert secret[100:116] in b"".join(files_under(session.folder).values())
    assert secret[100:116] not in b"".join(files_under(fork.folder).values())
