"""Tools, marked secrets, whole jobs and gathered fingerprints, out of a session and back in."""

import json

import pytest

from agent_sidecar_protocol.limits import MAX_JSON_DEPTH
from tests.harness import Refused, b64, event
from tests.harness.project import Link, write_files
from tests.harness.snapshot import child_of, declare, export, folder_mount, load, refusal, sha256


def database(pin):
    return {
        "kind": "db",
        "mode": "write",
        "content": "live",
        "config": {"host": "a", "dsnPin": pin},
    }


def checkout(session, source, **params):
    return session.sidecar.call("snapshot/checkout", source=str(source), **params)


def test_tools_and_marked_values_are_redacted_and_asked_for_again(session, tmp_path):
    marked = {
        "/env/PIN": "hush-1",
        "/mounts/~1db/config/dsnPin": "hush-2",
        "/tools/secret-store/args/1": "hush-3",
        "/profiles/login": {"user": "hush-4", "pin": 4},
    }
    declare(
        session,
        env={"PIN": "hush-1"},
        mounts={"/db": database("hush-2")},
        tools={"secret-store": {"args": ["--pin", "hush-3"], "env": {"GITHUB_TOKEN": "hush-5"}}},
        profiles={"login": marked["/profiles/login"], "note": "[REDACTED] is only text here"},
        secrets=list(marked),
    )
    hidden = marked | {"/tools/secret-store/env/GITHUB_TOKEN": "hush-5"}
    overrides = {f"/{session.id}{where}": value for where, value in hidden.items()}
    source, declared = tmp_path / "saved.tar", session.call("environment/get")
    saved = session.call("snapshot/export", target=str(source))
    assert (saved["redacted"], "credential" in str(saved["warnings"])) == (sorted(overrides), False)
    assert b"hush-" not in source.read_bytes()
    assert session.call("environment/get") == declared

    request = {"source": str(source), "freshIds": True, "mountKinds": ["db"]}
    assert refusal(session.sidecar, "snapshot/import", **request)["locations"] == sorted(overrides)
    forbidding = request | {"overrides": overrides, "forbiddenEnv": ["GITHUB_*"]}
    assert session.sidecar.attempt("snapshot/import", **forbidding) == Refused("policyRefused")
    loaded, _ = load(session.sidecar, source, overrides=overrides, mountKinds=["db"])
    assert loaded.call("environment/get") == declared
    assert checkout(session, source)["warnings"] == []
    assert session.call("environment/get") == declared


@pytest.mark.parametrize("mark", ["/env/PINN", "env/PIN", "/env", "/mounts/~1db/mode", "hush"])
def test_a_mark_that_names_no_value_is_refused(session, mark):
    environment = {"env": {"PIN": "1"}, "mounts": {"/db": database(1)}}
    reply = session.attempt("environment/set", environment=environment | {"secrets": [mark]})
    assert (reply, "hush" in reply.message) == (Refused("invalidParams"), False)


def test_a_credential_in_the_profiles_is_warned_of(session, tmp_path):
    declare(session, profiles={"mcp": {"token": "hush"}})
    [warning] = session.call("snapshot/export", target=str(tmp_path / "saved.tar"))["warnings"]
    assert "credential" in warning and "hush" not in warning


def test_a_checkout_installs_no_tool_and_drops_no_mark(session, tmp_path):
    old = {"kept": {"url": "old", "token": "hush-1"}, "removed": {"url": "old"}}
    declare(session, tools=old, env={"PIN": "plain", "GONE": "x"}, secrets=["/env/GONE"])
    declare(lost := child_of(session), tools={"kept": {"url": "own"}, "removed": {}})
    source = export(session, tmp_path)
    lost.call("session/delete")
    tools = {"kept": {"url": "new", "token": "hush-2"}}
    declare(
        session,
        tools=tools,
        env={"PIN": "hush-3", "NEW": "hush-4"},
        mounts={"/db": database("hush-5")},
        profiles={"pin": "hush-6"},
        secrets=["/env/PIN", "/env/NEW", "/mounts/~1db/config/dsnPin", "/profiles/pin"],
    )

    landed = checkout(session, source, overrides={f"/{session.id}/env/GONE": "hush-7"})
    assert sum("tools" in warning for warning in landed["warnings"]) == 2
    now = session.call("environment/get")
    assert (now["tools"], "/env/PIN" in now["secrets"]) == (tools, True)
    session.call("environment/set", environment=now)
    child = session.sidecar.open(lost.id, create=False)
    assert child.call("environment/get")["tools"] == {"kept": {"url": "own"}}
    assert b"hush-" not in export(session, tmp_path).read_bytes()


