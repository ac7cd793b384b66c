"""A file written by any release still opens whole."""

import json
import shutil
import zlib
from importlib.resources import files
from pathlib import Path

import pytest

from tests.harness import check, event, integrity, query

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
CHANGED_BY_A_FORK = {"event/list", "session/usage"}


def test_every_format_up_to_the_current_one_has_a_fixture(session):
    [(current,)] = query(session.database, "PRAGMA user_version")
    missing = [n for n in range(1, current + 1) if not (FORMATS / f"v{n}.db").exists()]
    assert current >= 1
    assert missing == [], "run: python -m tests.fixtures.formats.record"


@pytest.mark.parametrize("fixture", sorted(FORMATS.glob("v*.db")), ids=lambda path: path.stem)
def test_a_fixture_reads_back_and_takes_new_writes(shared_sidecar, fixture):
    folder = Path(shared_sidecar.call("session/dataDir", session=f"format-{fixture.stem}"))
    folder.mkdir(parents=True)
    shutil.copyfile(fixture, folder / "session.db")
    assert query(folder / "session.db", "PRAGMA user_version") == [(int(fixture.stem[1:]),)]

    session = shared_sidecar.open(folder.name, create=False)
    reads = json.loads(fixture.with_suffix(".json").read_bytes())
    for method, _, page in reads:
        if method == "event/list":  # answers recorded before format 4 lack this field
            page["events"] = [{"abandoned": False} | one for one in page["events"]]
    check(session, reads)
    fork = session.fork(turnIdMapping={turn: turn for turn in session.turn_ids()})
    check(fork, [row for row in reads if row[0] not in CHANGED_BY_A_FORK])
    events = session.events()
    copied = [one["type"] for one in events if one["type"] != "provider_usage"]
    assert [one["type"] for one in fork.events()] == [*copied, "session_fork"]

    assert session.append(event("new")) == [len(events) + 1]
    session.call("turn/create", turnId="new")
    assert session.turn_ids()[-1] == "new"
    assert integrity(session.database) == []


def test_the_dictionary_that_stored_events_need_never_changes():
    dictionary = files("agent_sidecar.store").joinpath("payloads.zdict").read_bytes()
    assert zlib.crc32(dictionary) == 4065904317
