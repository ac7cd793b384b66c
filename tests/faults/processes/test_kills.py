"""Killed at any moment, the sidecar has lost nothing it acknowledged and made nothing by half."""

import json
import random
import shutil
import time
from concurrent.futures import wait
from pathlib import Path

import psutil
import pytest

from tests.harness import Gone, b64, check, edit, event, integrity
from tests.harness.process import PATIENCE
from tests.harness.project import Project, read_files, write_files
from tests.harness.snapshot import answers, child_of, declare, export, fill, folder_mount
from tests.harness.workspace import Workspace

ROUNDS = range(4)
"""The kills that one data directory lives through."""


def wait_for_git(folder):
    """A git that a killed sidecar had started runs on, and would write where the test looks."""

    def is_there(process):
        try:
            return process.name() == "git" and str(folder) in f"{process.cwd()} {process.cmdline()}"
        except psutil.Error:
            return False

    deadline = time.monotonic() + PATIENCE
    while any(map(is_there, psutil.process_iter())):
        assert time.monotonic() < deadline, "git did not end"
        time.sleep(0.005)


class Victim:
    """A sidecar that is killed and replaced, over and over."""

    def __init__(self, start, seed):
        self.chance = random.Random(seed)
        self.kills = self.in_flight = 0
        self._start = start
        self._span = None

    def move_to(self, data_dir):
        self.sidecar = self._start(data_dir).initialize()

    def kill_during(self, calls):
        """Give the params of the calls that were acknowledged.

        The seed picks a share of the time that the calls take. The first kill comes right after the
        last reply, which measures that time.
        """
        began, replies, share = time.monotonic(), [], self.chance.random()
        deadline = began + (share * self._span if self._span else PATIENCE)
        bursts = random.Random(share)
        while not replies or (len(replies) < len(calls) and time.monotonic() < deadline):
            burst = self.sidecar.pipeline(calls[len(replies) :][: bursts.randint(1, 20)])
            replies += burst
            wait([bursts.choice(burst)], deadline - time.monotonic())
        finished = not wait(replies, deadline - time.monotonic()).not_done
        took = time.monotonic() - began
        self.sidecar.kill()
        wait_for_git(self.sidecar.data_dir.parent)
        assert finished or self._span, "the calls hung"
        assert b"Traceback" not in self.sidecar.log
        # The span creeps up until a kill comes too late, so that the last steps are hit too.
        self._span = 1.1 * (took if finished and len(replies) == len(calls) else self._span)

        errors = [reply.exception() for reply in replies]
        assert [error for error in errors if error and type(error) is not Gone] == []
        self.kills += 1
        self.in_flight += any(errors)
        self.move_to(self.sidecar.data_dir)
        return [params for (_, params), error in zip(calls, errors, strict=False) if not error]

    def sessions(self):
        """Their ids, once every folder proves to be a listed session with a sound file."""
        listed = set(self.sidecar.listed(limit=1000))  # first, since a call settles what was left
        folders = list(self.sidecar.data_dir.glob("agentSessionData/*"))
        assert {folder.name for folder in folders} == listed
        for folder in folders:
            assert integrity(folder / "session.db") == []
        return listed

    def open(self, name):
        return self.sidecar.open(name, create=False)


def content(turn):
    return f"{list(range(2000))}\n{turn}"


def stored_turns(session):
    """The turns of a session's edits, once every content proves whole."""
    turns = [row["toolCallId"] for row in session.call("fileEdit/list")]
    assert len(session.turn_ids()) == len(turns), "a turn and its edit are one write"
    assert session.call("attachment/read", name="note") == b64("attached")
    check(
        session,
        [
            (
                "fileEdit/readContent",
                {"toolCallId": turn, "filePath": "/w/a.py"},
                {"beforeContent": None, "afterContent": b64(content(turn))},
            )
            for turn in turns
        ],
    )
    return turns


