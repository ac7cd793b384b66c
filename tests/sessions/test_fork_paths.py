"""Taking some rows, and cloning, give the same fork as cutting and compacting a whole copy."""

import json
import math
import random
import re
import shutil
from unittest import mock

import pytest

import agent_sidecar_protocol as api
from agent_sidecar.engine.in_process import InProcess
from agent_sidecar.store import (
    appending,
    checkpoints,
    contents,
    events,
    fork_file,
    session_file,
    turns,
)
from agent_sidecar.store import local_turns as local
from agent_sidecar.store.database import Database
from agent_sidecar.support import clock, cloning
from tests.harness import files_under, integrity

TURNS = [f"t{number}" for number in range(8)]
LOCAL_TURNS = ["l0", "l1", "l2", "l3", "t6"]
MAPPING = {name: f"new-{name}" for name in TURNS + LOCAL_TURNS}
MARK = re.compile(rb"<\d{6}>")
TYPES = [events.MESSAGE] * 4 + [events.USAGE, events.TOMBSTONE, events.COMPACTION, "other"]


class Writer:
    """Fills a session at random. Each text has a mark of its own, to find it by in a file."""

    def __init__(self, db, seed):
        self.db, self.chance = db, random.Random(seed)
        self.marks = (f"<{number:06}>" for number in range(10**6))
        self.long_strings = [self.chance.randbytes(1500).hex() for _ in range(6)]
        self.version = contents.put(db, self.chance.randbytes(3000), None)

    def fill(self):
        steps = [self.event] * 8 + [self.edit, self.data, self.local_turn, self.mark, self.forget]
        self.edit(TURNS[0])
        for now, turn in enumerate(TURNS):
            if self.chance.random() < 0.5:
                turns.set_event_id(self.db, turn, f"e{self.chance.randrange(4)}")
            for _ in range(self.chance.randrange(60)):
                is_late = self.chance.random() < 0.1
                self.chance.choice(steps)(self.chance.choice(TURNS[: now + 1]) if is_late else turn)

    def text(self):
        return next(self.marks) * self.chance.choice([1, 5, 30])

    def event(self, turn):
        payload = {
            "role": self.chance.choice(["user", "assistant"]),
            "content": self.chance.choice(
                [self.text()] * 5 + [self.chance.choice(self.long_strings)]
            ),
            events.CUTOFF: self.chance.randrange(events.last_sequence(self.db) + 1),
        }
        named = self.chance.choice([turn, turn, turn, None])
        event_id = f"{self.chance.random()}{next(self.marks)}"
        appending.add(self.db, self.chance.choice(TYPES), payload, turn_id=named, id=event_id)

    def edit(self, turn):
        before = self.version
        self.version = contents.put(self.db, before.data + self.text().encode(), before)
        self.db.run(
            "INSERT INTO file_edits (turn, tool_call_id, file_path, kind, before, after)"
            " VALUES (?, ?, '/a', 'edit', ?, ?)",
            turns.ensure(self.db, turn),
            next(self.marks),
            before.id,
            self.version.id,
        )

    def data(self, turn):
        key = self.chance.choice(["transition", "b", "a"])
        turns.set_data(self.db, turn, key, self.text() * self.chance.choice([1, 40]))
        self.db.run("REPLACE INTO metadata VALUES ('agentHost.hasWorkspaceTransitions', 'true')")

    def local_turn(self, turn):
        name = self.chance.choice(LOCAL_TURNS)
        record = api.LocalTurn(
            turn_id=name,
            chat_uri="chat:/main",
            anchor_turn_id=self.chance.choice([turn, turn, None, *LOCAL_TURNS]),
            seq=self.chance.randrange(3),
            payload=json.dumps({"id": name, "text": self.text()}),
        )
        local.insert(self.db, record)

    def mark(self, turn):
        turns.mark_ended(self.db, position := turns.ensure(self.db, turn))
        number = checkpoints.last_number(self.db) + 1
        where = dict.fromkeys(["workspace", "prefix", "ref"], next(self.marks)) | {
            "repository": "gone"
        }
        checkpoints.put(
            self.db,
            checkpoints.Stored(
                number=number, turn=position, at="end", commit="0" * 40, left_out=[], **where
            ),
        )
        self.db.run("INSERT INTO children (id, turn) VALUES (?, ?)", next(self.marks), position)

    def forget(self, _):
        sequence = self.chance.randrange(events.last_sequence(self.db) + 1)
        self.db.run("DELETE FROM events WHERE sequence = ?", sequence)
        contents.sweep(self.db)


