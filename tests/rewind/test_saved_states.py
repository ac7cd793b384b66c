"""A saved state holds only what changed, and still brings back the whole conversation."""

import random
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from tests.formats.transcripts import Claude
from tests.harness import Refused, edit, event, integrity, local_turn, query
from tests.harness.importing import import_path, prompts
from tests.harness.snapshot import export

FIXTURE = Path(__file__).parents[1] / "fixtures" / "saved_states" / "data.tar.gz"
TEXT = random.Random(0).randbytes(1500).hex()


def say(session, turn, content="hi"):
    session.append(event("message", role="user", content=content) | {"turnId": turn})


def rewind(session, turn, **params):
    return session.call("session/rewind", turnId=turn, files=False, **params)["undoId"]


def states(session):
    return sorted((session.folder / "undo").glob("*.db"))


def conversation(session):
    """All that an undo brings back. Usage is left out: what was spent since stays spent."""
    edits = session.call("fileEdit/list")
    reads = [("turn/list", {}), ("localTurn/list", {}), ("event/list", {"raw": True})] + [
        ("fileEdit/readContent", {name: one[name] for name in ("toolCallId", "filePath")})
        for one in edits
    ]
    turns, local, page, *contents = (reply.result() for reply in session.pipeline(reads))
    events = [one for one in page["events"] if one["type"] != "provider_usage"]
    unlisted = query(
        session.database,
        "SELECT * FROM turns; SELECT * FROM turn_data ORDER BY 1, 2;"
        ' SELECT "commit", turn FROM checkpoints WHERE turn IS NOT NULL ORDER BY 1',
    )
    return turns, local, events, edits, contents, unlisted


def spent(session):
    page = session.call("event/list", raw=True, types=["provider_usage"])
    return Counter((one["at"], str(one["payload"])) for one in page["events"])


