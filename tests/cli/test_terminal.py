"""Stored text stays text, and Ctrl-C ends a command quietly."""

import json
import re
import signal
import subprocess
import sys

import pytest

from tests.harness import edit
from tests.harness.events import message

MARKED = "[red]x[/nope]:smile:\x1b]0;title\x07\x9b2J\r\x08\x7f\u202e"
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def test_stored_text_never_steers_the_terminal(run, call, tmp_path):
    session, turn = f"s{MARKED}", f"t{MARKED}"
    call("session/open", session=session, title=MARKED, cwd=str(tmp_path))
    call("session/open", session="s2")
    events = [message("user", f"needle {MARKED}\ud800") | {"turnId": turn}]
    call("event/append", session=session, events=events)
    change = edit(turn, "c", str(tmp_path / "a"), before="", after=MARKED)
    call("fileEdit/store", session=session, edit=change)
    for code, *arguments in [
        (0, "list"),
        (0, "list", "--json"),
        (0, "show", "s["),
        (0, "show", "s[", "--messages"),
        (0, "search", "needle"),
        (0, "diff", "s[", "--patch"),
        (0, "context", "s["),
        (0, "gc"),
        (0, "fork", "s["),
        (0, "call", "event/list", json.dumps({"session": session})),
        (1, "show", "s"),
        (1, "import", MARKED),
        (2, "list", MARKED),
        (0, "delete", "s["),
        (0, "list", "--trash"),
        (0, "undelete", "s["),
    ]:
        ran = run(*arguments, terminal=True, code=code)
        assert "[red]x[" in ran.out + ran.err, arguments
        assert not UNPRINTABLE.search(ran.out + ran.err), arguments
    assert MARKED in [one["title"] for one in run("list").json["sessions"]]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_leaves_no_traceback(data_dir):
    command = [sys.executable, "-m", "agent_sidecar", "call", "turn/list", "--data-dir", data_dir]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b" " * 2**21)  # more than a pipe holds, so the command is now reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        _, printed = process.communicate()
    assert (process.returncode, printed.strip()) == (130, b"Interrupted.")
