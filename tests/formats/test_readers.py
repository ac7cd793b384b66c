"""What is particular to the logs of Claude Code, Gemini CLI, pi and Copilot, and what all share."""

import copy
import json
import re
import uuid

import pytest

from tests.formats.transcripts import LOGS, Claude, Copilot, Gemini, Pi
from tests.harness import Refused
from tests.harness.importing import import_path, payloads, prompts, tokens, write_log


@pytest.fixture
def take(shared_sidecar, tmp_path):
    """Writes a transcript, and gives its own session."""
    return lambda log: import_path(shared_sidecar, log.write(tmp_path))[0]


def title(session):
    return session.call("session/info")["title"]


@pytest.mark.parametrize("kind", LOGS)
def test_each_prompt_begins_a_turn_and_the_first_is_the_title(take, kind):
    log = kind()
    for prompt in ("one", "two"):
        log.turn(prompt)
    session = take(log)
    assert (prompts(session), len(session.turn_ids()), title(session)) == (["one", "two"], 2, "one")
    model = session.call("session/info")["model"]
    assert tokens(session) == {(model, "inputTokens"): 20, (model, "outputTokens"): 2}


@pytest.mark.parametrize("kind", LOGS)
def test_replies_without_prompts_and_unknown_records_draw_a_warning(shared_sidecar, tmp_path, kind):
    mute, strange = kind(), kind()
    mute.reply("to nobody")
    strange.turn("hello")
    for number in range(20):
        strange.add(type="novelty", id=f"new-{number}", payload={})
    for log, problem in ((mute, "replies but no prompts"), (strange, "unknown kinds")):
        [warning] = shared_sidecar.call("session/import", path=str(log.write(tmp_path)))["warnings"]
        assert problem in warning
        assert {"Claude": "claude-code 2.1.0", "Codex": "codex 0.177.0"}.get(
            kind.__name__, kind.__name__.lower()
        ) in warning


def test_a_format_that_changes_in_mid_session_draws_a_warning(shared_sidecar, take, tmp_path):
    log = Pi()
    for number in range(20):
        log.turn(str(number))
    take(log)
    log.entry("message", message={"role": "human", "content": "in a new form"})
    log.reply("Answered.")
    [warning] = shared_sidecar.call("session/import", path=str(log.write(tmp_path)))["warnings"]
    assert "may be prompts" in warning


def test_a_look_alike_is_refused(shared_sidecar, tmp_path):
    log = Claude()
    log.chain("user", message={"role": "user", "parts": [{"text": "as Qwen Code writes it"}]})
    refusal = shared_sidecar.attempt("session/import", path=str(log.write(tmp_path)))
    assert refusal == Refused("foreignFormat")


def test_a_transcript_without_conversation_is_hidden_only_on_request(sidecar, tmp_path):
    silent, spoken, hosts_own = Claude(), Claude(), sidecar.open()
    silent.user("<command-name>/model</command-name>")
    spoken.turn("hello")
    hidden, shown = (import_path(sidecar, log.write(tmp_path))[0] for log in (silent, spoken))
    assert set(sidecar.listed()) == {hidden.id, shown.id, hosts_own.id}
    assert set(sidecar.listed(hideEmpty=True)) == {shown.id, hosts_own.id}


def test_claude_tells_what_a_person_sent_from_what_it_injected(take):
    log = Claude()
    log.user("Caveat: local commands follow", isMeta=True)
    log.user("<command-name>/clear</command-name>")
    log.user("<local-command-stdout></local-command-stdout>")
    log.user("<system-reminder>Be brief.</system-reminder>\nFix the build")
    log.reply("On it.")
    log.chain("attachment", attachment={"type": "queued_command", "prompt": "and the docs"})
    log.user("<task-notification>done</task-notification>", origin={"kind": "task-notification"})
    log.user("[Request interrupted by user]")
    log.user("<command-name>/review</command-name><command-args>main</command-args>")
    log.reply("Reviewed.")
    session = take(log)
    assert prompts(session) == ["Fix the build", "and the docs", "/review main"]
    assert (title(session), len(session.turn_ids())) == ("Fix the build", 2)


def test_a_title_follows_the_tool_until_the_user_gives_one_here(take):
    log = Claude()
    log.turn("hello")
    for record, expected in [
        ({"type": "ai-title", "aiTitle": "Greeting"}, "Greeting"),
        ({"type": "custom-title", "customTitle": "Mine"}, "Mine"),
        ({"type": "ai-title", "aiTitle": "Another greeting"}, "Mine"),
        ({"type": "custom-title", "customTitle": "Mine, renamed"}, "Mine, renamed"),
    ]:
        log.add(**record)
        session = take(log)
        assert title(session) == expected
    session.call("session/update", title="Given here")
    log.add(type="custom-title", customTitle="Too late")
    assert title(take(log)) == "Given here"


@pytest.mark.parametrize("parent_is_first", [True, False])
@pytest.mark.parametrize("kind", [Claude, Pi])
def test_a_fork_hangs_under_its_parent_and_counts_its_own_tokens(take, kind, parent_is_first):
    parent, fork = kind(), kind(second=100)
    parent.turn("shared")
    copied = copy.deepcopy(parent.records)
    if kind is Pi:
        fork.records[0]["parentSession"] = f"/elsewhere/{parent.name}"
    fork.records, fork.last = fork.records + copied[kind is Pi :], parent.last
    fork.turn("own")
    taken = {log: take(log) for log in ([parent, fork] if parent_is_first else [fork, parent])}
    tree = taken[parent].call("session/tree")["sessions"]
    assert [(one["session"], one["kind"]) for one in tree[1:]] == [(taken[fork].id, "fork")]
    assert prompts(taken[fork]) == ["shared", "own"]
    assert sum(tokens(taken[fork]).values()) == 11


