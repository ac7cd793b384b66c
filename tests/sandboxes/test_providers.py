"""The contract that every sandbox provider keeps, and what each built-in one adds to it."""

import os
import shutil
import socket
import time
import uuid
from base64 import b64decode, b64encode
from pathlib import Path

import psutil
import pytest

from tests.harness.folder_provider import FolderProvider
from tests.harness.process import PATIENCE, Refused, Sidecar, outcome
from tests.harness.project import Executable, Link, git, read_files, write_files
from tests.harness.workspace import Workspace

BINARY = bytes(range(256))
TREE = {"a/b/c.txt": b"deep", "binary": BINARY, "near": Link("a/b"), "far": Link("../outside")}
INVALID, NO_FILE = Refused("invalidParams"), Refused("fileNotFound")
every = pytest.mark.parametrize("provider", ["memory", "local", "bubblewrap", "hosted"])
on_disk = pytest.mark.parametrize("provider", ["local", "bubblewrap"])


class Box:
    def __init__(self, sidecar, record):
        self.sidecar, self.folder = sidecar, Path(record.get("folder") or "nowhere")
        self.key = {name: record[name] for name in ("provider", "sandbox")}

    @classmethod
    def create(cls, sidecar, provider, folder=None):
        if provider == "bubblewrap":
            assert shutil.which("bwrap") or not os.environ.get("CI"), "CI must install bwrap"
        reply = sidecar.send("sandbox/create", provider=provider, folder=folder and str(folder))
        if provider == "bubblewrap" and outcome(reply) == Refused("notSupported"):
            pytest.skip(outcome(reply).message)
        return cls(sidecar, reply.result(PATIENCE))

    def send(self, verb, **params):
        encoded = {k: b64encode(v).decode() for k, v in params.items() if isinstance(v, bytes)}
        return self.sidecar.send(f"sandbox/{verb}", **self.key, **params | encoded)

    def __call__(self, verb, path=None, **params):
        return outcome(self.send(verb, **params, **({} if path is None else {"path": path})))

    def tree(self, folder="."):
        """What the file calls show. An empty folder is {}."""
        found = {}
        for entry in self("listFolder", folder):
            path = f"{folder}/{entry['name']}".removeprefix("./")
            match entry["kind"]:
                case "folder":
                    found |= self.tree(path) or {path: {}}
                case "link":
                    found[path] = Link(self("readLink", path))
                case _:
                    found[path] = b64decode(self("readFile", path))
        return found

    def shell(self, script, *words, **params):
        result = self.send("run", command=["sh", "-c", script, "sh", *words], **params)
        result = result.result(PATIENCE)
        return result | {name: b64decode(result.get(name, "")) for name in ("stdout", "stderr")}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    hosted = FolderProvider("hosted", tmp_path_factory.mktemp("hosted"))
    sidecar = Sidecar(tmp_path_factory.mktemp("data"), env=os.environ | {"HOST_SECRET": "kept"})
    hosted.serve(sidecar.initialize(sandboxProviders=[hosted.declaration]))
    yield sidecar
    sidecar.kill()


@pytest.fixture
def box(host, provider, tmp_path):
    write_files(tmp_path / "source", TREE)
    (tmp_path / "source" / "empty").mkdir()
    return Box.create(host, provider, tmp_path / "source")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@every
def test_file_calls(box):
    for verb, path, params, expected in [
        ("writeFile", "x/y/new", {"content": b"replaced"}, None),
        ("writeFile", "x/y/new", {"content": b"one"}, None),
        ("appendFile", "x/y/new", {"content": b"two"}, None),
        ("appendFile", "near/log", {"content": b"line"}, None),
        ("stat", "x/y/new", {}, {"name": "new", "kind": "file", "size": 6}),
        ("makeFolder", "m/n", {}, None),
        ("copy", "x", {"target": "m/x"}, None),
        ("move", "binary", {"target": "p/q"}, None),
        ("copy", "x", {"target": "x/y/in"}, INVALID),
        ("move", "x", {"target": "a"}, Refused("alreadyExists")),
        ("readFile", "binary", {}, NO_FILE),
        ("readFile", "a", {}, INVALID),
        ("writeFile", "a", {"content": b""}, INVALID),
        ("remove", ".", {"recursive": True}, INVALID),
        ("remove", "x", {}, INVALID),
        ("remove", "x", {"recursive": True}, None),
        ("remove", "near", {"recursive": True}, None),
        ("remove", "far", {}, None),
        ("remove", "empty", {}, None),
    ]:
        assert box(verb, path, **params) == expected, (verb, path)
    files = {"a/b/c.txt": b"deep", "a/b/log": b"line", "m/x/y/new": b"onetwo", "p/q": BINARY}
    assert box.tree() == files | {"m/n": {}}


