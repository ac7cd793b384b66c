"""Importing again: grown, rewritten and deleted transcripts, and long imports cut short."""

import json
import os
import random
import shutil
from contextlib import suppress

import psutil
import pytest

from tests.formats.transcripts import LOGS, Claude
from tests.harness import Refused, event, integrity, outcome, wait_until, write_lock
from tests.harness.importing import import_path, imported, prompts, write_log

REAL = [
    "data/recordings/claude-code/large-edits-queued.jsonl",
    "data/recordings/codex/paginated.jsonl",
    "data/recordings/codex/no-envelope.jsonl",
    "data/recordings/gemini/compaction.jsonl",
    "data/recordings/gemini/edits.jsonl",
    "data/recordings/gemini/rewind.jsonl",
    "data/transcripts/claude-code/compaction.jsonl",
    "data/transcripts/codex/interrupt.jsonl",
    "data/transcripts/copilot/edits-subagent.jsonl",
    "data/transcripts/pi/branched.jsonl",
    *(
        f"agents/samples/{tool}/two-turns.jsonl"
        for tool in ("claude", "codex", "gemini", "copilot")
    ),
]


@pytest.mark.parametrize("name", REAL)
def test_a_real_file_read_as_it_grows_ends_as_if_read_whole(
    spawn, shared_data, tmp_path, name, long
):
    content, path = (shared_data.parent / name).read_bytes(), tmp_path / "growing.jsonl"
    ends = [place + 1 for place, byte in enumerate(content) if byte == ord("\n")][4:]
    cuts = random.Random(name).sample(ends, len(ends) if long else min(len(ends), 12))
    growing, whole = (spawn(tmp_path / folder).initialize() for folder in ("growing", "whole"))
    for cut in sorted({*cuts, *(cut - 9 for cut in cuts[:3]), len(content)}):  # some in mid-line
        with path.open("ab") as file:
            file.write(content[file.tell() : cut])
        growing.call("session/import", path=str(path))
    expected = {session.id: imported(session) for session in import_path(whole, path)}
    assert {one: imported(growing.open(one)) for one in growing.listed()} == expected


def bytes_read(sidecar, path):
    process = psutil.Process(sidecar.process.pid)
    before = process.io_counters().read_chars
    import_path(sidecar, path)
    return process.io_counters().read_chars - before


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux counts the bytes that a process reads")
def test_only_the_new_bytes_of_a_file_are_read(sidecar, tmp_path):
    log, folder = Claude(), tmp_path / "logs"
    for number in range(300):
        log.turn(f"{number} {'padding ' * 800}")
    size = (path := log.write(folder)).stat().st_size
    assert bytes_read(sidecar, folder) >= size
    assert bytes_read(sidecar, folder) < size / 20
    log.turn("new")
    write_log(path, log.records[-2:], "a")
    assert bytes_read(sidecar, folder) < size / 10
    assert prompts(sidecar.open(f"{log.id}.claude-code"))[-1] == "new"


@pytest.mark.parametrize("kind", LOGS)
def test_a_file_rewritten_to_the_same_length_is_noticed(shared_sidecar, tmp_path, kind):
    log = kind()
    for prompt in ("x" * 5000, "before", "y" * 5000):
        log.turn(prompt)
    [session] = import_path(shared_sidecar, (path := log.write(tmp_path)).parent)
    session.append(event("hosts_own"))
    written = path.stat().st_mtime
    path.write_bytes(path.read_bytes().replace(b"before", b"after!"))
    os.utime(path, (written + 1, written + 1))
    import_path(shared_sidecar, path.parent)
    assert prompts(session, raw=True) == ["x" * 5000, "after!", "y" * 5000]
    assert session.events()[-1] == event("hosts_own")


def test_a_turn_that_was_rewound_here_stays_gone(shared_sidecar, tmp_path):
    log = Claude()
    for prompt in ("kept", "rewound"):
        log.turn(prompt)
    [session] = import_path(shared_sidecar, path := log.write(tmp_path))
    session.call("session/rewind", turnId=session.turn_ids()[0], files=False)
    log.turn("later")
    log.write(tmp_path)
    import_path(shared_sidecar, path)
    assert prompts(session) == ["kept", "later"]
    path.write_text(f"\n{path.read_text()}")  # so that it is read from its start
    import_path(shared_sidecar, path)
    assert prompts(session) == ["kept", "later"]
    import_path(shared_sidecar, log.write(tmp_path / "archived"))
    assert prompts(session) == ["kept", "later"]


def test_a_session_deleted_for_good_comes_back_only_when_its_file_is_named(sidecar, tmp_path):
    log = Claude()
    log.turn("hello")
    [session] = import_path(sidecar, path := log.write(tmp_path / "logs"))
    session.call("session/delete", permanent=True)
    log.turn("more")
    done = sidecar.call("session/import", path=str(log.write(tmp_path / "logs").parent))
    assert (done["sessions"], sidecar.listed()) == ([], [])
    assert "passed over 1 deleted session" in done["warnings"][0]
    assert prompts(import_path(sidecar, path)[0]) == ["hello", "more"]


@pytest.fixture
def many(tmp_path):
    """Enough for worker processes to be started."""
    logs = [kind(second=number) for number in range(6) for kind in LOGS]
    for log in logs:
        log.turn(f"{log.id} {'padding ' * 12000}")
        log.turn("last")
        log.write(tmp_path / "logs")
    return logs


@pytest.mark.parametrize("end", ["finish", "cancel", "kill", "kill a worker"])
def test_a_long_import_holds_up_nothing_and_may_end_at_any_time(spawn, many, tmp_path, end):
    sidecar, folder = spawn().initialize(), tmp_path / "logs"
    [blocked] = import_path(sidecar, many[0].write(folder))
    other = sidecar.open()
    many[0].turn("last")
    many[0].write(folder)
    with write_lock(blocked.database):
        reply = sidecar.send("session/import", path=str(folder))
        wait_until(lambda: len(sidecar.listed()) > 2, "the import is under way")
        workers = psutil.Process(sidecar.process.pid).children()
        assert (other.turn_ids(), prompts(blocked)[-1], reply.done()) == ([], "last", False)
        if end == "cancel":
            sidecar.notify("$/cancelRequest", id=reply.id)
            assert outcome(reply) == Refused("cancelled")
        elif end == "kill":
            sidecar.kill()
        elif end == "kill a worker":
            for worker in workers:
                with suppress(psutil.NoSuchProcess):  # the first one's death ends the others
                    worker.kill()
            assert outcome(reply) == Refused("internal")
    if end == "finish":
        assert len(outcome(reply)["sessions"]) == len(many)
    assert workers
    wait_until(lambda: not any(map(is_alive, workers)), "the workers end")

    again = spawn().initialize()
    sessions = import_path(again, folder)
    assert sorted(len(prompts(one)) for one in sessions) == [2] * (len(many) - 1) + [3]
    assert sum(len(integrity(one.database)) for one in sessions) == 0
    assert many[-1].id in json.dumps(again.call("session/search", query=many[-1].id))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_copy_of_a_transcript_adds_nothing(sidecar, tmp_path):
    log = Claude()
    log.turn("hello")
    [session] = import_path(sidecar, log.write(tmp_path / "a"))
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    done = sidecar.call("session/import", path=str(tmp_path / "b"))
    assert (done["sessions"], done["addedEvents"]) == ([session.id], 0)