def test_a_subagent_in_its_parents_file_becomes_a_child(shared_sidecar, tmp_path):
    log, inside = Claude(), {"isSidechain": True, "agentId": "a1"}
    asked = log.user("Delegate it")
    log.user("Look around", **inside)
    log.reply("Nothing here.", **inside)
    log.last = asked
    arguments = {"subagent_type": "Explore", "description": "A look"}
    call = log.tool("Agent", arguments, {"agentId": "a1"})
    parent, child = import_path(shared_sidecar, log.write(tmp_path))
    info = child.call("session/info")
    assert (info["parent"], info["toolCallId"], info["title"]) == (parent.id, call, "A look")
    assert (prompts(parent), prompts(child)) == (["Delegate it"], [])
    assert [init["task"] for init in payloads(child, "session_init")] == ["Look around"]


def test_gemini_writes_a_reply_again_and_rewinds(take):
    log = Gemini()
    log.user("<session_context>**Workspace Directories:**\n  - /w\n</session_context>")
    log.user("Edit it")
    log.tool("replace", {}, {"filePath": "a.py", "originalContent": "old", "newContent": "new"})
    log.records.append({"$rewindTo": log.turn("A wrong turn")})
    log.turn("A better one")
    session = take(log)
    assert prompts(session) == ["Edit it", "A better one"]
    assert prompts(session, raw=True) == ["Edit it", "A wrong turn", "A better one"]
    [result] = payloads(session, "tool_result")
    assert session.content_after(result["toolCallId"], "/w/a.py") == b"new"
    assert tokens(session)["g", "inputTokens"] == 30


def test_geminis_older_single_document_reads_as_its_log_does(shared_sidecar, tmp_path):
    log, path = Gemini(), tmp_path / "session.json"
    for count, prompt in enumerate(["one", "two"], 1):
        log.turn(prompt)
        path.write_text(json.dumps(log.records[0] | {"messages": log.records[1:]}, indent=2))
        [session] = import_path(shared_sidecar, path)
        assert prompts(session, raw=True) == ["one", "two"][:count]


def test_pi_sessions_that_chose_the_same_id_stay_apart(shared_sidecar, tmp_path):
    name = f"chosen-{uuid.uuid4().hex}"
    for folder in "ab":
        log = Pi(f"/{folder}", name)
        log.turn(folder)
        log.write(tmp_path / folder)
    assert [prompts(one) for one in import_path(shared_sidecar, tmp_path)] == [["a"], ["b"]]


def test_copilot_counts_a_run_once_and_knows_a_failed_command(take, tmp_path):
    log = Copilot()
    log.user("Test it")
    for code in (0, 3):
        log.tool("bash", {}, {"content": f"output\n<shellId: 0 completed with exit code {code}>"})
    for requests, spent in ((1, 100), (2, 250)):  # the totals run on through a resume
        metrics = {"requests": {"count": requests}, "usage": {"inputTokens": spent}}
        log.event("session.shutdown", sessionStartTime=1, modelMetrics={"m": metrics})
    session = take(log)
    assert [result["status"] for result in payloads(session, "tool_result")] == ["ok", "error"]
    assert tokens(session) == {("m", "inputTokens"): 250}
    (tmp_path / log.id / "workspace.yaml").write_bytes(b"name: 'My: name'\r\nuser_named: true\r\n")
    assert title(take(log)) == "My: name"


def test_messages_have_no_blank_text_and_only_call_ids_that_apis_take(take):
    log = Pi()
    log.user("Go")
    log.tool("bash", {}, {})
    log.reply([{"type": "text", "text": " \n"}])
    history = json.dumps(take(log).call("session/messages"))
    ids = re.findall(r'"(?:toolCallId|id)": "(call[^"]*)"', history)
    assert len(ids) == 2 and ids[0] == ids[1] and re.fullmatch(r"[\w-]{1,40}", ids[0])
    assert not re.search(r'"text": "(\s|\\n)*"', history)


@pytest.mark.parametrize("kind", LOGS)
def test_a_field_of_the_wrong_type_costs_no_other_prompt(shared_sidecar, tmp_path, kind):
    def spoiled(value):
        """Each way to put something else in the place of one part."""
        yield from (None, 7, "x", [[]])
        if isinstance(value, dict):
            for key in value:
                yield from (value | {key: other} for other in spoiled(value[key]))
        elif isinstance(value, list) and value:
            yield from ([other, *value[1:]] for other in spoiled(value[0]))

    log = kind()
    log.turn("first")
    start = len(log.records)
    log.turn("spoiled")
    arguments = {"file_path": "a", "path": "a", "content": "x"}
    log.patch({"a": {"type": "add"}}) if hasattr(log, "patch") else log.tool("write", arguments, {})
    bad = [one for record in log.records[start:] for one in spoiled(record) if type(one) is dict]
    del log.records[start:]
    log.records += bad
    log.turn("last")
    done = shared_sidecar.call(
        "session/import", path=str(write_log(tmp_path / "t.jsonl", log.records))
    )
    found = prompts(shared_sidecar.open(done["sessions"][0]), raw=True)
    assert (found[0], found[-1]) == ("first", "last")
