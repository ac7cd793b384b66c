"""Killed at any moment, the sidecar has lost nothing it acknowledged and made nothing by half."""

import random
import time

import pytest

from tests.harness import Gone, b64, check, edit, integrity, outcome

SOURCES = ["left", "right"]
ROUNDS, TURNS, FORK_EVERY = 4, 60, 12


def content(turn):
    return f"{list(range(2000))}\n{turn}"


def load(round_number):
    """Edits to each source, a turn apiece, with forks among them."""
    for number in range(1, TURNS + 1):
        turn = f"{round_number}.{number}"
        for source in SOURCES:
            stored = edit(turn, turn, after=content(turn))
            yield "fileEdit/store", {"session": source, "edit": stored}
            if number % FORK_EVERY == 0:
                yield "session/fork", {"session": source, "newSession": f"{source}_{turn}"}


def stored_turns(session):
    """The turns of a session's edits, once its file and every content prove sound."""
    assert integrity(session.database) == []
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


def kill_under_load(sidecar, calls, chance):
    """Give the calls that were acknowledged."""
    sent = chance.randrange(len(calls) // 4, len(calls))
    replies = []
    while len(replies) < sent:
        replies += sidecar.pipeline(calls[len(replies) :][: chance.randint(1, 20)])
    outcome(chance.choice(replies))
    time.sleep(chance.uniform(0, 0.02))
    sidecar.kill()
    pairs = zip(calls, replies, strict=False)
    answered = [(call, reply) for call, reply in pairs if type(reply.exception()) is not Gone]
    assert [reply.exception() for _, reply in answered if reply.exception()] == []
    return [call for call, _ in answered]


@pytest.mark.parametrize("seed", range(3))
def test_kills_at_random_moments_lose_nothing(spawn, data_dir, seed):
    chance = random.Random(seed)
    sidecar = spawn().initialize()
    history, checked_forks = {source: [] for source in SOURCES}, set()
    for source in SOURCES:
        sidecar.open(source).call("attachment/put", name="note", content=b64("attached"))

    for round_number in range(ROUNDS):
        acknowledged = kill_under_load(sidecar, list(load(round_number)), chance)
        sidecar = spawn().initialize()

        for source, earlier in history.items():
            turns = stored_turns(sidecar.open(source, create=False))
            sent = earlier + [f"{round_number}.{number}" for number in range(1, TURNS + 1)]
            promised = [p for _, p in acknowledged if p["session"] == source and "edit" in p]
            assert turns == sent[: len(turns)], "writes land in the order sent"
            assert len(turns) >= len(earlier) + len(promised)
            history[source] = turns

        folders = {folder.name for folder in (data_dir / "agentSessionData").iterdir()}
        assert folders == set(sidecar.listed(limit=1000))
        assert folders >= {p["newSession"] for _, p in acknowledged if "newSession" in p}
        for fork in folders - checked_forks - set(SOURCES):
            source, last = fork.split("_")
            expected = history[source][: history[source].index(last) + 1]
            assert stored_turns(sidecar.open(fork, create=False)) == expected
            checked_forks.add(fork)


def test_a_kill_while_sessions_are_created_leaves_each_whole_or_absent(spawn, data_dir):
    sidecar = spawn().initialize()
    replies = sidecar.pipeline([("session/open", {"session": f"s{n}"}) for n in range(200)])
    outcome(replies[10])
    sidecar.kill()

    sidecar = spawn().initialize()
    folders = {folder.name for folder in (data_dir / "agentSessionData").iterdir()}
    assert folders >= {reply.result()["session"] for reply in replies if not reply.exception()}
    assert folders == set(sidecar.listed(limit=1000))
    for name in folders:
        assert integrity(sidecar.open(name, create=False).database) == []
