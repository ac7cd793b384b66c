"""Clean-up takes a host's own forgotten sessions, and nothing else."""

import shutil

from tests.harness import Refused, outcome, write_lock


def closed(sidecar, name, **params):
    session = sidecar.open(name, **params)
    session.call("session/close")
    return session


def clean(sidecar, *known, **params):
    return sorted(
        sidecar.call("session/cleanupOrphans", knownSessionIds=known, **params)["removed"]
    )


def test_only_unknown_closed_sessions_go_and_they_can_come_back(sidecar):
    for name in ("known", "by-uri", "a/b", "a-b", "Orphan"):
        closed(sidecar, name)
    sidecar.open("open")
    assert clean(sidecar, "known", "copilot:/by-uri", "a/b") == ["Orphan", "a-b"]
    assert sorted(sidecar.listed()) == ["a/b", "by-uri", "known", "open"]

    sidecar.call("session/undelete", session="Orphan")
    assert "Orphan" in sidecar.listed()
    assert clean(sidecar, "known", "by-uri", "a/b", permanent=True) == ["Orphan"]
    assert [row["session"] for row in sidecar.call("session/listTrash")] == ["a-b"]


def test_one_host_never_takes_the_sessions_of_another(spawn):
    editor, agent, nameless = (spawn().initialize(host) for host in ("editor", "agent", None))
    closed(editor, "editors")
    closed(agent, "agents")
    closed(nameless, "nobodys")
    closed(agent, "editors")
    agent.call("session/fork", session="editors", newSession="agents-fork")

    refusal = nameless.attempt("session/cleanupOrphans", knownSessionIds=[])
    assert refusal == Refused("hostNameRequired")
    assert clean(agent) == ["agents", "agents-fork"]
    assert clean(editor) == ["editors"]
    assert editor.listed() == ["nobodys"]


def test_of_what_is_no_session_only_folders_without_a_database_go(sidecar, tmp_path):
    damaged = closed(sidecar, "damaged")
    damaged.database.write_bytes(b"garbage" * 1000)
    root = damaged.folder.parent
    spared = {"known-leftover", "devcontainer-worktree-1"}
    for name in ("leftover", *spared):
        (root / name / "attachments").mkdir(parents=True)
    (root / "notes.txt").touch()
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "file").touch()
    (root / "link").symlink_to(tmp_path / "mine", target_is_directory=True)

    assert clean(sidecar, "known/leftover", permanent=True) == ["leftover"]
    assert {path.name for path in root.iterdir()} == {"damaged", "link", "notes.txt", *spared}
    assert (tmp_path / "mine" / "file").exists()


def test_a_vscode_session_is_taken_only_once_adopted(sidecar, data_dir, shared_data):
    for name in ("adopted", "foreign"):
        folder = data_dir / "agentSessionData" / name
        folder.mkdir(parents=True)
        shutil.copyfile(shared_data / "vscode/v13.db", folder / "session.db")
    closed(sidecar, "adopted", adopt=True)
    assert clean(sidecar) == ["adopted"]


def test_a_session_made_after_the_clean_up_was_sent_is_spared(sidecar):
    source, slow = sidecar.open("source"), sidecar.open("slow")
    with write_lock(slow.database):
        slow.send("turn/create", turnId="t")
        cleaned = sidecar.send("session/cleanupOrphans", knownSessionIds=[], permanent=True)
        fork = source.call("session/fork")["session"]
        closed(sidecar, "late")
    assert outcome(cleaned) == {"removed": []}
    assert {fork, "late"} < set(sidecar.listed())


def test_the_children_of_known_and_open_sessions_are_spared(sidecar):
    def run(name, **params):
        session = sidecar.prepare(newSession=name, **params)
        session.call("run/release")
        session.call("session/close")

    for name in ("known", "open", "orphan"):
        run(name)
        run(f"{name}-child", callingSession=name)
        run(f"{name}-grandchild", callingSession=f"{name}-child")
    run("fork", fork="known")
    sidecar.open("open")
    assert clean(sidecar, "known") == ["fork", "orphan", "orphan-child", "orphan-grandchild"]