def rows_of(path):
    with Database(path, read_only=True) as db:
        tables = db.column("SELECT name FROM sqlite_schema WHERE type = 'table'")
        found = {table: db.run(f"SELECT * FROM {table}").fetchall() for table in tables}
        settings = ["page_size", "auto_vacuum", "user_version", "application_id", "freelist_count"]
        return found | {
            "schema": sorted(db.column("SELECT sql FROM sqlite_schema WHERE sql NOT NULL")),
            "settings": [db.value(f"PRAGMA {name}") for name in settings],
            "header": session_file.read_header(path),
            "session": [row[2:6] + row[8:] for row in found["session"]],  # less its id and times
        }


@pytest.fixture
def fork_by(tmp_path, monkeypatch):
    """Forks `s` by one path. Where files cannot be cloned, the child process copies instead."""
    monkeypatch.setattr(clock, "now", lambda: 1_700_000_000_000_000)
    if not cloning.works_in(tmp_path):
        monkeypatch.setattr(cloning, "works_in", lambda _: True)
        monkeypatch.setattr(cloning, "_CLONE", "import shutil, sys; shutil.copy(*sys.argv[1:])")

    def fork(sidecar, path, through):
        monkeypatch.setattr(fork_file, "_MIN_SHARE_FOR_WHOLE", math.inf if path == "rows" else 0)
        monkeypatch.setattr(fork_file, "_MIN_CLONE_BYTES", 0 if path == "clone" else math.inf)
        call = api.ForkSession(session="s", through_turn_id=through, turn_id_mapping=MAPPING)
        with mock.patch.object(session_file, "draft", wraps=session_file.draft) as whole_copy:
            forked = sidecar.call(call)
        return forked, whole_copy.called

    return fork


def make_parent(data_dir, seed):
    """Without `secure_delete`, as the first release wrote."""
    with InProcess(str(data_dir)) as sidecar:
        sidecar.call(api.OpenSession(session="s"))
    with Database(path := data_dir / "agentSessionData/s/session.db") as db:
        db.script("PRAGMA foreign_keys = ON")
        if seed % 3 == 0:  # as an import makes them
            db.script("PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM")
        with db.transaction(write=True):
            Writer(db, seed).fill()
        return path, db.column("SELECT id FROM turns") + db.column("SELECT event_id FROM turns")


@pytest.mark.parametrize("seed", range(8))
def test_every_path_gives_the_same_rows_and_no_other_text(seed, data_dir, fork_by, long):
    for round in range(25 if long else 1):
        shutil.rmtree(data_dir, ignore_errors=True)
        parent, names = make_parent(data_dir, seed + 8 * round)
        with InProcess(str(data_dir)) as sidecar:
            for through in [None, *random.Random(seed).sample(list(filter(None, names)), 3)]:
                results = {}
                for path in ["copy", "clone", "rows"][: 3 if through else 2]:
                    forked, is_whole_copy = fork_by(sidecar, path, through)
                    assert is_whole_copy == (path == "copy")
                    file = parent.parent.with_name(forked.session) / "session.db"
                    rows, stored = rows_of(file), files_under(file.parent)
                    assert list(stored) == ["session.db"]
                    assert set(MARK.findall(stored["session.db"])) <= set(
                        MARK.findall(repr(rows).encode())
                    )
                    assert integrity(file) == []
                    results[path] = rows | {"mapping": forked.turn_id_mapping}
                    assert results[path] == results["copy"], (path, through)


@pytest.mark.parametrize("obstacle", ["an older reader", "a failed clone"])
def test_a_fork_that_cannot_be_cloned_is_copied(obstacle, data_dir, fork_by, monkeypatch):
    parent, _ = make_parent(data_dir, seed=1)
    with InProcess(str(data_dir)) as sidecar, Database(parent) as reader:
        sidecar.call(api.OpenSession(session="s"))
        if obstacle == "an older reader":  # it keeps the next write out of the file
            reader.script("BEGIN; SELECT * FROM session")
        else:
            monkeypatch.setattr(cloning, "_CLONE", "import sys; open(sys.argv[2], 'x'); exit(1)")
        sidecar.call(api.SetMetadata(session="s", key="k", value="in the log"))
        forked, is_whole_copy = fork_by(sidecar, "clone", None)
    assert is_whole_copy
    file = parent.parent.with_name(forked.session) / "session.db"
    assert ("k", "in the log") in rows_of(file)["metadata"]
