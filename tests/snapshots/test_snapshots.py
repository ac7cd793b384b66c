"""What a snapshot holds, and what comes back by load and by copy."""

import stat
import sys
from pathlib import Path

import pytest

from tests.harness import Refused, b64, event, files_under, integrity
from tests.harness.project import Executable, Link, Project, git, read_files, write_files
from tests.harness.snapshot import (
    Archive,
    answers,
    child_of,
    declare,
    export,
    fill,
    folder_mount,
    load,
    sha256,
)

FILES = {"a": b"same", "deep/b é": b"same", "run": Executable(b"#!/bin/sh\n"), "nothing": b""}


def test_a_family_loads_elsewhere_under_its_own_ids(session, sidecar, tmp_path):
    child = child_of(fill(session))
    family = [session, fill(child), fill(child_of(child))]
    declare(
        session,
        env={"LANG": "C"},
        envTemplate={"TERM": "dumb"},
        restrictions={"/data": "read"},
        profiles={"careful": {"limit": 3, "tools": []}},
        jobs={"build": {"status": "failed", "exitCode": 2, "output": b64(b"\xffno")}},
    )
    stranger = session.fork()
    target = str(tmp_path / "family.tar")
    ids = sorted(one.id for one in family)
    assert sorted(session.call("snapshot/export", target=target)["sessions"]) == ids

    landed = sidecar.call("snapshot/import", source=target)
    assert (landed["session"], landed["sessions"]) == (session.id, {one: one for one in ids})
    for saved in family:
        loaded = sidecar.open(saved.id, create=False)
        assert answers(loaded) == answers(saved)
        assert integrity(loaded.database) == []
    tree = sidecar.call("session/tree", session=session.id)["sessions"]
    assert sorted(one["session"] for one in tree) == ids
    assert not any(one["running"] for one in tree)
    assert stranger.id not in sidecar.listed()
    assert sidecar.attempt("snapshot/import", source=target) == Refused("alreadyExists")


def test_fresh_ids_keep_the_family_together_through_two_round_trips(session, tmp_path):
    sidecar, child = session.sidecar, child_of(fill(session))
    first, once = load(sidecar, export(session, tmp_path))
    second, twice = load(sidecar, export(first, tmp_path))
    assert answers(second) == answers(session)
    tree = {one["session"]: one for one in second.call("session/tree")["sessions"]}
    new_child = twice["sessions"][once["sessions"][child.id]]
    assert set(tree) == {second.id, new_child}
    assert set(tree).isdisjoint({session.id, child.id})
    assert (tree[new_child]["parent"], tree[new_child]["root"]) == (second.id, second.id)


def test_the_file_is_a_private_tar_of_a_manifest_and_blobs(session, tmp_path):
    write_files(tmp_path / "files", FILES)
    declare(session, mounts={"/data": folder_mount(tmp_path / "files")})
    path = export(session, tmp_path)
    archive = Archive(path)
    blobs = sorted(f"blobs/{sha256(content)}" for content in archive.blobs.values())
    assert archive.names == ["manifest.json", "manifest.sha256", *blobs]
    assert archive.manifest["version"] == 3
    assert sha256(b"same") in archive.blobs
    assert sys.platform == "win32" or stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("kinds", ["captured", "empty", "referenced", "live", "all"])
def test_each_kind_of_mount_comes_back(session, tmp_path, kinds):
    write_files(tmp_path / "files", FILES)
    (tmp_path / "files/hollow").mkdir()
    (tmp_path / "empty").mkdir()
    write_files(tmp_path / "library", {"read": b"seen"})
    mounts = {
        "/captured": folder_mount(tmp_path / "files"),
        "/empty": folder_mount(tmp_path / "empty", mode="exec"),
        "/referenced": folder_mount(
            tmp_path / "library", "referenced", "read", fingerprints={"read": sha256(b"seen")}
        ),
        "/live": {"kind": "chat", "mode": "read", "content": "live", "config": {"room": 1}},
    }
    mounts = mounts if kinds == "all" else {f"/{kinds}": mounts[f"/{kinds}"]}
    declare(session, mounts=mounts)
    expected = session.call("environment/get")

    loaded, landed = load(session.sidecar, export(session, tmp_path), mountKinds=["chat"])
    assert set(landed["folders"]) == set(mounts) & {"/captured", "/empty"}
    assert landed["unverified"] == (["/live"] if "/live" in mounts else [])
    for prefix, folder in landed["folders"].items():
        assert folder != mounts[prefix]["path"]
        assert Path(folder).is_dir()
        assert read_files(Path(folder)) == (FILES if prefix == "/captured" else {})
        assert (Path(folder) / "hollow").is_dir() == (prefix == "/captured")
        expected["mounts"][prefix]["path"] = folder
    assert loaded.call("environment/get") == expected


def test_a_link_travels_as_a_link_and_is_never_followed(session, tmp_path):
    write_files(tmp_path, {"outside/private": b"not for the archive", "files/a": b"a"})
    write_files(tmp_path, {"files/way-out": Link("../outside")})
    declare(session, mounts={"/data": folder_mount(tmp_path / "files")})
    target = tmp_path / "saved.tar"
    assert session.call("snapshot/export", target=str(target))["warnings"] == []
    assert b"not for the archive" not in target.read_bytes()
    _, landed = load(session.sidecar, target)
    assert read_files(Path(landed["folders"]["/data"])) == {
        "a": b"a",
        "way-out": Link("../outside"),
    }