def writes(victim, _folder, turns_a_round=20, fork_every=None):
    history, checked_forks = {"left": [], "right": []}, set()
    for source in history:
        victim.sidecar.open(source).call("attachment/put", name="note", content=b64("attached"))

    for round_number in ROUNDS:
        sent, calls = [f"{round_number}.{number}" for number in range(turns_a_round)], []
        for count, turn in enumerate(sent, 1):
            for source in history:
                stored = edit(turn, turn, after=content(turn))
                calls.append(("fileEdit/store", {"session": source, "edit": stored}))
                if fork_every and count % fork_every == 0:
                    fork = {"session": source, "newSession": f"{source}_{turn}"}
                    calls.append(("session/fork", fork))
        acknowledged = victim.kill_during(calls)

        for source, earlier in history.items():
            turns = stored_turns(victim.open(source))
            promised = [p for p in acknowledged if p["session"] == source and "edit" in p]
            assert turns == (earlier + sent)[: len(turns)], "writes land in the order sent"
            assert len(turns) >= len(earlier) + len(promised)
            history[source] = turns

        made = victim.sessions() - set(history)
        assert made >= checked_forks | {p["newSession"] for p in acknowledged if "newSession" in p}
        for fork in made - checked_forks:
            source, last = fork.split("_")
            expected = history[source][: history[source].index(last) + 1]
            assert stored_turns(victim.open(fork)) == expected
        checked_forks = made


def forks(victim, folder):
    writes(victim, folder, turns_a_round=6, fork_every=3)


def creations(victim, _folder):
    made = set()
    for round_number in ROUNDS:
        calls = [("session/open", {"session": f"s{round_number}-{n}"}) for n in range(8)]
        made |= {params["session"] for params in victim.kill_during(calls)}
        found = victim.sessions()
        assert found >= made
        for name in found - made:
            assert victim.open(name).turn_ids() == []
        made = found


def imports(victim, folder):
    """Each transcript is imported new, and again once it has grown."""

    def prompts(source_id):
        name = f"{source_id}.claude-code"
        events = victim.open(name).events() if name in victim.sessions() else None
        return events and [one["payload"]["content"] for one in events if one["type"] == "message"]

    for round_number in ROUNDS:
        name, grown = f"transcript-{round_number // 2}", round_number % 2
        said = [f"prompt {number}" for number in range(120 if grown else 60)]
        records = (
            {
                "type": "user",
                "sessionId": name,
                "uuid": f"u{number}",
                "parentUuid": f"u{number - 1}" if number else None,
                "timestamp": "2025-01-02T03:04:05Z",
                "message": {"role": "user", "content": text},
            }
            for number, text in enumerate(said)
        )
        path = folder / f"{name}.jsonl"
        path.write_text("".join(f"{json.dumps(record)}\n" for record in records))

        if not victim.kill_during([("session/import", {"path": str(path)})]):
            assert prompts(name) in (said, said[:60] if grown else None)
            victim.sidecar.call("session/import", path=str(path))
        assert prompts(name) == said


def rewinds(victim, folder, take_turn=Project.edits):
    """Back to the first turn, and forward again by undoing that."""
    project = Project(victim.sidecar.open("s"), folder / "work")
    project.write({"mine": b"the user's own"})
    first = take_turn(project, "t1", {str(n): b"1" for n in range(6)}), ["t1"]
    later = {"0": None, "new/deep/file": b"2"} | {str(n): b"2" for n in range(1, 6)}
    state = last = take_turn(project, "t2", later), ["t1", "t2"]

    for _ in ROUNDS:
        if state == last:
            method, goal = "session/rewind", first
            params = {"turnId": "t1", "workspace": str(project.folder)}
        else:
            method, goal = "session/undoRewind", last
            params = {"undoId": victim.open("s").call("session/listUndos")[0]["undoId"]}
        allowed = [goal] if victim.kill_during([(method, {"session": "s", **params})]) else None
        turns = victim.open("s").turn_ids()
        assert (project.files(), turns) in (allowed or [goal, state])
        state = project.files(), turns
        assert victim.sessions() == {"s"}


def repository(folder):
    work = Workspace(folder / "work")
    work.write("committed", "by the user")
    work.commit()
    return work


def checkpoint_rewinds(victim, folder):
    work = repository(folder)
    before = work.fingerprint()
    rewinds(victim, folder, Project.turn)
    assert work.fingerprint() == before
    work.git("fsck", "--strict")