@every
def test_file_calls_stay_inside(host, provider, tmp_path):
    outside = tmp_path / "outside"
    write_files(outside, {"file": b"mine"})
    files = {"own": b"", "a/out": Link(str(outside)), "a/up": Link("../.."), "via": Link("a/out")}
    write_files(tmp_path / "source", files | {"last": Link(str(outside / "file"))})
    box = Box.create(host, provider, tmp_path / "source")
    for path in ["../file", "a/../../file", f"{outside}/file", "a/out/file", "a/up/x", "via/file"]:
        for verb in ("readFile", "stat", "listFolder", "makeFolder", "remove", "readLink"):
            assert box(verb, path) == INVALID, (verb, path)
        for verb in ("writeFile", "appendFile"):
            assert box(verb, path, content=b"x") == box(verb, "last", content=b"x") == INVALID
        for verb in ("copy", "move"):
            assert box(verb, path, target="in") == box(verb, "own", target=path) == INVALID
    assert box("readFile", "last") == INVALID
    assert box("remove", "a", recursive=True) is None
    assert box("destroy")["state"] == "destroyed"
    assert read_files(outside) == {"file": b"mine"}


@every
def test_forks_and_snapshots_are_whole_and_independent(host, provider, box):
    snapshot = box("snapshot")
    assert box("pause")["state"] == "paused"
    fork = Box(host, box("fork"))
    assert box("resume")["state"] == "running"
    assert box("appendFile", "a/b/c.txt", content=b"er") is None
    assert box("destroy")["state"] == "destroyed"
    assert box("stat", "a") == Refused("sandboxNotFound")
    restored = Box(host, host.call("sandbox/restore", provider=provider, snapshot=snapshot))
    assert fork.tree() == restored.tree() == TREE | {"empty": {}}
    for unknown in ("0" * 32, "..", f"../{fork.key['sandbox']}"):
        refusal = host.attempt("sandbox/restore", provider=provider, snapshot=unknown)
        assert refusal == Refused("sandboxNotFound")


@pytest.mark.parametrize("provider", ["memory", "hosted"])
def test_a_missing_capability_is_not_supported(box):
    assert box("run", command=["true"]) == Refused("notSupported")


@on_disk
def test_commands(box):
    script = 'cat c.txt -; printf %s "$1$WORD" >&2; echo made >new; exit 3'
    done = box.shell(script, "$(x); ", cwd="near", env={"WORD": "w"}, stdin=BINARY)
    assert (done["exitCode"], done["stdout"], done["stderr"]) == (3, b"deep" + BINARY, b"$(x); w")
    assert box.tree()["a/b/new"] == b"made\n"
    flood = box.shell("head -c 3000000 /dev/zero", maxOutputBytes=5)
    assert (flood["exitCode"], flood["stdout"], flood["truncated"]) == (0, bytes(5), True)
    assert box("run", command=["./absent"])["exitCode"] == 127
    assert box("run", command=["true"], cwd="far") == box("run", command=["a\0"]) == INVALID


@on_disk
@pytest.mark.parametrize("ending", ["timeout", "cancel", "exit", "kill"])
@pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")
def test_no_process_outlives_its_command(host, spawn, provider, ending):
    box = Box.create(spawn().initialize() if ending == "kill" else host, provider)
    mark = uuid.uuid4().hex
    script = "(sh -c ': >began; sleep 100; :' $0 &); until [ -e stop ]; do sleep 0.02; done"
    limit = 500 if ending == "timeout" else 100_000
    reply = box.send("run", command=["sh", "-c", script, mark], timeoutMs=limit)

    def survivors():
        return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]

    if ending == "timeout":
        assert outcome(reply)["timedOut"]
    else:
        wait_until((box.folder / "began").exists)
        assert survivors()
    if ending == "cancel":
        host.notify("$/cancelRequest", id=reply.id)
        assert outcome(reply) == Refused("cancelled")
    elif ending == "exit":
        (box.folder / "stop").touch()
        assert outcome(reply)["exitCode"] == 0
    elif ending == "kill":
        box.sidecar.kill()
    wait_until(lambda: not survivors())


