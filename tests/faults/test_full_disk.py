"""On a real file system that fills up, calls fail cleanly, and work again once there is room."""

import errno
import itertools
import os
import random
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.harness import Refused, b64, edit, event, integrity
from tests.harness.project import read_tree, write_files

FULL = Refused("diskFull")
PAGE = 4096
NOISE = random.Random(0).randbytes(40_000)


def on_small_disk(folder):
    """What to put before a command, so that it finds 16 MB of its own at `folder`."""
    mount = 'mount -t tmpfs -o size=16m,nr_inodes=400,huge=never tmpfs "$0" && exec "$@"'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, str(folder)]
    if not shutil.which("unshare"):
        pytest.skip("a small file system needs Linux's unshare")
    if refusal := (probe := subprocess.run([*launcher, "true"], capture_output=True)).returncode:
        pytest.skip(f"no tmpfs can be mounted here ({refusal}): {probe.stderr.decode()}")
    return launcher


class SmallDisk:
    """A sidecar on a tmpfs that is mounted for it alone, and goes when it does."""

    def __init__(self, spawn, folder):
        self.sidecar = spawn(folder / "data", launcher=on_small_disk(folder)).initialize()
        self.root = Path(f"/proc/{self.sidecar.process.pid}/root{folder}")
        if not os.access(self.root, os.W_OK):
            pytest.skip("/proc does not lead into the sidecar's mount namespace")

    @contextmanager
    def full(self, spare_pages=0):
        ballast = self.root / "ballast"
        with ballast.open("wb") as file:
            disk = os.statvfs(self.root)
            os.posix_fallocate(file.fileno(), 0, disk.f_bavail * disk.f_frsize - spare_pages * PAGE)
        yield
        ballast.unlink()

    @contextmanager
    def out_of_inodes(self):
        (ballast := self.root / "ballast").mkdir()
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            for number in itertools.count():
                (ballast / str(number)).touch()
        yield
        shutil.rmtree(ballast)

    def assert_sound(self, copy):
        """Through a copy, as SQLite would resolve the link in /proc to this side of the mount."""
        shutil.copytree(self.root / "data" / "agentSessionData", copy)
        assert not any(integrity(folder / "session.db") for folder in copy.iterdir())
        assert list(self.root.glob("data/run/processes/*/scratch/*")) == []


@pytest.fixture
def disk(spawn, tmp_path):
    (tmp_path / "disk").mkdir()
    return SmallDisk(spawn, tmp_path / "disk")


def talked(sidecar, name):
    session = sidecar.open(name)
    session.call("turn/create", turnId="first")
    session.append(event("message", role="user", content="marmalade"))
    session.call("attachment/put", name="picture", content=b64("old"))
    return session


def writes(name):
    """Each of them takes room, and the last three make files."""
    return [
        ("turn/create", {"session": name, "turnId": "second"}),
        ("fileEdit/store", {"session": name, "edit": edit("first", "call", after=NOISE)}),
        ("event/append", {"session": name, "events": [event("note", text=NOISE.hex())] * 2}),
        ("attachment/put", {"session": name, "name": "picture", "content": b64(NOISE)}),
        ("session/open", {"session": f"{name}-new"}),
        ("session/fork", {"session": name, "newSession": f"{name}-fork"}),
    ]


def state(disk, session):
    return {
        "turns": session.turn_ids(),
        "edits": session.call("fileEdit/list"),
        "events": session.events(),
        "attachment": session.call("attachment/read", name="picture"),
        "folders": sorted(os.listdir(disk.root / "data" / "agentSessionData")),
    }


def found(sidecar):
    reply = sidecar.attempt("session/search", query="marmalade")
    return reply if reply == FULL else sorted(hit["session"] for hit in reply["hits"])


def test_writes_are_refused_and_change_nothing_until_there_is_room(disk, tmp_path):
    session = talked(disk.sidecar, "s")
    before = state(disk, session)
    with disk.full():
        for method, params in writes("s"):
            assert disk.sidecar.attempt(method, **params) == FULL, method
        assert state(disk, session) == before
    with disk.out_of_inodes():
        for method, params in writes("s")[3:]:
            assert disk.sidecar.attempt(method, **params) == FULL, method
    assert state(disk, session) == before
    for method, params in writes("s"):
        disk.sidecar.call(method, **params)
    after = state(disk, session)
    assert [part for part in before if after[part] == before[part]] == []
    assert session.content_after("call") == NOISE
    disk.assert_sound(tmp_path / "copy")
    assert disk.sidecar.stop() == 0


def test_a_call_that_runs_out_of_room_half_way_changes_nothing(
    disk, tmp_path, long, record_property
):
    """Each call is sent again with a little more room, until it fits."""
    session, refusals = talked(disk.sidecar, "s"), 0
    for method, params in writes("s"):
        before = state(disk, session)
        for spare_pages in range(0, 500, 1 if long else 21):
            with disk.full(spare_pages):
                reply = disk.sidecar.attempt(method, **params)
            if reply != FULL:
                break
            refusals += 1
            assert state(disk, session) == before, f"{method} with {spare_pages} pages"
        assert not isinstance(reply, Refused), f"{method} with {spare_pages} pages: {reply}"
        assert state(disk, session) != before
    assert len(session.events()) == 3
    disk.assert_sound(tmp_path / "copy")
    record_property("calls refused for want of room", refusals)