def worktree_forks(victim, folder):
    """Such a fork takes several steps, so one that was not acknowledged may lack its own files."""
    work = repository(folder)
    project = Project(victim.sidecar.open("s"), work.path)
    first, last = project.turn("t1", {"a": b"1"}), project.turn("t2", {"a": b"2", "b": b"2"})
    before = work.fingerprint()

    for round_number in ROUNDS:
        name = f"fork-{round_number}"
        params = {"session": "s", "newSession": name, "throughTurnId": "t1"}
        answered = victim.kill_during([("session/forkWorktree", params)])
        if answered or name in victim.sessions():
            cwd = victim.sidecar.call("session/info", session=name)["cwd"]
            assert read_files(Path(cwd)) == first
            assert len(victim.open(name).turn_ids()) == 1
        assert (project.files(), victim.open("s").turn_ids()) == (last, ["t1", "t2"])

        for action in victim.sidecar.call("sandbox/actions"):
            victim.sidecar.call("sandbox/retry", action=action["action"])
        for orphan in victim.sidecar.call("sandbox/list")["orphans"]:
            victim.sidecar.call("sandbox/end", session=orphan["session"])
        for one in victim.sidecar.call("sandbox/list")["sandboxes"]:
            victim.sidecar.call("sandbox/destroy", provider="local", sandbox=one["sandbox"])
        assert work.fingerprint() == before, "what was left can be found and removed"


def deletions(victim, _folder):
    permanent = {"a": False, "b": True, "c": False, "d": True}
    calls = [("session/delete", {"session": s, "permanent": p}) for s, p in permanent.items()]
    live = set()
    for _ in ROUNDS:
        for name in sorted(permanent.keys() - live):
            session = victim.sidecar.open(name)
            session.append(event(name))
            session.call("attachment/put", name="note", content=b64(name))
        deleted = {params["session"] for params in victim.kill_during(calls)}

        live = victim.sessions()
        trashed = {entry["session"] for entry in victim.sidecar.call("session/listTrash")}
        assert not live & (deleted | trashed)
        assert trashed == {"a", "c"} - live
        for name in trashed:
            victim.sidecar.call("session/undelete", session=name)
        live |= trashed
        for session in map(victim.open, live):
            assert session.events() == [event(session.id)]
            assert session.call("attachment/read", name="note") == b64(session.id)


def snapshot_imports(victim, folder):
    def state(name):
        return answers(victim.open(name)) | {"environment/get": "follows the files"}

    main, files = fill(victim.sidecar.open("main")), {str(n): b"%d" % n for n in range(5)}
    write_files(folder / "files", files)
    declare(main, mounts={"/data": folder_mount(folder / "files")})
    family = [main.id, child_of(main).id]
    saved, source = {name: state(name) for name in family}, export(main, folder)

    for round_number in ROUNDS:
        for name in family:
            victim.sidecar.call("session/delete", session=name, permanent=True)
        destination = folder / f"restored-{round_number}"
        params = {"source": str(source), "destination": str(destination)}
        acknowledged = victim.kill_during([("snapshot/import", params)])
        landed = {name: state(name) for name in victim.sessions()}, read_files(destination)
        assert landed == (saved, files) or (landed == ({}, {}) and not acknowledged)


LONG_KILLS = {
    writes: 160,
    forks: 120,
    worktree_forks: 40,
    creations: 80,
    imports: 160,
    rewinds: 80,
    checkpoint_rewinds: 80,
    deletions: 120,
    snapshot_imports: 160,
}


@pytest.mark.timeout(600)
@pytest.mark.parametrize("work", LONG_KILLS)
def test_kills_at_random_moments_lose_nothing(start, tmp_path, work, long, record_property):
    if work is worktree_forks and not long:
        pytest.skip("making and removing worktrees takes --long")
    victim, folder = Victim(start, seed=work.__name__), tmp_path.resolve() / "life"
    while victim.kills < (LONG_KILLS[work] if long else len(ROUNDS)):
        folder.mkdir()
        victim.move_to(folder / "data")
        work(victim, folder)
        victim.sidecar.kill()
        shutil.rmtree(folder)
    record_property("kills", victim.kills)
    record_property("kills with a call in flight", victim.in_flight)
    if long:
        assert victim.in_flight > victim.kills / 2, "most kills came too late to prove anything"
