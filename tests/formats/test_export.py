"""Whole sessions out to a file, and back in."""

import json
import shutil
import sqlite3
import uuid
from contextlib import closing
from unittest.mock import Mock

import pytest

from agent_sidecar.formats import exporting as exporter
from agent_sidecar.sessions.storage import Storage
from agent_sidecar_protocol import ExportSession
from tests.fixtures.formats.record import EVENTS, ODD, READS, WRITES
from tests.harness import Refused, Sidecar, b64, check, event, files_under, integrity, query

# An environment holds credentials and mounts, so it travels only through a snapshot's gates.
CARRIED = [read for read in READS if read[0] != "environment/get"]
ALL_READS = [*CARRIED, ("attachment/list", {}), ("attachment/read", {"name": "../A b.png"})]


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A sidecar with another data directory."""
    process = Sidecar(tmp_path_factory.mktemp("other") / "data")
    yield process.initialize()
    process.kill()


@pytest.fixture
def full(shared_sidecar):
    session = shared_sidecar.open(title="Everything", cwd="/w")
    check(session, [(method, params, None) for method, params in WRITES])
    session.append(event("gone") | {"turnId": "gone"}, *EVENTS, event("gone") | {"turnId": "gone"})
    session.call("turn/delete", turnId="gone")
    session.call("attachment/put", name="../A b.png", content=b64(b"\0\xff"))
    return session


@pytest.fixture
def plant(shared_data, tmp_path):
    def copy(version=13, name=None, under="a"):
        folder = tmp_path / under / (name or str(uuid.uuid4()))
        folder.mkdir(parents=True)
        return shutil.copyfile(shared_data / f"vscode/v{version}.db", folder / "session.db")

    return copy


def export(session, kind, target):
    session.call("session/export", format=kind, targetPath=str(target))
    return target


def take(sidecar, path):
    imported = sidecar.call("session/import", path=str(path))
    [session] = imported["sessions"]
    return sidecar.open(session, create=False), imported


def answers(session, reads=ALL_READS):
    return [session.call(method, **params) for method, params in reads]


def test_jsonl_imports_again_whole(full, other, tmp_path):
    path = export(full, "jsonl", tmp_path / "out.jsonl")
    copy, imported = take(other, path)
    assert imported == {
        "sessions": [full.id],
        "warnings": [],
        "addedEvents": len(EVENTS),
        "refused": [],
    }
    assert answers(copy) == answers(full)
    assert copy.call("environment/get")["env"] == {} != full.call("environment/get")["env"]
    again = export(copy, "jsonl", tmp_path / "again.jsonl")
    assert again.read_bytes() == path.read_bytes().replace(b'"test-host"', b"null")
    assert copy.append(event("next")) == full.append(event("next"))


def test_a_copy_of_our_own_database_imports(full, other, tmp_path):
    full.call("session/vacuumInto", targetPath=str(tmp_path / "copy.db"))
    copy, _ = take(other, tmp_path / "copy.db")
    assert answers(copy, CARRIED) == answers(full, CARRIED)
    assert copy.call("environment/get")["env"] == {}


def test_a_later_export_adds_what_is_new_and_spares_the_hosts_changes(full, other, tmp_path):
    copy, _ = take(other, export(full, "jsonl", tmp_path / "1.jsonl"))
    copy.call("turn/delete", turnId="t2")
    for session, who in ((copy, "host"), (full, "source")):
        session.call("metadata/set", key="plain", value=who)
        session.append(event(who))
    full.call("metadata/set", key=ODD, value="renewed")
    path = export(full, "jsonl", tmp_path / "2.jsonl")
    assert [take(other, path)[1]["addedEvents"] for _ in range(2)] == [1, 0]
    assert "t2" not in copy.turn_ids()
    assert [copy.call("metadata/get", key=key) for key in ("plain", ODD)] == ["host", "renewed"]
    assert [one["type"] for one in copy.events()[-2:]] == ["host", "source"]


def test_an_old_export_does_not_change_its_original(full, shared_sidecar, tmp_path):
    path = export(full, "jsonl", tmp_path / "out.jsonl")
    full.call("turn/delete", turnId="t2")
    before = answers(full)
    assert take(shared_sidecar, path)[1]["sessions"] == [full.id]
    assert answers(full) == before


@pytest.mark.parametrize("bad", [b"{torn", b"\xff", b"[]", b'{"agentSidecar":"event"}'])
def test_a_bad_line_costs_only_itself(full, other, tmp_path, bad):
    path = export(full, "jsonl", tmp_path / "out.jsonl")
    lines = path.read_bytes().splitlines()
    lines[2:2] = [b"", bad]
    path.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*lines, lines[1][:20]]))
    copy, imported = take(other, path)
    middle, last = imported["warnings"]
    assert "line 4" in middle
    assert f"line {len(lines) + 1}" in last
    assert answers(copy) == answers(full)


def test_a_byte_order_mark_before_a_blank_line_is_no_bad_line(full, other, tmp_path):
    path = export(full, "jsonl", tmp_path / "out.jsonl")
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes())
    assert take(other, path)[1]["warnings"] == []


def test_the_order_of_a_line_s_keys_does_not_matter(full, other, tmp_path):
    path = export(full, "jsonl", tmp_path / "out.jsonl")
    records = map(json.loads, path.read_bytes().splitlines())
    path.write_text("\n".join(json.dumps(dict(reversed(one.items()))) for one in records))
    copy, imported = take(other, path)
    assert imported["warnings"] == []
    assert answers(copy) == answers(full)


def test_an_export_without_one_readable_line_is_refused(full, other, tmp_path):
    path = export(full, "jsonl", tmp_path / "out.jsonl")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    assert other.attempt("session/import", path=str(path)) == Refused("foreignFormat")


def test_an_abandoned_event_stays_so(full, other, tmp_path):
    path = export(full, "jsonl", tmp_path / "out.jsonl")
    path.write_bytes(path.read_bytes().replace(b'"abandoned":false', b'"abandoned":true', 1))
    copy, _ = take(other, path)
    assert export(copy, "jsonl", tmp_path / "2.jsonl").read_bytes().count(b'"abandoned":true') == 1
    assert "### User" in export(full, "markdown", tmp_path / "all.md").read_text("utf-8")
    assert "### User" not in export(copy, "markdown", tmp_path / "live.md").read_text("utf-8")


@pytest.mark.parametrize("kind", ["html", "jsonl", "markdown", "vscode"])
def test_an_export_never_overwrites(session, tmp_path, kind):
    (tmp_path / "mine").write_text("mine")
    before = files_under(tmp_path)
    refused = session.attempt("session/export", format=kind, targetPath=str(tmp_path / "mine"))
    assert refused == Refused("alreadyExists")
    assert files_under(tmp_path) == before


def tables(path):
    return [name for (name,) in query(path, "SELECT name FROM sqlite_master WHERE type = 'table'")]


def schema(path):
    pragmas = ("table_info", "foreign_key_list")
    return (
        {t: [query(path, f"PRAGMA {p}({t})") for p in pragmas] for t in tables(path)},
        query(path, "SELECT name, tbl_name FROM sqlite_master WHERE type = 'index' ORDER BY 1"),
        [query(path, f"PRAGMA {p}") for p in ("user_version", "application_id", "journal_mode")],
    )


def test_a_vscode_database_comes_out_as_it_went_in(other, plant, tmp_path):
    source = plant()
    exported = export(take(other, source)[0], "vscode", tmp_path / "session.db")
    assert schema(exported) == schema(source)
    assert integrity(exported) == []
    for table in set(tables(source)) - {"catalog_sync_snapshot"}:
        ordered = table in ("turns", "file_edits", "reviewed_files")
        rows = f"SELECT * FROM {table} ORDER BY {'rowid' if ordered else 1}"
        assert query(exported, rows) == query(source, rows), table


@pytest.mark.parametrize("version", range(1, 14))
def test_every_vscode_schema_imports_and_is_only_read(other, plant, version):
    source = plant(version)
    turns = [turn for (turn,) in query(source, "SELECT id FROM turns ORDER BY rowid")]
    (source.parent / "attachments/shots").mkdir(parents=True)
    (source.parent / "attachments/shots/One.png").write_bytes(b"picture")
    before = files_under(source.parent)
    session, _ = take(other, source)
    assert (session.id, session.turn_ids()) == (source.parent.name, turns)
    assert session.call("attachment/read", name="shots/One.png") == b64("picture")
    assert files_under(source.parent) == before


def test_the_terminal_outputs_of_schema_14_are_kept(other, plant, tmp_path):
    source, rows = plant(), "SELECT * FROM terminal_outputs"
    query(
        source,
        """PRAGMA user_version = 14;
        CREATE TABLE terminal_outputs (tool_call_id TEXT PRIMARY KEY, turn_id TEXT, output BLOB);
        INSERT INTO terminal_outputs VALUES ('call', 'turn-a', x'1b5b6d00ff')""",
    )
    adopted = other.data_dir / "agentSessionData" / str(uuid.uuid4())
    shutil.copytree(source.parent, adopted)
    for session in take(other, source)[0], other.open(adopted.name, adopt=True):
        exported = export(session, "vscode", tmp_path / f"{session.id}.db")
        assert query(exported, rows) == query(source, rows) != []


def test_a_write_that_vscode_left_unfinished_is_neither_taken_nor_rolled_back(
    other, plant, tmp_path
):
    live = plant()
    with closing(sqlite3.connect(live)) as db:
        db.execute("PRAGMA cache_size = 1")
        db.executemany("INSERT INTO turns (id) VALUES (?)", [(f"{n:999}",) for n in range(300)])
        crashed = shutil.copytree(live.parent, tmp_path / live.parent.name)
    before = files_under(crashed)
    assert (crashed / "session.db").stat().st_size > live.stat().st_size
    assert len(take(other, crashed / "session.db")[0].turn_ids()) == 4
    assert files_under(crashed) == before


def test_two_files_with_one_folder_name_stay_apart(other, plant):
    name = str(uuid.uuid4())
    first, second = plant(13, name, "a"), plant(5, name, "b")
    for _ in range(2):
        assert take(other, first)[0].id == name
        session, imported = take(other, second)
        assert (session.id, len(imported["warnings"])) == (f"{name}-2", 1)


def test_a_vscode_database_that_grew_adds_only_its_news(other, plant):
    source = plant()
    session, _ = take(other, source)
    first, *rest = session.turn_ids()
    session.call("turn/delete", turnId=first)
    query(source, "INSERT INTO turns (id) VALUES ('later')")
    assert take(other, source)[0].turn_ids() == [*rest, "later"]


def test_an_export_of_a_newer_release_is_refused(other, tmp_path):
    path = tmp_path / "new.jsonl"
    path.write_text(json.dumps({"agentSidecar": "session", "version": 2}))
    assert other.attempt("session/import", path=str(path)) == Refused("newerFormat")


ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT"


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("vscode", f"DROP TABLE turns; CREATE VIEW turns AS {ENDLESS} i id, i rowid FROM n"),
        ("vscode", "DROP TABLE turns; CREATE TABLE turns (id PRIMARY KEY) WITHOUT ROWID"),
        (
            "vscode",
            "DROP TABLE session_metadata; CREATE TABLE session_metadata (key, value);"
            " INSERT INTO session_metadata VALUES ('k', NULL)",
        ),
        ("ours", f"DROP TABLE drafts; CREATE VIEW drafts AS {ENDLESS} i chat, i draft FROM n"),
    ],
)
def test_a_database_with_an_odd_schema_is_refused_alone(session, other, tmp_path, kind, change):
    odd = tmp_path / "odd.db"
    if kind == "ours":
        session.call("session/vacuumInto", targetPath=str(odd))
    else:
        export(session, kind, odd)
    query(odd, change)
    export(session, "jsonl", tmp_path / "sound.jsonl")
    imported = other.call("session/import", path=str(tmp_path))
    assert (imported["sessions"], imported["refused"]) == ([session.id], [str(odd)])


def test_a_generated_column_is_passed_over(full, other, tmp_path):
    path = export(full, "vscode", tmp_path / f"{uuid.uuid4()}.db")
    query(path, "ALTER TABLE turns ADD shout AS (upper(id))")
    turns = [turn for (turn,) in query(path, "SELECT id FROM turns ORDER BY rowid")]
    assert take(other, path)[0].turn_ids() == turns


@pytest.mark.parametrize("value", ["1e999", "1.5", "'many'", "x'ff'"])
def test_a_count_that_is_no_integer_is_dropped(full, other, tmp_path, value):
    path = export(full, "vscode", tmp_path / f"{uuid.uuid4()}.db")
    query(path, f"UPDATE file_edits SET added_lines = {value}, removed_lines = {value}")
    query(path, f"UPDATE local_turns SET seq = {value}")
    copy = take(other, path)[0]
    edits = copy.call("fileEdit/list")
    assert {(one["addedLines"], one["removedLines"]) for one in edits} == {(None, None)}
    assert {one["seq"] for one in copy.call("localTurn/list")} == {0}


def test_an_import_passes_over_the_sidecars_own_databases(sidecar, data_dir):
    sidecar.open("s")
    assert sidecar.listed() == ["s"]
    imported = sidecar.call("session/import", path=str(data_dir.parent))
    assert (imported["sessions"], imported["refused"]) == ([], [])


@pytest.mark.parametrize("kind", ["html", "jsonl", "markdown"])
def test_an_interrupted_export_leaves_no_snapshot_behind(session, tmp_path, kind):
    session.append(*[event("message", role="user", content="x")] * 1500)
    task = Mock(step=Mock(side_effect=[None, TimeoutError]))
    target = str(tmp_path / "out")
    with (
        closing(Storage(session.folder.parents[1], None)) as host,
        host.sessions.borrowed(session.id),
    ):
        with pytest.raises(TimeoutError) as stopped:
            exporter.export(
                host, task, ExportSession(session=session.id, format=kind, target_path=target)
            )
        session.call("metadata/set", key="k", value="later")
        with host.sessions.transaction(session.id, write=False) as db:
            assert db.value("SELECT value FROM metadata") == "later"
    assert stopped.traceback  # which kept the export's frames alive until here
