"""A restore that is killed or cancelled lands whole or not at all."""

import os

import pytest

from tests.harness import Refused, event, outcome
from tests.harness.project import read_files, write_files
from tests.harness.snapshot import answers, child_of, declare, export, fill, folder_mount


def kill_when(sidecar, reply, condition):
    while not (condition() or reply.done()):
        pass
    sidecar.kill()


@pytest.mark.parametrize("moment", ["first progress", "first session in place"])
def test_a_killed_import_shows_all_or_none_at_the_next_start(session, spawn, tmp_path, moment):
    family = [fill(session), *(child_of(session) for _ in range(5))]
    source, victim = str(export(session, tmp_path)), spawn().initialize()
    folders = [victim.call("session/dataDir", session=one.id) for one in family]
    reply = victim.send("snapshot/import", source=source, workDoneToken="t")
    if moment == "first progress":
        victim.next_message("$/progress")
        victim.kill()
    else:
        kill_when(victim, reply, lambda: any(map(os.path.exists, folders)))

    after = spawn().initialize()
    if not after.listed():
        assert reply.exception() is not None
        after.call("snapshot/import", source=source)
    for saved in family:
        assert answers(after.open(saved.id, create=False)) == answers(saved)


def test_a_killed_checkout_shows_the_old_state_or_the_new(sidecar, spawn, tmp_path):
    session, folder = sidecar.open(), tmp_path / "files"
    saved, later = ({str(n): content for n in range(40)} for content in (b"0", b"later"))
    write_files(folder, saved)
    declare(session, mounts={"/data": folder_mount(folder)})
    source = export(session, tmp_path)
    write_files(folder, later)
    session.append(event("later"))

    reply = sidecar.send("snapshot/checkout", source=str(source))
    kill_when(sidecar, reply, lambda: (folder / "0").stat().st_size == 1)
    events = spawn().initialize().open(session.id, create=False).events()
    assert (events, read_files(folder)) in [([], saved), ([event("later")], later)]


def test_a_call_cancelled_under_way_says_truly_whether_it_happened(session, tmp_path):
    sidecar, target = session.sidecar, tmp_path / "out" / "saved.tar"
    target.parent.mkdir()
    write_files(tmp_path / "files", {str(n): b"%d" % n for n in range(100)})
    declare(session, mounts={"/data": folder_mount(tmp_path / "files")})

    def happened(method, **params):
        reply = sidecar.send(method, workDoneToken=method, **params)
        while sidecar.next_message("$/progress")["params"]["token"] != method:
            pass
        sidecar.notify("$/cancelRequest", id=reply.id)
        result = outcome(reply)
        assert isinstance(result, dict) or result == Refused("cancelled")
        return isinstance(result, dict)

    made = happened("snapshot/export", session=session.id, target=str(target))
    assert os.listdir(target.parent) == [target.name] * made
    new, source = f"new-{session.id}", str(export(session, tmp_path))
    made = happened(
        "snapshot/import", source=source, newSession=new, destination=str(tmp_path / "d")
    )
    assert bool(sidecar.call("session/open", session=new, create=False)) == made
    assert len(read_files(tmp_path / "d")) == 100 * made
