"""Importing other tools' transcripts: the real ones, grown ones and damaged ones."""

import json
import uuid
from collections import Counter

import pytest

from tests.harness import Refused
from tests.harness.importing import all_events, at_home, tokens, write_log


def run(sidecar, path):
    return sidecar.call("session/import", path=str(path))


def stored(sidecar, session_id, raw=True):
    return all_events(sidecar.open(session_id, create=False), raw=raw)


def prompts(events):
    said = [one["payload"] for one in events if one["type"] == "message"]
    return [message["content"] for message in said if message["role"] == "user"]


def write(path, *records):
    return write_log(path, records)


def claude(session, name, parent, content, role="user", **message):
    return {
        "type": role,
        "sessionId": session,
        "uuid": name,
        "parentUuid": parent,
        "timestamp": "2025-01-02T03:04:05Z",
        "message": {"role": role, "content": content, **message},
    }


@pytest.fixture
def real(shared_data):
    return shared_data / "transcripts"


@pytest.fixture
def name():
    return str(uuid.uuid4())


def test_real_transcripts_give_their_counts_once(shared_sidecar, real):
    for file, expected in json.loads((real / "expected.json").read_text()).items():
        imported = run(shared_sidecar, real / file)
        assert imported["warnings"] == [], file
        main = imported["sessions"][0]
        own = imported["sessions"] if file.startswith("copilot") else [main]
        events = [one for session in own for one in stored(shared_sidecar, session)]
        types = Counter(one["type"] for one in events)
        commands = file == "claude-code/edits-interrupt.jsonl"  # the model answers its `/init`
        assert (len(prompts(events)), types["tool_call"], types["tool_result"]) == (
            expected["prompts"] + commands,
            expected["toolCalls"],
            expected["toolResults"],
        ), file
        assert any(one.get("abandoned") for one in events) == (file == "pi/branched.jsonl"), file
        session = shared_sidecar.open(main, create=False)
        assert len(session.turn_ids()) == expected["prompts"] + commands, file
        assert session.call("session/resumeContext", prompt="go on")["lines"], file
        info = session.call("session/info")
        assert info["title"] and info["cwd"] and info["model"] and not info["interrupted"], file
        assert info["updatedAt"] == max(one["at"] for one in stored(shared_sidecar, main)), file
        assert run(shared_sidecar, real / file) == {**imported, "addedEvents": 0}, file


def test_real_transcripts_are_found_by_their_phrases(shared_sidecar, real):
    for file, expected in json.loads((real / "expected.json").read_text()).items():
        main = run(shared_sidecar, real / file)["sessions"][0]
        found = shared_sidecar.call("session/search", query=expected["aPhrase"])
        assert json.dumps(main) in json.dumps(found), file


def test_a_subagent_imported_alone_joins_its_parent(sidecar, real):
    folder = real / "claude-code" / "29ccd257-68b1-427f-ae5f-6524b7cb6f20"
    [child] = run(sidecar, folder)["sessions"]
    parent, again = run(sidecar, folder.with_suffix(".jsonl"))["sessions"]
    tree = sidecar.call("session/tree", session=parent)["sessions"]
    assert [one["session"] for one in tree] == [parent, child] == [parent, again]
    assert (tree[1]["kind"], tree[1]["agent"]) == ("child", "Explore")


def test_real_edits_are_stored(shared_sidecar, real):
    def edits(file):
        session = shared_sidecar.open(run(shared_sidecar, real / file)["sessions"][0])
        return session, session.call("fileEdit/list")

    assert {edit["kind"] for edit in edits("codex/edits.jsonl")[1]} == {"create", "edit"}
    session, found = edits("claude-code/edits-interrupt.jsonl")
    lines = (real / "claude-code/edits-interrupt.jsonl").read_bytes().splitlines()
    results = [json.loads(line).get("toolUseResult") for line in lines]
    held = [one for one in results if isinstance(one, dict) and "structuredPatch" in one]
    for edit, source in zip(found, held, strict=True):
        after = session.content_after(edit["toolCallId"], source["filePath"]).decode()
        assert source.get("newString", source.get("content")) in after


def test_a_grown_file_adds_what_is_new_and_follows_the_final_branch(shared_sidecar, tmp_path, name):
    records = [
        claude(name, "a", None, "first"),
        claude(name, "b", "a", "yes", "assistant"),
        claude(name, "c", "b", "left"),
        claude(name, "d", "c", "went left", "assistant"),
    ]
    [session] = run(shared_sidecar, write(tmp_path / "t.jsonl", *records))["sessions"]
    for more, live in [
        (claude(name, "e", "b", "right"), ["first", "right"]),
        (claude(name, "f", "d", "back"), ["first", "left", "back"]),
    ]:
        records.append(more)
        imported = run(shared_sidecar, write(tmp_path / "t.jsonl", *records))
        assert (imported["sessions"], imported["addedEvents"]) == ([session], 1)
        assert prompts(stored(shared_sidecar, session, raw=False)) == live
        assert not shared_sidecar.call("session/info", session=session)["interrupted"]
        listed = shared_sidecar.call("session/search", query=more["message"]["content"])
        assert session in json.dumps(listed)
    assert prompts(stored(shared_sidecar, session)) == ["first", "left", "right", "back"]


def test_a_reply_in_several_records_is_counted_once(shared_sidecar, tmp_path, name):
    parts = [
        claude(name, own, None, "x", "assistant", id="m", usage={"input_tokens": 7, **more})
        for own, more in [("a", {"output_tokens": 1}), ("b", {"output_tokens": 30})]
    ]
    [session] = run(shared_sidecar, write(tmp_path / "t.jsonl", *parts))["sessions"]
    assert tokens(shared_sidecar.open(session)) == {
        (None, "inputTokens"): 7,
        (None, "outputTokens"): 30,
    }