def test_listing_and_search_never_mislead_and_deleting_makes_room(disk):
    sidecar = disk.sidecar
    session = talked(sidecar, "open")
    for name in ("closed", "unwanted"):
        talked(sidecar, name).call("session/close")
    everything = ["closed", "open", "unwanted"]
    for catalogue in ("absent", "current"):
        with disk.full():
            page = sidecar.call("session/list")
            assert {one["kind"] for one in page["unreadable"]} <= {"diskFull"}, catalogue
            named = [one["session"] for one in page["sessions"]]
            assert sorted(named + [one["folder"] for one in page["unreadable"]]) == everything
            assert found(sidecar) in (everything, FULL), catalogue
            assert sidecar.attempt("session/open", session="closed") == FULL
        assert sorted(sidecar.listed()) == found(sidecar) == everything

    with disk.full():
        assert session.attempt("turn/create", turnId="second") == FULL
        sidecar.call("session/delete", session="unwanted", permanent=True)
        session.call("turn/create", turnId="second")
    assert sorted(sidecar.listed()) == found(sidecar) == ["closed", "open"]
    assert session.turn_ids() == ["first", "second"]


@pytest.mark.parametrize("method", ["session/rewind", "snapshot/checkout"])
def test_files_are_put_back_whole_or_not_at_all(disk, tmp_path, method):
    """The large file takes little room in the data directory, so the workspace runs out first."""
    session, folder = disk.sidecar.open("s"), disk.root / "work"
    place = {"turnId": "t", "workspace": str(tmp_path / "disk" / "work")}
    write_files(folder, {"a": b"old", "large": bytes(3_000_000)})
    saved = read_tree(folder)
    session.call("checkpoint/create", at="start", **place)
    session.call("snapshot/export", target=(source := str(tmp_path / "saved.tar")))
    write_files(folder, {"a": b"new", "large": None, "notes": b"mine"})
    session.call("checkpoint/create", **place)
    later, params = read_tree(folder), {"source": source, "turnId": "t", "at": "start"}
    for spare_pages in itertools.count(0, 100):
        with disk.full(spare_pages):
            if session.attempt(method, **params) != FULL:
                break
            assert read_tree(folder) == later
        session.call("metadata/set", key="k", value=str(spare_pages))
        assert session.turn_ids() == ["t"]
    assert (spare_pages > 700, read_tree(folder)) == (True, saved)


@pytest.mark.parametrize("has_reserve", [True, False])
def test_pruning_finds_and_frees_sessions_and_their_checkpoints(disk, tmp_path, has_reserve):
    write_files(tmp_path / "work", {"a": NOISE})
    for name in ("a", "b"):
        session = talked(disk.sidecar, name)
        session.call("checkpoint/create", turnId="first", workspace=str(tmp_path / "work"))
        session.call("session/close")
    if not has_reserve:
        (disk.root / "data" / "run" / "reserve").unlink()
    with disk.full():
        pruned = disk.sidecar.call("storage/prune", maxBytes=0, permanent=True)
    assert [one["session"] for one in pruned["sessions"]] == ["a", "b"]
    assert [*disk.root.glob("data/agentSessionData/*"), *disk.root.glob("data/checkpoints/*")] == []


def test_a_shared_pack_that_cannot_be_written_anew_is_reported_and_finished_later(disk, tmp_path):
    folder, noise = tmp_path / "work", random.Random(1)
    write_files(folder, {str(n): noise.randbytes(10_000) for n in range(200)} | {"key": b"hush"})
    for name in ("unwanted", "other"):
        disk.sidecar.open(name).call("checkpoint/create", turnId="t", workspace=str(folder))
        write_files(folder, {"key": None})
    [store] = disk.root.glob("data/checkpoints/*/repository")
    before = set(store.glob("objects/pack/*"))
    with disk.full():
        assert disk.sidecar.attempt("session/delete", session="unwanted", permanent=True) == FULL
    assert (list(disk.sidecar.listed()), set(store.glob("objects/pack/*"))) == (["other"], before)
    disk.sidecar.call("session/delete", session="unwanted", permanent=True)
    copy = shutil.copytree(store, tmp_path / "copy")
    everything = ["git", "--git-dir", copy, "cat-file", "--batch-all-objects", "--batch"]
    assert b"hush" not in subprocess.check_output(everything)


@pytest.mark.parametrize(("store", "count"), [(None, 20), ("private", 20), ("private", 200)])
def test_a_refused_checkpoint_leaves_no_object_or_temporary_file(disk, tmp_path, store, count):
    subprocess.run(["git", "init", "-q", tmp_path / "work"], check=True)
    folder, noise = shutil.copytree(tmp_path / "work", disk.root / "work"), random.Random(2)
    (theirs := folder / ".git" / "objects" / "tmp_obj_of_the_users_git").touch()
    files = {str(n): noise.randbytes(2_000_000 // count) for n in range(count)}
    write_files(folder, files)
    session = disk.sidecar.open("s")
    params = {"turnId": "t", "workspace": str(tmp_path / "disk" / "work"), "store": store}
    with disk.full(100):
        assert session.attempt("checkpoint/create", **params) == FULL
    assert [path for path in disk.root.rglob("objects/**/*") if path.is_file()] == [theirs]
    session.call("checkpoint/create", **params)
    assert list(disk.root.rglob("tmp_*")) == [theirs]


def test_a_client_takes_no_room_that_its_large_content_needs(tmp_path):
    host = """
import os, sys
from agent_sidecar_protocol import OpenSession, PutAttachment, ReadAttachment
from agent_sidecar_protocol.client import Sidecar

with Sidecar(data_dir=sys.argv[1]) as sidecar:
    sidecar.call(OpenSession(session="s"))
    sidecar.call(PutAttachment(session="s", name="a", content=os.urandom(9_000_000)))
    print(len(sidecar.call(ReadAttachment(session="s", name="a"))))
"""
    command = [*on_small_disk(tmp_path), sys.executable, "-c", host, tmp_path / "data"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.stdout == "9000000\n", ran.stderr
