"""The editor and the agent notice nothing of the proxy, whatever becomes of the recording."""

import json
import random
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from tests.acp.proxy import SESSION, is_gone, line, text
from tests.harness import wait_until, write_lock
from tests.harness.importing import at_home, payloads, prompts

ODD = [
    b'{ "jsonrpc" : "2.0", "method":"_unknown/method", "params":{"n":1.0,"s":"\\u00e9"}}\r\n',
    b"not json\n\n",
    b"\xff\xfe\0\n",
    b'["session/prompt"]\n',
    b'{"method":"session/prompt","params":7}\n',
    b'{"id":[],"method":"session/update","params":{"sessionId":"s","update":[]}}\n',
    b'{"prompt":' + b"[" * 20_000 + b"\n",
    b"half a line, which passes at once",
    b" and its other half\n",
]


def test_any_bytes_pass_both_ways_and_recording_goes_on(proxy, sidecar):
    prompt = proxy.prompt("Go")
    for data in ODD:
        proxy.editor.passes(data, proxy.agent)
        proxy.agent.passes(data, proxy.editor)
    proxy.say("Done")
    proxy.answer(prompt)
    assert (proxy.exit(), proxy.log()) == (0, "")
    said = payloads(sidecar.open(SESSION, create=False), "message")
    assert [one["content"] for one in said] == ["Go", "Done"]


def test_a_value_too_deep_to_read_back_is_passed_on_and_not_stored(proxy, sidecar):
    prompt = proxy.prompt("Go")
    proxy.update("plan", entries=json.loads("[" * 600 + "]" * 600))
    proxy.answer(prompt)
    assert proxy.exit() == 0 and "a plan cannot be stored" in proxy.log()
    assert payloads(sidecar.open(SESSION, create=False), "plan") == []


def test_megabytes_pass_both_ways_while_the_recorder_is_stopped(proxy):
    proxy.recorder.suspend()
    data = random.Random(0).randbytes(3_000_000)
    for end in (proxy.editor, proxy.agent):
        threading.Thread(target=end.write, args=[data], daemon=True).start()
    assert proxy.editor.read(len(data)) == data
    assert proxy.agent.read(len(data)) == data


def test_the_end_of_input_passes_and_the_agent_may_still_answer(proxy):
    proxy.editor.write(b"no newline")
    proxy.editor.writing.close()
    assert proxy.agent.read(99) == b"no newline"
    proxy.agent.write(b"last words")
    proxy.agent.writing.close()
    assert proxy.editor.read(99) == b"last words"
    assert proxy.exit(7) == 7


def test_a_child_that_keeps_the_agents_pipe_does_not_keep_the_proxy(proxy):
    proxy.agent.write(b"last words")
    proxy.agent_process.send_signal(signal.SIGUSR1)
    assert proxy.process.wait() == 42
    assert proxy.editor.read(99) == b"last words"


@pytest.mark.parametrize(("name", "code"), [("SIGUSR1", 42), ("SIGTERM", -15), ("SIGINT", -2)])
def test_a_signal_reaches_the_agent_which_decides_the_exit(start, name, code):
    proxy = start()
    proxy.process.send_signal(getattr(signal, name))
    assert (proxy.wait(), proxy.log()) == (code, "")


def test_the_agent_gets_its_own_options_and_stderr(data_dir):
    agent = [sys.executable, "-c", "import sys; sys.exit(str(sys.argv[1:]))", "--help", "--", "-x"]
    done = run_proxy(data_dir, *agent)
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "['--help', '--', '-x']\n")


def test_a_missing_agent_is_named(data_dir, tmp_path):
    done = run_proxy(data_dir, "--", tmp_path / "missing")
    assert (done.returncode, done.stdout) == (127, "")
    assert "cannot start" in done.stderr and "missing" in done.stderr
    status = [sys.executable, "-m", "agent_sidecar", "status", "--data-dir", data_dir]
    shown = json.loads(subprocess.check_output(status, env=at_home(tmp_path)))["acp"]
    assert shown["lastCapture"] is None and "cannot start" in shown["lastFailure"]["cause"]


def run_proxy(data_dir, *arguments):
    command = [sys.executable, "-m", "agent_sidecar", "acp", "--data-dir", data_dir, *arguments]
    return subprocess.run(command, input="", capture_output=True, text=True, check=False)


def test_a_prompt_in_pieces_waits_for_its_checkpoint(proxy, folder, sidecar):
    params = {"sessionId": "s", "prompt": [text("Go")]}
    prompt = line(id=1, method="session/prompt", params=params).replace(b"/", b"\\/")
    proxy.recorder.suspend()
    proxy.editor.passes(prompt[:30], proxy.agent)
    proxy.editor.write(prompt[30:] + b"behind it\n")
    proxy.agent.passes(b"the other way is open\n", proxy.editor)
    (folder / "kept.txt").write_text("saved while the prompt waits")
    proxy.recorder.resume()
    assert proxy.agent.read(len(prompt) - 20) == prompt[30:] + b"behind it\n"
    (folder / "kept.txt").unlink()
    proxy.answer(1)
    proxy.exit()
    sidecar.open(SESSION, create=False).call("session/rewind")
    assert (folder / "kept.txt").read_text() == "saved while the prompt waits"