def test_a_tracked_link_comes_back_with_the_workspace(session, tmp_path):
    project = Project(session, tmp_path / "work")
    git(project.folder, "init")
    tracked = project.turn("t", {"AGENTS.md": b"rules", "CLAUDE.md": Link("AGENTS.md")})
    git(project.folder, "add", ".")
    _, landed = load(session.sidecar, export(session, tmp_path))
    assert read_files(Path(landed["workspace"])) == tracked
    assert Path(landed["workspace"], "CLAUDE.md").is_symlink()


def test_a_missing_mount_is_named_and_does_not_pass_for_an_empty_one(session, tmp_path):
    declare(session, mounts={"/data": folder_mount(tmp_path / "gone")})
    reply = session.attempt("snapshot/export", target=str(tmp_path / "saved.tar"))
    assert (reply, "/data is missing" in reply.message) == (Refused("ioError"), True)
    assert files_under(tmp_path) == {}


def test_a_file_that_changes_during_the_capture_is_reported(session, tmp_path):
    write_files(tmp_path, {"files/busy": bytes(8 * 2**20)})
    declare(session, mounts={"/data": folder_mount(tmp_path / "files")})
    reply = session.send("snapshot/export", target=str(tmp_path / "saved.tar"))
    with (tmp_path / "files/busy").open("ab", buffering=0) as file:
        while not reply.done():
            file.write(b"x")
    [warning] = reply.result()["warnings"]
    assert "busy changed" in warning


def test_saved_rewind_states_stay_behind(session, tmp_path):
    project = Project(session, tmp_path / "work")
    project.turn("t1", {"a": b"1"}, start=True)
    project.turn("t2", {"a": b"2"})
    project.rewind("t1")
    loaded, _ = load(session.sidecar, export(session, tmp_path))
    assert len(session.call("session/listUndos")) == 1
    assert (loaded.call("session/listUndos"), loaded.turn_ids()) == ([], ["t1"])


def test_checkpoints_of_a_sha256_repository_can_be_rewound_after_a_load(session, tmp_path):
    project = Project(session, tmp_path / "work")
    git(project.folder, "init", "--object-format=sha256")
    first = project.turn("t1", {"a": b"1"})
    project.turn("t2", {"a": b"2"})
    loaded, landed = load(session.sidecar, export(session, tmp_path))
    moved = Project(loaded, Path(landed["workspace"]))
    moved.rewind("t1")
    assert moved.files() == first


def test_a_workspace_lands_in_an_empty_destination_without_its_ignored_files(session, tmp_path):
    project = Project(session, tmp_path / "work")
    git(project.folder, "init")
    kept = project.turn("t1", {".gitignore": b"built\n", "a": b"1"}, start=True)
    project.write({"built": b"ignored"})
    source, taken = export(session, tmp_path), tmp_path / "taken"
    write_files(taken, {"mine": b"mine"})
    assert session.sidecar.attempt(
        "snapshot/import", source=str(source), freshIds=True, destination=str(taken)
    ) == Refused("alreadyExists")
    assert files_under(taken) == {"mine": b"mine"}

    _, landed = load(session.sidecar, source, destination=str(tmp_path / "new"))
    assert landed["workspace"] == landed["folders"][""]
    assert Path(landed["workspace"]).is_relative_to(tmp_path / "new")
    assert read_files(Path(landed["workspace"])) == kept


def test_a_copy_has_the_live_secrets_and_files_of_its_own(session, tmp_path):
    write_files(tmp_path, {"files/a": b"a", "library/b": b"b"})
    shared = folder_mount(tmp_path / "library", "referenced", config={"password": "hunter2"})
    mounts = {"/data": folder_mount(tmp_path / "files"), "/library": shared}
    declare(fill(session), mounts=mounts, env={"API_KEY": "live-secret"})
    before, expected = answers(session), answers(session)

    landed = session.call("snapshot/copy", newSession=f"copy-of-{session.id}")
    copy = session.sidecar.open(f"copy-of-{session.id}", create=False)
    expected["environment/get"]["mounts"]["/data"]["path"] = landed["folders"]["/data"]
    assert answers(copy) == expected
    Path(landed["folders"]["/data"], "a").write_bytes(b"changed")
    copy.append(event("later"))
    assert (answers(session), files_under(tmp_path / "files")) == (before, {"a": b"a"})
    assert session.attempt("snapshot/copy", newSession=copy.id) == Refused("alreadyExists")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_snapshot_of_each_version_still_loads(shared_sidecar, version):
    links = {"link": Link("deep/a")} if version > 1 else {}
    source = Path(__file__).parents[1] / "fixtures" / "snapshots" / f"v{version}.tar"
    loaded, landed = load(shared_sidecar, source, overrides={"/fixture/env/API_KEY": "again"})
    assert set(landed["sessions"]) == {"fixture", "fixture-child"}
    assert loaded.content_after("c1") == b"new\n"
    assert loaded.events()[0] == event("message", role="user", content="hello")
    assert loaded.call("attachment/read", name="Shot é.png") == b64(b"\x89PNG\0")
    environment = loaded.call("environment/get")
    assert environment["env"] == {"LANG": "C", "API_KEY": "again"}
    assert environment["restrictions"] == {"/data": "read"}
    tools = {"search": {"command": "search-server"}} if version > 2 else None
    assert environment.get("tools") == tools
    assert read_files(Path(landed["folders"]["/data"])) == {"deep/a": b"captured\n"} | links
