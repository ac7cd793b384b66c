"""Coming forward again, by an undo or after a kill."""

import pytest

from tests.harness import Refused, event, integrity, local_turn
from tests.harness.project import Project, by_path

CONVERSATION = [
    ("turn/list", {}),
    ("turn/getData", {"turnId": "t2", "key": "usage"}),
    ("fileEdit/list", {}),
    ("localTurn/list", {}),
    ("checkpoint/list", {}),
    ("session/messages", {}),
]


@pytest.fixture
def project(session, tmp_path):
    project = Project(session, tmp_path / "work")
    for turn in ("t1", "t2"):
        say(session, turn)
        session.call("turn/setEventId", turnId=turn, eventId=f"event of {turn}")
        session.call("turn/setData", turnId=turn, key="usage", value=turn)
        session.call("localTurn/insert", record=local_turn(f"after {turn}", turn))
        project.edits(turn, {"a": turn.encode()})
        project.turn(turn, {f"made in {turn}": b"new"})
    return project


def say(session, turn):
    session.append(event("message", role="user", content=turn) | {"turnId": turn})


def state(project):
    return project.files(), [project.session.call(m, **params) for m, params in CONVERSATION]


def test_an_undo_brings_back_every_byte_and_every_turn(project):
    session, before = project.session, state(project)
    rewound = project.rewind("t1")
    assert [one["payload"]["content"] for one in session.events()] == ["t1"]
    assert [one["turnId"] for one in session.call("fileEdit/list")] == ["t1"]
    session.call("draft/set", chat="c", draft={"text": "typed since"})
    session.call("metadata/set", key="k", value="set since")

    undone = project.undo(rewound)
    assert by_path(undone["changes"], "kind") == {"a": "edit", "made in t2": "create"}
    assert state(project) == before
    assert session.call("draft/get", chat="c") == {"text": "typed since"}
    assert session.call("metadata/get", key="k") == "set since"
    assert integrity(session.database) == []
    listed = [undo["undoId"] for undo in session.call("session/listUndos")]
    assert listed == [undone["undoId"], rewound["undoId"]]


def test_work_done_since_a_rewind_comes_back_by_undoing_the_undo(project):
    files, conversation = state(project)
    rewound = project.rewind("t1")
    say(project.session, "t3")
    project.edits("t3", {"a": b"t3"})
    project.turn("t3", {"made in t3": b"new"})
    project.write({"made in t2": b"by hand, in no checkpoint"})
    since = state(project)

    # An undo touches only the files that its rewind did.
    before = files | {"made in t3": b"new"}, conversation
    planned = project.undo(rewound, dryRun=True)
    assert state(project) == since
    assert by_path(planned["conflicts"], "reason") == dict.fromkeys(
        ["a", "made in t2"], "changedSince"
    )
    undone = project.undo(rewound)
    assert (state(project), undone["removedTurns"]) == (before, ["t3"])
    again = project.undo(undone)
    assert state(project) == since
    project.undo(again)
    assert state(project) == before


def test_an_undo_leaves_the_users_other_files_alone(project):
    before = project.files()
    rewound = project.rewind("t1")
    project.write({"mine": b"by hand"})
    project.undo(rewound)
    assert project.files() == before | {"mine": b"by hand"}


def test_no_ref_is_used_twice_across_rewinds_and_undos(project):
    refs = [one["ref"] for one in project.session.call("checkpoint/list")]
    rewound = project.rewind("t1")
    refs.append(project.checkpoint("t2")["ref"])
    project.undo(rewound)
    refs.append(project.checkpoint("t3")["ref"])
    assert len(set(refs)) == 4


def test_a_blocked_undo_needs_force_and_still_spares_what_blocks_it(project):
    rewound = project.rewind("t1")
    project.write({"made in t2/mine": b"by hand"})
    before = state(project)
    refusal = project.session.attempt("session/undoRewind", undoId=rewound["undoId"])
    assert (refusal, state(project)) == (Refused("conflict"), before)
    forced = project.undo(rewound, force=True)
    assert by_path(forced["conflicts"], "reason") == {"made in t2": "blocked"}
    assert project.files() == before[0] | {"a": b"t2"}


def test_an_undo_is_found_only_in_its_own_session(project):
    undo_id = project.rewind("t1")["undoId"]
    other = project.session.sidecar.open()
    for wrong in (undo_id, "", "../session", f"../../{project.session.id}/undo/{undo_id}"):
        assert other.attempt("session/undoRewind", undoId=wrong) == Refused("undoNotFound")


@pytest.mark.parametrize("method", ["session/rewind", "session/undoRewind"])
def test_a_kill_half_way_leaves_all_or_nothing(spawn, sidecar, tmp_path, method):
    project = Project(sidecar.open(), tmp_path / "work")
    names = [f"{number // 20:02}/{number:03}" for number in range(120)]
    first = project.turn("t1", dict.fromkeys(names[:80], b"1"))
    last = project.turn("t2", dict.fromkeys(names[:40]) | dict.fromkeys(names[40:], b"2"))
    whole = [(first, ["t1"]), (last, ["t1", "t2"])]
    params = {"turnId": "t1"}
    if method == "session/undoRewind":
        params = {"undoId": project.rewind("t1")["undoId"]}

    def look(name):
        try:
            return (project.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    torn = 0
    for watched in (names[0], names[60]):
        before = look(watched)
        reply = project.session.send(method, **params)
        while look(watched) == before and not reply.done():
            pass
        sidecar.kill()
        torn += project.files() not in (first, last)

        sidecar = spawn().initialize()
        project.session = sidecar.open(project.session.id, create=False)
        assert (project.files(), project.session.turn_ids()) in whole
        assert integrity(project.session.database) == []
    assert torn, "no kill landed in the middle"

    project.session.call(method, **params)
    assert (project.files(), project.session.turn_ids()) == whole[method != "session/rewind"]


def test_the_last_saved_state_is_listed_first_though_the_clock_was_set_back(project):
    project.rewind("t2")
    [saved] = (project.session.folder / "undo").iterdir()
    at, _, rest = saved.name.partition("-")
    saved.rename(saved.with_name(f"{int(at) + 3600 * 10**6}-{rest}"))
    last = project.rewind("t1")["undoId"]
    assert project.session.call("session/listUndos")[0]["undoId"] == last