@on_disk
def test_a_repository_gives_a_worktree(host, provider, tmp_path):
    source = Workspace(tmp_path / "source")
    files = {".gitignore": b"*.log", "changed": b"new", "d/run": Executable(b""), "l": Link("d")}
    write_files(source.path, files | {"changed": b"old", "deleted": b""})
    source.commit()
    source.git("worktree", "add", "--detach", tmp_path / "unplugged")
    shutil.rmtree(tmp_path / "unplugged")
    files |= {"staged": b"s", "d/untracked": BINARY}
    write_files(source.path, files | {"deleted": None, "d/ignored.log": b""})
    source.git("add", "staged")
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        source.write(f".git/hooks/{hook}", f"#!/bin/sh\n: >'{tmp_path}/ran'", executable=True)
    before = source.fingerprint()
    box = Box.create(host, provider, source)
    fork = Box(host, box("fork"))
    assert not (tmp_path / "ran").exists()
    status = ("--no-optional-locks", "status", "--porcelain")
    for made in (box, fork):
        assert read_files(made.folder) == files
        assert git(made.folder, *status) == source.git(*status)
        assert git(made.folder, "branch", "--show-current") == b""
        assert os.fsencode(made.folder) in source.git("worktree", "list")
        made("destroy")
        assert not made.folder.exists()
    assert source.fingerprint() == before


def test_the_data_directory_is_never_copied(spawn, tmp_path):
    write_files(tmp_path, {"file": b""})
    sidecar = spawn().initialize()
    assert Box.create(sidecar, "local", tmp_path).tree() == {"file": b""}
    assert sidecar.attempt("sandbox/create", provider="local", folder=f"{tmp_path}/data") == INVALID


@pytest.mark.parametrize(("provider", "isolated"), [("local", False), ("bubblewrap", True)])
def test_only_bubblewrap_isolates(host, box, tmp_path, isolated):
    for path in (tmp_path / "source", host.data_dir):
        assert box.shell('test -e "$1"', str(path))["exitCode"] == isolated
    assert (b"HOST_SECRET" not in box.shell("env")["stdout"]) == isolated
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = f": </dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        assert box("run", command=["bash", "-c", script])["exitCode"] == isolated


@pytest.mark.parametrize("provider", ["bubblewrap"])
def test_localhost_has_an_address(box):
    assert b"localhost" in box.shell("getent hosts localhost")["stdout"]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")
def test_bubblewrap_says_why_it_cannot_run(spawn, tmp_path):
    sidecar = spawn(env=os.environ | {"PATH": str(tmp_path)}).initialize()
    missing = sidecar.attempt("sandbox/create", provider="bubblewrap")
    write_files(tmp_path, {"bwrap": Executable(b"#!/bin/sh\necho no namespaces >&2; exit 1")})
    broken = sidecar.attempt("sandbox/create", provider="bubblewrap")
    assert missing == broken == Refused("notSupported")
    assert "PATH" in missing.message
    assert "no namespaces" in broken.message


@every
def test_force_forgives_a_missing_path_and_nothing_else(box):
    assert box("remove", "absent") == NO_FILE
    assert [box("remove", path, force=True) for path in ("absent", "no/such", "binary")] == [
        None
    ] * 3
    assert [box("remove", path, force=True) for path in ("a", "../outside")] == [INVALID] * 2
    assert (box("stat", "binary"), box.tree()["a/b/c.txt"]) == (NO_FILE, b"deep")


@pytest.mark.parametrize("provider", ["memory", "local"])
def test_inline_files_go_over_what_a_new_sandbox_has(host, provider, box):
    given = {"options": {"files": {"a/b/c.txt": "é", "new/d": ""}}}
    written, before = {"a/b/c.txt": "é".encode(), "new/d": b""}, box.tree()
    assert Box(host, host.call("sandbox/create", provider=provider, **given)).tree() == written
    restored = host.call("sandbox/restore", provider=provider, snapshot=box("snapshot"), **given)
    for made in (restored, box("fork", **given)):
        assert Box(host, made).tree() == before | written
    assert box.tree() == before

    listed = host.call("sandbox/list")
    for bad in ({"image": "x"}, 1, {"files": {"a": 1}}, {"files": {"../a": ""}}):
        assert box("fork", options=bad) == INVALID
    assert (host.call("sandbox/list"), host.call("sandbox/actions")) == (listed, [])
