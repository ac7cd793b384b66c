"""The target for what the six agents give their hooks."""

import json
import os
import sys
import tempfile
from contextlib import suppress
from unittest import mock

from agent_sidecar.__main__ import main
from agent_sidecar.captured import health, turns  # noqa: F401 (loaded once, not in each fork)
from agent_sidecar.hooks import following_up, payloads, running
from tests.harness.project import read_files, write_files

from . import sources
from .checking import fresh_store
from .mutating import as_input, damaged, from_input, mutate_input
from .oddities import SCRATCH
from .transcripts import SESSION, SOURCES

_BEFORE, _AFTER = {"a.py": b"before\r\n"}, {"a.py": b"after\r\n", "new": b"\0"}
_USUAL_EVENTS = "UserPromptSubmit", "Stop"
_OWN_FIELDS = {"claude-code": {"prompt_id": "p", "agent_id": ""}, "codex": {"turn_id": "t"}}


def _turn(tool):
    """The payloads of a prompt, a stop and an exit."""
    log = f"{SCRATCH}/../home/{next(iter(SOURCES[tool]))}"
    if tool == "copilot":
        about = {"sessionId": SESSION, "timestamp": 1, "cwd": SCRATCH}
        stop = {"stopReason": "end_turn", "transcriptPath": log}
        return [about | one for one in ({"prompt": "hello"}, stop, {"reason": "complete"})]
    about = {"session_id": SESSION, "cwd": SCRATCH}
    about |= {"transcript_path": log} if tool != "opencode" else {}
    about |= _OWN_FIELDS.get(tool, {})
    prompt, stop = ("BeforeAgent", "AfterAgent") if tool == "gemini" else _USUAL_EVENTS
    return [
        about | {"hook_event_name": prompt, "prompt": "hello"},
        about | {"hook_event_name": stop},
        about | {"hook_event_name": "SessionEnd"},
    ]


def _run_hook(tool, root, payload):
    """The real command, in a fork of this process. Gives the cause of its failure, if any."""
    with suppress(payloads.BadPayload):
        payloads.parse(tool, payload)  # here too, since a fork's coverage guides nothing
    earlier = health.read(root, tool).last_failure
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(payload)
        given.seek(0)
        if not (child := os.fork()):
            try:
                for descriptor, file in enumerate((given, printed, printed)):
                    os.dup2(file.fileno(), descriptor)
                sys.argv[1:] = ["hook", tool, "--data-dir", str(root)]
                main()
            finally:
                os._exit(70)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
        assert not (said := os.pread(printed.fileno(), 2000, 0)), said
    failure = health.read(root, tool).last_failure
    cause = failure.cause if failure != earlier else None
    assert "a fault in agent-sidecar" not in (cause or ""), cause
    return cause


def hooks(folder):
    root, work = folder / "data", folder / "work"
    seeds = {tool: as_input(tool, _turn(tool)) for tool in payloads.EVENTS}
    # The hook itself reads the transcript, and not a process that would outlast the input.
    mock.patch.object(running, "_follow_up", following_up.follow_up).start()
    mock.patch.object(following_up, "_PAUSES", [0]).start()

    def run(data):
        damage, tool, odd = from_input(data, work)
        prompt, stop, _ = (json.dumps(one).encode() for one in from_input(seeds[tool], work)[2])
        with fresh_store(folder) as store:
            write_files(work, _BEFORE)
            assert not _run_hook(tool, root, prompt)
            write_files(work, _AFTER)
            assert not _run_hook(tool, root, stop)

            sources.write(folder / "home", from_input(as_input(tool, SOURCES[tool]), work)[2])
            failures = [
                _run_hook(tool, root, damaged(json.dumps(one).encode(), damage)) for one in odd
            ]
            assert read_files(work) == _AFTER
            store.read_everything()

            session = f"{SESSION}.{tool}"
            first = store.call("checkpoint/list", session=session)[0].turn_id
            where = {"turn_id": first, "at": "start", "workspace": str(work)}
            store.call("session/rewind", session=session, force=True, **where)
            assert read_files(work) == _BEFORE
        return not any(failures)

    return list(seeds.values()), mutate_input, run
