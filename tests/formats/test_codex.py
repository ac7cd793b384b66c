"""Codex's threads, which may be spread over several files, compressed, or written again."""

import uuid

from agent_sidecar.store.contents import zstd
from tests.formats.transcripts import Codex, Log
from tests.harness.importing import import_path, payloads, prompts, tokens, write_log


def test_a_compressed_rollout_is_the_same_session(shared_sidecar, tmp_path):
    log = Codex()
    log.turn("one")
    [session] = import_path(shared_sidecar, path := log.write(tmp_path))
    log.turn("two")
    packed = zstd.compress(log.write(tmp_path).read_bytes())
    path.rename(path.with_suffix(".jsonl.zst")).write_bytes(packed)
    assert [one.id for one in import_path(shared_sidecar, tmp_path)] == [session.id]
    assert prompts(session, raw=True) == ["one", "two"]


def test_a_fork_has_the_history_that_it_points_to(shared_sidecar, tmp_path):
    parent = Codex()
    base = parent.turn("shared")
    parent.turn("the parent's own")
    ordinal = base["end_ordinal_exclusive"]
    fork = Codex(second=100, ordinal=ordinal, forked_from_id=parent.id, history_base=base)
    fork.turn("the fork's own")
    [warning] = shared_sidecar.call("session/import", path=str(fork.write(tmp_path / "alone")))[
        "warnings"
    ]
    assert "earlier history is in a file that is not here" in warning
    parent.write(tmp_path / "both")
    [session] = import_path(shared_sidecar, fork.write(tmp_path / "both"))
    assert prompts(session) == ["shared", "the fork's own"]
    assert session.call("session/info")["parent"] == f"{parent.id}.codex"
    assert sum(tokens(session).values()) == 11


def test_a_revert_goes_on_in_a_new_file(shared_sidecar, tmp_path):
    thread, rollout = sorted(str(uuid.uuid4()) for _ in range(2))
    first = Codex(id=thread)
    base = first.turn("kept")
    first.turn("reverted")
    [session] = import_path(shared_sidecar, first.write(tmp_path))
    ordinal = base["end_ordinal_exclusive"]
    second = Codex(id=thread, second=100, ordinal=ordinal, rollout=rollout, history_base=base)
    second.turn("instead")
    second.write(tmp_path)
    for _ in range(2):
        assert [one.id for one in import_path(shared_sidecar, tmp_path)] == [session.id]
        assert prompts(session) == ["kept", "instead"]
        assert prompts(session, raw=True) == ["kept", "reverted", "instead"]
        assert tokens(session)["gpt", "inputTokens"] == 30


def test_a_migrated_file_doubles_nothing_and_keeps_what_hangs_on_a_turn(shared_sidecar, tmp_path):
    log = Codex()
    for prompt in ("one", "two"):
        log.turn(prompt)
    legacy = [dict(record) for record in log.records]
    for record in legacy:
        del record["ordinal"]
        if item := record["payload"].get("item"):
            record["payload"] = {"type": "user_message", "message": item["content"][0]["text"]}
    [session] = import_path(shared_sidecar, write_log(tmp_path / log.name, legacy))
    turns = session.turn_ids()
    session.call("checkpoint/create", turnId=turns[0], workspace=str(tmp_path), store="private")
    checkpoints = session.call("checkpoint/list")
    log.turn("three")
    import_path(shared_sidecar, log.write(tmp_path))
    assert prompts(session, raw=True) == ["one", "two", "three"]
    assert (session.turn_ids()[:2], session.call("checkpoint/list")) == (turns, checkpoints)


def test_the_earliest_records_have_no_envelope(shared_sidecar, tmp_path):
    log = Log()
    log.add(id=log.id, instructions=None)
    for role, text in [
        ("user", "<environment_context><cwd>/old</cwd></environment_context>"),
        ("user", "hello"),
        ("assistant", "hi"),
    ]:
        log.records.append(
            {"type": "message", "role": role, "content": [{"type": "text", "text": text}]}
        )
    [session] = import_path(shared_sidecar, log.write(tmp_path))
    assert (prompts(session), session.call("session/info")["cwd"]) == (["hello"], "/old")


def test_a_subagent_hangs_under_its_parent(shared_sidecar, tmp_path):
    parent = Codex()
    parent.turn("Delegate it")
    child = Codex(source={"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}})
    child.turn("Look around")
    [own], [above] = (import_path(shared_sidecar, log.write(tmp_path)) for log in (child, parent))
    tree = above.call("session/tree")["sessions"]
    assert [(one["session"], one["kind"]) for one in tree[1:]] == [(own.id, "child")]
    assert [init["task"] for init in payloads(own, "session_init")] == ["Look around"]


def test_a_rename_in_the_index_is_followed(shared_sidecar, tmp_path):
    log = Codex()
    log.turn("# Context from my IDE setup:\n\n## My request for Codex:\nFix the build")
    [session] = import_path(shared_sidecar, log.write(tmp_path).parent)
    assert session.call("session/info")["title"] == "Fix the build"
    write_log(tmp_path / "session_index.jsonl", [{"id": log.id, "thread_name": "Renamed"}])
    import_path(shared_sidecar, tmp_path / "sessions")
    assert session.call("session/info")["title"] == "Renamed"