def test_a_child_that_is_made_again_has_no_more_of_a_mount_than_its_parent(session, tmp_path):
    lost = child_of(session)
    for one in (session, lost):
        declare(one, mounts={"/a": folder_mount(tmp_path, "live", "exec")})
    source = export(session, tmp_path)
    lost.call("session/delete")
    declare(session, mounts={"/a": folder_mount(tmp_path, "live", "read")})
    checkout(session, source)
    child = session.sidecar.open(lost.id, create=False)
    assert child.call("environment/get")["mounts"]["/a"]["mode"] == "read"


def test_a_job_comes_back_whole_but_for_a_credential_in_its_command(session, tmp_path):
    job = {"status": "failed", "exitCode": 2, "output": b64("out"), "stderr": b64(b"\xfferr")}
    job |= {"command": "API_KEY=hush make", "cwd": "/w", "startedAt": 1700000000000}
    declare(session, jobs={"build": job})
    assert session.call("environment/get")["jobs"] == {"build": job}
    loaded, _ = load(session.sidecar, export(session, tmp_path))
    assert loaded.call("environment/get")["jobs"] == {
        "build": job | {"command": "API_KEY=[REDACTED] make"}
    }


def test_fingerprints_are_gathered_from_tool_calls_on_request(shared_sidecar, tmp_path):
    library, session = tmp_path / "library", shared_sidecar.open(cwd=str(tmp_path))
    read = ["absolute", "by-prefix", "deep/relative"]
    write_files(library, dict.fromkeys([*read, "given", "unread"], b"seen"))
    write_files(tmp_path, {"private": b"", "library/way-out": Link("../private")})
    given = {"given": sha256(b"as it was read")}
    declare(session, mounts={"/l": folder_mount(library, "referenced", fingerprints=given)})
    others = ["/l/given", "/l/way-out", "/l/../private", "/l/absent", "/l/deep", "\0", "x" * 999]
    session.append(
        event("tool_call", name="Read", arguments={"file_path": str(library / "absolute")}),
        event("tool_call", name="view", arguments={"files": [{"at": "/l/by-prefix"}, *others]}),
        event("tool_call", name="read", arguments={"path": "library/deep/relative"}),
        event("message", role="user", content=str(library / "unread")),
    )
    plain, gathered = export(session, tmp_path), tmp_path / "gathered.tar"
    session.call("snapshot/export", target=str(gathered), gatherFingerprints=True)
    loaded, _ = load(shared_sidecar, gathered, drift="off")
    expected = given | dict.fromkeys(read, sha256(b"seen"))
    assert loaded.call("environment/get")["mounts"]["/l"]["fingerprints"] == expected

    write_files(library, {"given": b"as it was read", "by-prefix": b"changed"})
    assert load(shared_sidecar, plain)[1]["unverified"] == []
    error = refusal(shared_sidecar, "snapshot/import", source=str(gathered), freshIds=True)
    assert [one["path"] for one in error["drift"]] == ["/l/by-prefix"]


def test_the_deepest_settings_go_out_and_come_back(session, tmp_path):
    deep = json.loads("[" * MAX_JSON_DEPTH + "]" * MAX_JSON_DEPTH)
    declare(session, tools={"deep": deep}, profiles=deep, secrets=["/profiles/0/0"])
    checkout(session, export(session, tmp_path))
    found = session.call("environment/get")
    assert (found["tools"], found["profiles"]) == ({"deep": deep}, deep)