def test_a_prompt_goes_on_at_the_deadline_and_gets_no_late_checkpoint(start, folder, sidecar):
    proxy = start(DEADLINE_SECONDS=0.05).open(folder)
    proxy.recorder.suspend()
    prompt = proxy.prompt("Go")
    (folder / "doomed.bin").unlink()
    proxy.say("Done")
    proxy.answer(prompt)
    proxy.exit()
    proxy.recorder.resume()
    wait_until(lambda: is_gone(proxy.recorder), "the recorder has finished alone")
    assert "goes without one" in proxy.log()
    session = sidecar.open(SESSION, create=False)
    assert [one["content"] for one in payloads(session, "message")] == ["Go", "Done"]
    assert "start" not in [one["at"] for one in session.call("checkpoint/list")]


def test_an_unusable_data_directory_stops_nothing(start, folder, tmp_path):
    (tmp_path / "file").touch()
    proxy = start(tmp_path / "file" / "data").open(folder)
    prompt = proxy.prompt("Go")
    proxy.say("Done")
    proxy.answer(prompt)
    assert proxy.exit() == 0
    assert "agent-sidecar: could not record" in proxy.log() and "Traceback" not in proxy.log()


def test_a_locked_store_holds_nothing_up_and_loses_nothing(proxy, sidecar):
    prompt = proxy.prompt("Go")
    session = sidecar.open(SESSION, create=False)
    with write_lock(session.database):
        proxy.say("Done")
        proxy.answer(prompt)
    proxy.exit()
    assert [one["content"] for one in payloads(session, "message")] == ["Go", "Done"]


@pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limits")
def test_what_the_disk_refused_is_stored_once_there_is_room(proxy, sidecar):
    prompt = proxy.prompt("Go")
    usual = proxy.recorder.rlimit(psutil.RLIMIT_FSIZE)
    proxy.recorder.rlimit(psutil.RLIMIT_FSIZE, (1000, usual[1]))
    proxy.say("No room ")
    wait_until(lambda: "could not record" in proxy.log(), "a write has failed")
    proxy.recorder.rlimit(psutil.RLIMIT_FSIZE, usual)
    proxy.say("at first")
    proxy.answer(prompt)
    assert proxy.exit() == 0
    said = payloads(sidecar.open(SESSION, create=False), "message")
    assert [one["content"] for one in said] == ["Go", "No room at first"]


@pytest.mark.parametrize("victim", ["agent", "proxy", "editor"])
def test_after_a_kill_the_turn_is_kept_and_can_be_rewound(proxy, victim, folder, sidecar):
    proxy.prompt("Go")
    proxy.update("tool_call", toolCallId="c", title="rm", status="in_progress")
    (folder / "doomed.bin").unlink()
    proxy.say("Half a sent")
    session = sidecar.open(SESSION, create=False)
    wait_until(lambda: len(payloads(session, "message")) == 2, "the chunk is stored")
    if victim == "editor":  # all that the proxy can see of that is its pipes closing
        proxy.editor.reading.close()
        proxy.editor.writing.close()
        assert proxy.agent.read(1) == b""
        with pytest.raises(BrokenPipeError):
            while True:
                proxy.agent.writing.raw.write(b"\n" * 4096)
        assert proxy.exit() == 0
    else:
        (proxy.agent_process if victim == "agent" else proxy.process).kill()
        assert proxy.wait() == -signal.SIGKILL
    wait_until(lambda: is_gone(proxy.recorder) and is_gone(proxy.agent_process), "all have gone")

    said = {"role": "assistant", "content": "Half a sent", "stopReason": "aborted"}
    assert payloads(session, "message")[1] == said
    assert [one["status"] for one in payloads(session, "tool_result")] == ["interrupted"]
    assert [one["outcome"] for one in payloads(session, "turn_end")] == ["aborted"]
    session.call("session/rewind")
    assert (folder / "doomed.bin").read_bytes() == b"\0\xff"


def test_a_killed_recorder_leaves_what_it_had_and_the_others_go_on(proxy, folder, sidecar):
    first = proxy.prompt("Go")
    (folder / "doomed.bin").unlink()
    proxy.say("Half a sent")
    session = sidecar.open(SESSION, create=False)
    wait_until(lambda: len(payloads(session, "message")) == 2, "the chunk is stored")
    proxy.recorder.kill()
    proxy.answer(first)
    proxy.answer(proxy.prompt("Unrecorded"))
    assert proxy.exit(3) == 3
    assert "nothing more is recorded" in proxy.log()
    assert prompts(session) == ["Go"]
    assert payloads(session, "message")[1]["content"] == "Half a sent"
    session.call("session/rewind", force=True)
    assert (folder / "doomed.bin").read_bytes() == b"\0\xff"


def test_a_warning_takes_one_line(proxy, tmp_path):
    proxy.open(tmp_path / "no\nsuch", "other")
    proxy.answer(proxy.prompt("Go", "other"))
    assert proxy.exit() == 0
    [warning] = proxy.log().splitlines()
    assert warning.startswith("agent-sidecar: ") and "no such" in warning
