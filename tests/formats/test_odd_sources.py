"""Sources that no tool should write cost only what is odd in them, and the warning says why."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.formats.transcripts import Claude, Gemini
from tests.harness import Refused, b64, edit, query
from tests.harness.importing import import_path, prompts

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("of_subagent", [False, True])
def test_a_record_that_is_nested_too_deeply_is_skipped(shared_sidecar, tmp_path, of_subagent):
    log = Claude()
    log.turn("one")
    log.chain("novelty", isSidechain=of_subagent, deep=json.loads("[" * 600 + "]" * 600))
    log.turn("two")
    done = shared_sidecar.call("session/import", path=str(log.write(tmp_path)))
    warnings = [warning.rpartition(": ")[2] for warning in done["warnings"]]
    if of_subagent and sys.version_info >= (3, 12):  # it gets as far as the subagent's own log
        assert warnings[0] == "record 1 cannot be stored"
    else:
        assert warnings == ["record 3 cannot be stored"]
    assert prompts(shared_sidecar.open(done["sessions"][0], create=False)) == ["one", "two"]


@pytest.mark.parametrize("length", [1, 2000])
def test_an_infinite_number_costs_no_record(shared_sidecar, tmp_path, length):
    log = Claude()
    log.turn("one")
    log.chain("novelty", number="infinite", text="x" * length)
    path = log.write(tmp_path)
    path.write_bytes(path.read_bytes().replace(b'"infinite"', b"1e999"))
    [session] = import_path(shared_sidecar, path)
    assert '"number": null' in json.dumps(session.call("event/list", raw=True))


def test_replies_of_an_unknown_kind_draw_a_warning(shared_sidecar, tmp_path):
    log = Gemini()
    for prompt in ("one", "two"):
        log.user(prompt)
        log.reply("Done")["type"] = "model"
    [warning] = shared_sidecar.call("session/import", path=str(log.write(tmp_path)))["warnings"]
    assert "prompts but no replies" in warning


def test_a_broken_json_document_is_refused_with_its_line(shared_sidecar, tmp_path):
    (path := tmp_path / "chat.json").write_text('{"sessionId": "s",\n"messages": [\n{"id": ')
    refusal = shared_sidecar.attempt("session/import", path=str(path))
    assert refusal == Refused("foreignFormat")
    assert "not valid JSON" in refusal.message and "line 3" in refusal.message


def test_a_number_in_a_blob_of_vscode_reads_as_its_digits(session, sidecar, tmp_path):
    session.call("fileEdit/store", edit=edit("t", "c", after="old"))
    session.call("session/export", format="vscode", targetPath=str(path := tmp_path / "a.db"))
    query(path, "UPDATE file_edits SET after_content = 12")
    [imported] = import_path(sidecar, path)
    content = imported.call("fileEdit/readContent", toolCallId="c", filePath="/w/a.py")
    assert content["afterContent"] == b64("12")


def test_a_copy_whose_rows_disagree_is_refused(sidecar, tmp_path):
    path = shutil.copy(FIXTURES / "formats" / "v7.db", tmp_path / "copy.db")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE file_edits SET turn = 99 WHERE tool_call_id = 'edited'")
    assert sidecar.attempt("session/import", path=str(path)) == Refused("corrupt")
    assert sidecar.listed() == []
