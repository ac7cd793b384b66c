"""Moved folders, pruning, and damaged files."""

import random

import pytest

from tests.harness import Refused, b64, edit, integrity, query
from tests.harness.events import message
from tests.harness.workspace import Workspace


@pytest.mark.parametrize("is_repository", [True, False])
def test_history_follows_a_moved_folder(shared_sidecar, tmp_path, is_repository):
    old, new = Workspace(tmp_path / "old", init=is_repository), tmp_path.resolve() / "new"
    session, neighbour = (shared_sidecar.open(cwd=cwd) for cwd in (str(old), f"{old}er"))
    for turn in ("t1", "t2", "t3"):
        old.write("a", turn)
        session.call("checkpoint/create", turnId=turn, workspace=str(old))
    session.call("fileEdit/store", edit=edit("t1", "c", str(old / "a"), after="t1"))
    undo_id = session.call("session/rewind", turnId="t2")["undoId"]
    before = session.call("session/info")
    old.path.rename(new)

    paths = {"fromPath": str(old), "toPath": str(new)}
    assert shared_sidecar.call("session/move", **paths, dryRun=True) == {"sessions": [session.id]}
    assert shared_sidecar.call("session/move", **paths) == {"sessions": [session.id]}
    assert session.call("session/info") == before | {"cwd": str(new)}
    assert neighbour.call("session/info")["cwd"] == f"{old}er"
    session.call("session/undoRewind", undoId=undo_id)
    assert (new / "a").read_text() == "t3"
    assert session.call("fileEdit/list")[0]["filePath"] == str(new / "a")
    session.call("session/rewind", turnId="t1")
    assert (new / "a").read_text() == "t1"


def test_pruning_takes_only_what_is_asked_for_and_unused(sidecar):
    def pruned(**params):
        return [one["session"] for one in sidecar.call("storage/prune", **params)["sessions"]]

    for name, days in {"old": 40, "open": 50, "recent": 5, "new": 0}.items():
        session = sidecar.open(name)
        query(
            session.database,
            "UPDATE session SET updated_at = updated_at - ?",
            days * 86_400 * 10**6,
        )
        if name != "open":
            session.call("session/close")
    use = sidecar.call("storage/usage")
    assert use["total"] >= sum(one["size"] for one in use["sessions"]) > 0
    assert pruned() == []
    assert pruned(olderThanDays=30, dryRun=True) == pruned(olderThanDays=30) == ["old"]
    rest = sum(one["size"] for one in sidecar.call("storage/usage")["sessions"])
    assert pruned(maxBytes=rest - 1) == ["recent"]
    assert len(sidecar.call("session/listTrash")) == 2
    assert pruned(emptyTrash=True) == sidecar.call("session/listTrash") == []
    assert sorted(sidecar.listed()) == ["new", "open"]


def test_the_doctor_salvages_what_it_can_and_leaves_the_file(sidecar):
    damages = {
        "holed": lambda data: (
            data[: len(data) // 8192 * 4096] + bytes(4096) + data[len(data) // 8192 * 4096 + 4096 :]
        ),
        "cut": lambda data: data[: len(data) * 3 // 4 + 100],
        "headless": lambda data: bytes(4096) + data[4096:],
    }
    texts = [random.Random(n).randbytes(200).hex() for n in range(1500)]
    damaged = {}
    for name, damage in {"sound": bytes, **damages}.items():
        session = sidecar.open(name, title="Work")
        session.append(*(message("user", text) | {"turnId": "t"} for text in texts))
        session.call("attachment/put", name="note", content=b64("kept"))
        session.call("session/close")
        damaged[session.database] = damage(session.database.read_bytes())
        session.database.write_bytes(damaged[session.database])

    report = sidecar.call("storage/check")
    assert report["checked"] == 4
    assert {p["folder"]: (p["kind"], p["salvagedAs"]) for p in report["problems"]} == {
        "holed": ("corrupt", "holed-salvaged"),
        "cut": ("corrupt", "cut-salvaged"),
        "headless": ("corrupt", None),
    }
    assert {path: path.read_bytes() for path in damaged} == damaged
    for name, at_least in {"holed": 1480, "cut": 900}.items():
        saved = sidecar.open(f"{name}-salvaged", create=False)
        events = saved.call("event/list", limit=2000)["events"]
        assert at_least <= len(events) < 1500
        assert all(one["payload"]["content"] == texts[one["sequence"] - 1] for one in events)
        assert saved.call("attachment/read", name="note") == b64("kept")
        assert saved.append(message("user")) == [1501]
        assert integrity(saved.database) == []


def test_damage_that_sqlite_has_no_code_for_is_found_and_spares_the_rest(sidecar):
    damages = {
        "column": lambda data: data.replace(b"cwd TEXT", b"cwe TEXT"),
        "format": lambda data: data[:47] + b"\x80" + data[48:],
        "title": lambda data: data.replace(b"Heading", b"H\xffading"),
        "value": lambda data: data.replace(b"Setting", b"S\xfftting"),
    }
    for name, damage in {"sound": bytes, **damages}.items():
        session = sidecar.open(name, title="Heading")
        session.call("metadata/set", key="k", value="Setting")
        session.call("session/close")
        session.database.write_bytes(damage(session.database.read_bytes()))

    assert sorted(sidecar.listed()) == ["sound", "value"]
    assert sidecar.open("value").attempt("metadata/get", key="k") == Refused("corrupt")
    problems = sidecar.call("storage/check", salvage=True)["problems"]
    assert {one["folder"]: one["kind"] for one in problems} == dict.fromkeys(damages, "corrupt")
    assert sidecar.open("title-salvaged").call("metadata/get", key="k") == "Setting"


def test_salvage_is_as_thorough_after_many_holes_as_after_one(sidecar):
    session = sidecar.open("holed")
    session.append(*(message("user", f"<{number:05}>") for number in range(6000)))
    session.call("session/close")
    data = session.database.read_bytes()
    pages = [data[start : start + 4096] for start in range(0, len(data), 4096)]
    leaves = [number for number, page in enumerate(pages) if page[0] == 13 and b"<0" in page]
    for number in leaves[::2]:
        pages[number] = bytes(4096)
    session.database.write_bytes(b"".join(pages))

    rows_on_sound_pages = sum(int.from_bytes(pages[number][3:5]) for number in leaves[1::2])
    sidecar.call("storage/check")
    saved = sidecar.open("holed-salvaged", create=False).call("event/list", limit=6000)["events"]
    assert len(saved) == rows_on_sound_pages > 2500