class Story:
    """Random steps. The model is the conversation as it was read before each state was saved."""

    def __init__(self, sidecar, folder, seed):
        self.chance, self.folder = random.Random(seed), folder
        self.log = Claude(folder / "work")
        (folder / "work").mkdir()
        self.log.turn("first")
        [self.session] = import_path(sidecar, self.log.write(folder))
        self.model, self.snapshots, self.streams, self.number = {}, [], [], 0

    def step(self):
        self.number += 1
        weights = {
            self.speak: 5,
            self.store_edit: 3,
            self.annotate: 3,
            self.stream: 3,
            self.rewind: 4,
            self.undo: 4,
            self.rename: 1,
            self.delete: 2,
            self.import_more: 2,
            self.checkpoint: 0.5,
            self.check_out: 0.7,
            self.free_oldest: 0.5,
        }
        self.chance.choices(list(weights), weights.values())[0]()

    def turn(self):
        return self.chance.choice([*self.session.turn_ids(), *[f"t{self.number}"] * 2])

    def text(self):
        return self.chance.choice(["short \ud800", TEXT, f"{TEXT}{self.number}"])

    def speak(self):
        turn = {"turnId": self.chance.choice([self.turn(), self.turn(), None])}
        said = event("message", role="user", content=self.text())
        self.session.append(said | turn, event("provider_usage", inputTokens=self.number) | turn)

    def store_edit(self):
        call = f"c{self.chance.randrange(6)}"
        before, after = (f"{TEXT}{self.number + n}" for n in (-1, 0))
        self.session.call(
            "fileEdit/store", edit=edit(self.turn(), call, before=before, after=after)
        )

    def annotate(self):
        turn, key, value = self.turn(), self.chance.choice("ab"), str(self.number)
        method, params = self.chance.choice(
            [
                ("turn/setData", {"turnId": turn, "key": key, "value": value}),
                ("turn/setEventId", {"turnId": turn, "eventId": value}),
                ("localTurn/insert", {"record": local_turn(key, turn, self.number)}),
            ]
        )
        self.session.call(method, **params)

    def stream(self):
        if not self.streams or self.chance.random() < 0.3:
            self.streams.append(f"m{self.number}")
        message = self.chance.choice(self.streams)
        delta = event("message_delta", messageId=message, content="piece ")
        whole = event("message", role="assistant", content=self.text()) | {"id": message}
        self.session.append(self.chance.choice([delta, delta, whole]) | {"turnId": self.turn()})

    def rename(self):
        old = self.session.turn_ids()
        new = self.chance.sample([*old, f"r{self.number}"], len(old))
        self.session.call("turn/remapIds", mapping=dict(zip(old, new, strict=True)))

    def delete(self):
        events = self.session.call("event/list", raw=True)["events"]
        if events and self.chance.random() < 0.3:
            self.session.call("event/delete", sequences=[self.chance.choice(events)["sequence"]])
        else:
            method = self.chance.choice(["turn/delete", "turn/delete", "turn/deleteAfter"])
            self.session.call(method, turnId=self.turn())

    def import_more(self):
        self.log.turn(f"prompt {self.number}")
        if self.chance.random() < 0.5:  # a changed beginning renumbers all that follows
            self.log.records[0]["message"]["content"] = f"first, as of step {self.number}"
        self.session.sidecar.call("session/import", path=str(self.log.write(self.folder)))

    def checkpoint(self):
        (self.folder / "work" / "a").write_text(str(self.number))
        self.session.call("checkpoint/create", turnId=self.turn(), workspace=self.log.cwd)

    def check_out(self):
        self.snapshots.append(export(self.session, self.folder))
        source = self.chance.choice(self.snapshots)
        self.session.sidecar.call("snapshot/checkout", source=str(source))

    def free_oldest(self):
        for path in states(self.session)[:1]:
            path.unlink()
            del self.model[path.stem]

    def rewind(self):
        if turns := self.session.turn_ids():
            before, at = conversation(self.session), self.chance.choice(["start", "end"])
            self.model[rewind(self.session, self.chance.choice(turns[-3:]), at=at)] = before

    def undo(self, undo_id=None):
        if self.model:
            undo_id = undo_id or self.chance.choice(list(self.model))
            before, usage = conversation(self.session), spent(self.session)
            undone = self.session.call("session/undoRewind", undoId=undo_id)
            assert conversation(self.session) == self.model[undo_id]
            assert spent(self.session) >= usage
            staying = self.session.turn_ids()
            had = [turn["turnId"] for turn in before[0]]
            assert undone["removedTurns"] == [turn for turn in had if turn not in staying]
            self.model[undone["undoId"]] = before


@pytest.mark.parametrize("seed", range(3))
def test_any_state_is_undone_exactly_whatever_came_since(sidecar, tmp_path, seed, long):
    for round in range(10 if long else 1):
        (folder := tmp_path / str(round)).mkdir()
        story = Story(sidecar, folder, f"{seed}-{round}")
        for _ in range(70):
            story.step()
        listed = [one["undoId"] for one in story.session.call("session/listUndos")]
        assert listed
        for undo_id in story.chance.sample(listed, len(listed)):
            story.undo(undo_id)
        for path in (story.session.database, *states(story.session)):
            assert integrity(path) == []


def test_ten_small_rewinds_add_a_twentieth_at_most(session):
    content = random.Random(0).randbytes(5_000_000)
    session.call("fileEdit/store", edit=edit("t0", "c", after=content))
    for _ in range(10):
        say(session, "retry")
        undo_id = rewind(session, "t0")
    assert sum(path.stat().st_size for path in states(session)) <= len(content) / 20
    session.call("session/undoRewind", undoId=undo_id)
    assert (session.turn_ids(), session.content_after("c")) == (["t0", "retry"], content)
    assert states(session)[-1].stat().st_size <= len(content) / 200


