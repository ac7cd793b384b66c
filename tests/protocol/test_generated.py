"""The generated documents are current, and describe what a real sidecar says."""

import json
import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from agent_sidecar_protocol import _index, _indexing
from agent_sidecar_protocol._loading import load_declarations
from agent_sidecar_protocol.framing import FrameReader, frame
from agent_sidecar_protocol.table import MESSAGES

DOCS = Path(__file__).parents[2] / "docs"
DOCUMENT = json.loads((DOCS / "openrpc.json").read_bytes())
METHODS = {method["name"]: method for method in DOCUMENT["methods"]}
COMMAND = [sys.executable, "-m", "agent_sidecar"]

KEY = {"toolCallId": "c", "filePath": "f"}
SCENARIO = [
    ("session/open", {"create": False}),
    ("session/open", {"title": "A title"}),
    ("session/dataDir", {}),
    ("turn/setEventId", {"turnId": "t", "eventId": "e"}),
    ("turn/list", {}),
    ("fileEdit/store", {"edit": {**KEY, "turnId": "t", "kind": "create", "afterContent": "AA=="}}),
    ("fileEdit/list", {}),
    ("fileEdit/readContent", KEY),
    ("localTurn/insert", {"record": {"turnId": "l", "chatUri": "c", "seq": 1, "payload": ""}}),
    ("localTurn/list", {}),
    ("metadata/set", {"key": "a", "value": "1"}),
    ("metadata/getMany", {"keys": ["a", "b"]}),
    ("draft/set", {"chat": "c", "draft": [{}]}),
    ("draft/get", {"chat": "c"}),
    ("review/mark", {"uri": "u", "nonce": "n"}),
    ("review/isReviewed", {"uri": "u", "nonce": "n"}),
    ("review/list", {}),
    ("attachment/put", {"name": "a", "content": "AA=="}),
    ("attachment/read", {"name": "a"}),
    ("attachment/list", {}),
    ("session/fork", {}),
    ("session/list", {"limit": 1}),
    ("session/cleanupOrphans", {"knownSessionIds": ["s"]}),
    ("session/listTrash", {}),
    ("sidecar/whenIdle", {}),
]


@pytest.mark.parametrize(
    ("name", "command"), [("openrpc.json", "schema"), ("methods.md", "schema --markdown")]
)
def test_the_committed_file_is_current(name, command):
    printed = subprocess.check_output([*COMMAND, *command.split()]).decode()
    committed = (DOCS / name).read_bytes().decode()
    assert committed == printed, f"stale; run: agent-sidecar {command} > docs/{name}"


def test_every_method_is_described_and_its_direction_marked():
    load_declarations()
    assert METHODS.keys() == MESSAGES.keys()
    assert all(method["description"] for method in METHODS.values())
    assert METHODS["session/open"]["x-direction"] == "clientToServer"
    assert METHODS["session/willDelete"]["x-direction"] == "serverToClient"
    assert "result" not in METHODS["sidecar/writeFailed"]


def test_every_link_within_the_reference_has_its_heading():
    page = (DOCS / "methods.md").read_text(encoding="utf-8")
    anchors = [title.lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", page)]
    assert [link for link in re.findall(r"\]\(#(.*?)\)", page) if anchors.count(link) != 1] == []


def validator(schema):
    """It also refuses undeclared fields, which the published schemas leave room for."""
    records = DOCUMENT["components"]["schemas"]
    closed = {name: {**record, "additionalProperties": False} for name, record in records.items()}
    for each in (schema, *closed.values()):
        Draft7Validator.check_schema(each)
    return Draft7Validator({"allOf": [schema], "components": {"schemas": closed}})


def params_validator(name):
    params = METHODS[name]["params"]
    return validator(
        {
            "properties": {param["name"]: param["schema"] for param in params},
            "required": [param["name"] for param in params if param["required"]],
        }
    )


@pytest.fixture
def ask(tmp_path):
    """Raw frames, so that no converter stands between a reply and its schema."""
    command = [*COMMAND, "serve", "--data-dir", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        reader = FrameReader()
        chunks = iter(process.stdout.read1, b"")
        replies = (json.loads(body) for chunk in chunks for body in reader.feed(chunk))

        def ask(method, params):
            process.stdin.write(
                frame({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
            )
            process.stdin.flush()
            return next(replies)

        ask("initialize", {"capabilities": {}, "clientInfo": {"name": "tests"}})
        yield ask


def test_real_calls_and_replies_match_their_schemas(ask):
    for name, fields in SCENARIO:
        params = {"session": "s", **fields}
        params_validator(name).validate(params)
        validator(METHODS[name]["result"]["schema"]).validate(ask(name, params)["result"])


def test_what_the_schemas_refuse_the_sidecar_refuses(ask):
    listed = DOCUMENT["components"]["errors"]["invalidParams"]
    for name, params in [
        ("session/open", {}),
        ("session/open", {"session": ""}),
        ("session/list", {"limit": 0}),
        ("fileEdit/store", {"session": "s", "edit": {**KEY, "turnId": "t", "kind": "move"}}),
    ]:
        assert not params_validator(name).is_valid(params)
        error = ask(name, params)["error"]
        assert (error["code"], error["data"]["kind"]) == (listed["code"], listed["data"]["kind"])


def test_the_index_of_names_is_current():
    committed = Path(_index.__file__).read_text()
    assert committed == _indexing.index_source(), "stale; run: python -m " + _indexing.__name__


def test_the_reference_is_ordered_by_surface():
    reference = (DOCS / "methods.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^#+ `?([a-z]\w*/\w+)`?$", reference)
    assert sorted(listed) == sorted(METHODS)
    surfaces = [surface for surface, _ in groupby(METHODS[name]["x-surface"] for name in listed)]
    assert surfaces == ["core", "vscode", "sandbox"]


def test_every_known_event_type_is_in_the_manual():
    page = (DOCS / "events.md").read_text(encoding="utf-8")
    assert [
        name for name in DOCUMENT["components"]["x-event-payloads"] if f"`{name}`" not in page
    ] == []