def test_a_compaction_spares_what_the_tool_kept(shared_sidecar, tmp_path, name):
    said = [{"type": "message", "id": x, "message": {"role": "user", "content": x}} for x in "abc"]
    compaction = {"type": "compaction", "summary": "so far", "firstKeptEntryId": "b"}
    path = write(
        tmp_path / "t.jsonl", {"type": "session", "id": name, "cwd": "/w"}, *said, compaction
    )
    [session] = run(shared_sidecar, path)["sessions"]
    assert prompts(stored(shared_sidecar, session, raw=False)) == ["b", "c"]


def test_a_bad_line_costs_only_itself(shared_sidecar, tmp_path, name):
    first, last = claude(name, "a", None, "lone \ud83d"), claude(name, "c", "lost", "last")
    lines = ["\ufeff" + json.dumps(first), "", "{oops", "[1]", json.dumps(last), '{"type": "us']
    path = tmp_path / "t.jsonl"
    path.write_bytes("\r\n".join(lines).encode())
    imported = run(shared_sidecar, path)
    assert [warning.split(": line ")[1][0] for warning in imported["warnings"]] == ["3", "4", "6"]
    live = stored(shared_sidecar, imported["sessions"][0], raw=False)
    assert prompts(live) == ["lone \ud83d", "last"]


def test_a_byte_order_mark_before_a_blank_line_is_no_bad_line(shared_sidecar, tmp_path, name):
    path = tmp_path / "t.jsonl"
    path.write_text(f"\r\n{json.dumps(claude(name, 'a', None, 'hi'))}\r\n", "utf-8-sig")
    imported = run(shared_sidecar, path)
    assert (imported["sessions"], imported["warnings"]) == ([f"{name}.claude-code"], [])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_log_that_is_not_utf_8_is_refused_whole(shared_sidecar, tmp_path, name, encoding):
    """Windows PowerShell's `>` writes such a copy."""
    records = claude(name, "a", None, "first"), claude(name, "b", "a", "日本語")
    path = tmp_path / "t.jsonl"
    path.write_text("".join(f"{json.dumps(r, ensure_ascii=False)}\n" for r in records), encoding)
    refusal = shared_sidecar.attempt("session/import", path=str(path))
    assert refusal == Refused("foreignFormat")
    assert "UTF-8" in refusal.message


def test_an_unknown_file_is_refused_and_the_rest_imported(shared_sidecar, tmp_path, name):
    unknown = write(tmp_path / "a.jsonl", {"hello": 1})
    write(tmp_path / "b.jsonl", claude(name, "a", None, "hi"))
    assert shared_sidecar.attempt("session/import", path=str(unknown)) == Refused("foreignFormat")
    imported = run(shared_sidecar, tmp_path)
    assert (imported["sessions"], imported["refused"]) == ([f"{name}.claude-code"], [str(unknown)])
    assert str(unknown) in imported["warnings"][0]


def test_sources_are_found_where_the_environment_says(spawn, tmp_path):
    places = {"claude-code": tmp_path / ".claude" / "projects", "codex": tmp_path / "sessions"}
    for folder in places.values():
        write(folder / "deep" / "a.jsonl")
    (tmp_path / ".qwen" / "projects").mkdir(parents=True)
    sidecar = spawn(env=at_home(tmp_path) | {"CODEX_HOME": str(tmp_path)}).initialize()
    assert sidecar.call("session/findSources") == [
        {"tool": tool, "path": str(folder), "files": 1} for tool, folder in places.items()
    ]
    [passed_over] = sidecar.call("session/import")["warnings"]
    assert "no reader for the sessions of Qwen Code" in passed_over


def test_importing_a_folder_again_respects_a_move_and_the_trash(sidecar, shared_data, tmp_path):
    (folder := tmp_path / "history").mkdir()
    (folder / "empty.jsonl").touch()
    source = shared_data / "transcripts" / "claude-code" / "edits-interrupt.jsonl"
    (folder / source.name).write_bytes(source.read_bytes())
    imported = sidecar.call("session/import", path=str(folder))
    assert imported["refused"] == []
    session = sidecar.open(imported["sessions"][0])
    cwd = session.call("session/info")["cwd"]
    sidecar.call("session/move", fromPath=cwd, toPath=str(tmp_path / "moved"))
    edits = session.call("fileEdit/list")
    sidecar.call("session/import", path=str(folder))
    assert session.call("fileEdit/list") == edits != []
    session.call("session/delete")
    assert sidecar.call("session/import", path=str(folder))["sessions"] == []
    session.call("session/undelete")


def test_a_hit_on_an_abandoned_branch_says_so(sidecar, tmp_path):
    session = str(uuid.uuid4())
    path = write(
        tmp_path / f"{session}.jsonl",
        claude(session, "a", None, "Begin"),
        claude(session, "b", "a", [{"type": "text", "text": "Ready"}], "assistant"),
        claude(session, "c", "b", "Paint it mauve"),
        claude(session, "d", "c", [{"type": "text", "text": "Done"}], "assistant"),
        claude(session, "e", "b", "Paint it green"),
    )
    run(sidecar, path)
    hits = sidecar.call("session/search", query="paint", hitsPerSession=2)["hits"]
    assert {hit["snippet"] for hit in hits} == {"(abandoned) Paint it mauve", "Paint it green"}