def test_a_state_gains_only_the_rows_of_its_own_moment(session):
    for turn in ("t1", "t2", "t3"):
        say(session, turn, turn)
    rewind(session, "t2")
    say(session, "t4", "t4")
    for turn in ("t4", "t1"):
        session.call("turn/delete", turnId=turn)
    [saved] = states(session)
    assert query(saved, "SELECT id FROM turns ORDER BY position") == [("t1",), ("t3",)]


@pytest.mark.parametrize("is_checked_out", [False, True])
@pytest.mark.parametrize("lost", [1, 2])
def test_an_undo_that_lacks_a_later_state_is_refused(session, tmp_path, lost, is_checked_out):
    for turn in ("t1", "t2"):
        say(session, turn)
    first = rewind(session, "t1")
    for value in ("a", "b"):
        rewind(session, "t1")
        session.call("turn/setCheckpointRef", turnId="t1", ref=value)
    states(session)[lost].unlink()
    if is_checked_out:
        session.sidecar.call("snapshot/checkout", source=str(export(session, tmp_path)))
    before = conversation(session), states(session)
    for dry_run in (True, False):
        refusal = session.attempt("session/undoRewind", undoId=first, dryRun=dry_run)
        assert refusal == Refused("corrupt")
    assert (conversation(session), states(session)) == before


def test_an_undo_is_refused_once_another_program_has_deleted_rows(session):
    for turn in ("t1", "t2"):
        say(session, turn)
    undo_id = rewind(session, "t1")
    query(session.database, "DELETE FROM events")
    assert session.attempt("session/undoRewind", undoId=undo_id) == Refused("corrupt")
    assert session.turn_ids() == ["t1"]


def test_a_damaged_state_stops_no_write(session):
    for turn in ("t1", "t2"):
        say(session, turn)
    rewind(session, "t1")
    states(session)[0].write_bytes(b"damaged")
    session.call("turn/delete", turnId="t1")
    assert session.turn_ids() == []


def test_the_state_of_a_step_that_never_committed_is_kept_exact_too(spawn):
    session = spawn().initialize().open("s")
    for turn in ("t1", "t2"):
        say(session, turn)
    before = conversation(session)
    session.sidecar.stop()
    shutil.copy(session.database, uncommitted := session.folder / "copy")
    session = spawn().initialize().open("s")
    undo_id = rewind(session, "t1")
    session.sidecar.stop()
    uncommitted.replace(session.database)
    session = spawn().initialize().open("s")
    session.call("turn/remapIds", mapping={"t1": "a", "t2": "b"})
    session.call("session/undoRewind", undoId=undo_id)
    assert conversation(session) == before


def test_an_import_without_a_bookmark_brings_back_no_rewound_turn(sidecar, tmp_path):
    log = Claude()
    for prompt in "abcd":
        log.turn(prompt)
    [session] = import_path(sidecar, log.write(tmp_path))
    query(session.database, "DELETE FROM metadata WHERE key = 'agentSidecar.importBookmark'")
    for _ in range(2):
        rewind(session, session.turn_ids()[-2])
    log.turn("e")
    import_path(sidecar, log.write(tmp_path))
    assert prompts(session) == ["a", "b", "e"]


def test_recorded_states_are_still_undone(sidecar, tmp_path, data_dir):
    with tarfile.open(FIXTURE) as tar:
        tar.extractall(data_dir, filter="tar")
    session = sidecar.open("rewound", create=False)
    undo_ids = [one["undoId"] for one in session.call("session/listUndos")]
    assert session.turn_ids() == ["renamed"]
    for undo_id, turns in zip(undo_ids, (["t1", "t2"], ["t1", "t2", "t3"]), strict=True):
        session.call("session/undoRewind", undoId=undo_id)
        assert session.turn_ids() == turns
        assert prompts(session) == [turn * 2000 for turn in turns]
        assert session.content_after(turns[-1]) == f"{'line ' * 50}{turns[-1]}".encode()
    assert integrity(session.database) == []
