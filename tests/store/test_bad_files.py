"""A bad file or a full disk gets its own error, changes nothing and spares other sessions."""

import contextlib
import random

import psutil
import pytest

from tests.harness import Refused, b64, edit, files_under, integrity, outcome, query

NOISE = random.Random(0).randbytes(3_000_000)


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def another_programs(path):
    path.write_bytes(b"")
    query(path, "CREATE TABLE recipes (name)")


DAMAGE = {
    "garbage": (rewrite(lambda data: NOISE[: len(data)]), "corrupt"),
    "empty": (rewrite(lambda data: b""), "corrupt"),
    "cut in the header": (rewrite(lambda data: data[:50]), "corrupt"),
    "cut in half": (rewrite(lambda data: data[: len(data) // 2]), "corrupt"),
    "cut in the last page": (rewrite(lambda data: data[:-100]), "corrupt"),
    "schema overwritten": (rewrite(lambda data: data[:100] + NOISE[100 : len(data)]), "corrupt"),
    "read-only": (lambda path: path.chmod(0o400), "readOnly"),
    "newer": (lambda path: query(path, "PRAGMA user_version = 9999"), "newerFormat"),
    "a negative format": (lambda path: query(path, "PRAGMA user_version = -1"), "corrupt"),
    "another program's": (another_programs, "foreignFormat"),
}


@pytest.mark.parametrize(("damage", "kind"), DAMAGE.values(), ids=DAMAGE)
def test_a_bad_file_is_refused_and_left_as_it_is(session, damage, kind):
    bystander = session.sidecar.open()
    session.call("fileEdit/store", edit=edit("t", "c", after=NOISE[:50_000]))
    session.call("session/close")
    damage(session.database)
    found = files_under(session.folder)

    for adopt in (False, True):
        assert session.attempt("session/open", adopt=adopt) == Refused(kind)
    assert session.attempt("turn/create", turnId="t") == Refused("sessionNotOpen")
    assert files_under(session.folder) == found
    bystander.call("turn/create", turnId="t")
    assert bystander.id in session.sidecar.listed()


def test_a_restored_backup_is_not_mixed_with_the_log_that_a_crash_left(sidecar, spawn, tmp_path):
    session, backup = sidecar.open(), tmp_path / "backup.db"
    session.call("turn/create", turnId="early")
    session.call("session/vacuumInto", targetPath=str(backup))
    session.call("fileEdit/store", edit=edit("late", "c", after=NOISE[:50_000]))
    sidecar.kill()
    backup.replace(session.database)
    found, restarted = files_under(session.folder), spawn().initialize()

    refusal = restarted.attempt("session/open", session=session.id)
    assert refusal == Refused("corrupt") and "restored backup" in refusal.message
    assert files_under(session.folder) == found
    for leftover in session.folder.glob("session.db-*"):
        leftover.unlink()
    assert restarted.open(session.id).turn_ids() == ["early"]


@pytest.mark.skipif(not psutil.POSIX, reason="elsewhere an open file cannot be replaced")
def test_an_exact_copy_put_in_place_of_an_open_file_keeps_its_log(session, tmp_path):
    session.call("turn/create", turnId="only in the log")
    (tmp_path / "copy").write_bytes(session.database.read_bytes())
    (tmp_path / "copy").rename(session.database)
    assert session.turn_ids() == ["only in the log"]


def test_a_flipped_bit_in_a_content_is_reported_not_returned(session):
    session.call("fileEdit/store", edit=edit("t", "hit", after=NOISE[:2000]))
    session.call("fileEdit/store", edit=edit("t", "spared", "/w/b.py", after="sound"))
    session.call("session/close")
    data = bytearray(session.database.read_bytes())
    data[data.index(NOISE[1000:1016])] ^= 1
    session.database.write_bytes(data)

    session.call("session/open")
    refusal = session.attempt("fileEdit/readContent", toolCallId="hit", filePath="/w/a.py")
    assert refusal == Refused("corrupt")
    assert session.content_after("spared", "/w/b.py") == b"sound"


@contextlib.contextmanager
def files_capped(sidecar, size):
    process = psutil.Process(sidecar.process.pid)
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (size, before[1]))
    yield
    process.rlimit(psutil.RLIMIT_FSIZE, before)


linux_only = pytest.mark.skipif(not psutil.LINUX, reason="a file size limit stands in for the disk")


@linux_only
@pytest.mark.parametrize("size", [600_000, 3_000_000], ids=["at the commit", "before the commit"])
def test_a_write_with_no_room_fails_alone_and_can_be_sent_again(sidecar, size):
    session, bystander = sidecar.open(), sidecar.open()
    large = edit("large", "c", after=NOISE[:size])
    with files_capped(sidecar, 500_000):
        replies = session.pipeline(
            [
                ("turn/create", {"turnId": "before"}),
                ("fileEdit/store", {"edit": large}),
                ("turn/create", {"turnId": "after"}),
            ]
        )
        assert [outcome(reply) for reply in replies] == [None, Refused("diskFull"), None]
        assert session.turn_ids() == ["before", "after"]
        bystander.call("turn/create", turnId="t")
    session.call("fileEdit/store", edit=large)
    assert session.content_after("c") == NOISE[:size]
    assert integrity(session.database) == []


@linux_only
def test_small_writes_sharing_a_commit_that_has_no_room_are_answered_truly(sidecar):
    session = sidecar.open()
    with files_capped(sidecar, 200_000):
        turns = [f"t{number}" for number in range(100)]
        replies = session.pipeline(
            [("turn/setData", {"turnId": t, "key": "k", "value": "x" * 5000}) for t in turns]
        )
        outcomes = [outcome(reply) for reply in replies]
    assert set(outcomes) == {None, Refused("diskFull")}
    sidecar.kill()
    assert query(session.database, "SELECT count(*) FROM turns") == [(outcomes.count(None),)]


@linux_only
def test_files_with_no_room_are_absent_rather_than_half_made(sidecar, data_dir, tmp_path):
    session = sidecar.open()
    session.call("fileEdit/store", edit=edit("t", "c", after=NOISE))
    session.call("attachment/put", name="a", content=b64("old"))
    with files_capped(sidecar, 1000):
        for method, params in [
            ("attachment/put", {"name": "a", "content": b64(NOISE)}),
            ("session/fork", {"newSession": "fork"}),
            ("session/vacuumInto", {"targetPath": str(tmp_path / "copy.db")}),
        ]:
            assert session.attempt(method, **params) == Refused("diskFull"), method
        assert sidecar.attempt("session/open", session="new") == Refused("diskFull")
    assert files_under(session.folder / "attachments") == {"a": b"old"}
    assert list(tmp_path.iterdir()) == [data_dir]
    assert list(session.folder.parent.iterdir()) == [session.folder]
    assert session.fork().content_after("c") == NOISE
