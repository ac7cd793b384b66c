"""Through pytest-lsp, the sidecar answers as VS Code's own class was recorded to."""

import json
import shutil

import pytest
import pytest_asyncio
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.harness import files_under, integrity

pytestmark = pytest.mark.asyncio(loop_scope="module")

METHODS = {
    "createTurn": "turn/create",
    "deleteTurn": "turn/delete",
    "setTurnEventId": "turn/setEventId",
    "getTurnEventId": "turn/getEventId",
    "getNextTurnEventId": "turn/getNextEventId",
    "getFirstTurnEventId": "turn/getFirstEventId",
    "setTurnCheckpointRef": "turn/setCheckpointRef",
    "getTurnCheckpointRef": "turn/getCheckpointRef",
    "getPreviousCheckpointRef": "turn/getPreviousCheckpointRef",
    "getAllCheckpointRefs": "turn/getAllCheckpointRefs",
    "truncateFromTurn": "turn/truncateFrom",
    "deleteTurnsAfter": "turn/deleteAfter",
    "deleteAllTurns": "turn/deleteAll",
    "remapTurnIds": "turn/remapIds",
    "insertLocalTurn": "localTurn/insert",
    "getLocalTurns": "localTurn/list",
    "deleteLocalTurns": "localTurn/delete",
    "storeFileEdit": "fileEdit/store",
    "getAllFileEdits": "fileEdit/list",
    "getFileEdits": "fileEdit/list",
    "getFileEditsByTurn": "fileEdit/list",
    "readFileEditContent": "fileEdit/readContent",
    "getMetadata": "metadata/get",
    "setMetadata": "metadata/set",
    "getMetadataObject": "metadata/getMany",
    "getChatDraft": "draft/get",
    "setChatDraft": "draft/set",
    "markFileReviewed": "review/mark",
    "unmarkFileReviewed": "review/unmark",
    "isFileReviewed": "review/isReviewed",
    "getReviewedFiles": "review/list",
    "getReviewedFilesForUri": "review/list",
}
TURN_DATA = {
    "usage": "getTurnUsages",
    "delegation": "getTurnDelegations",
    "transition": "getTurnWorkspaceTransitions",
}


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("recordings")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def call(shared_data, start_client, data_dir):
    client = await start_client(data_dir)
    await client.initialize_session(types.InitializeParams(types.ClientCapabilities()))
    yield lambda method, **params: client.protocol.send_request_async(method, params)
    await client.shutdown_session()
    await client.stop()


async def replay(call, session, steps):
    for number, step in enumerate(steps):
        args = {"keys": list(step["args"]["obj"])} if "obj" in step["args"] else step["args"]
        answer = await call(METHODS[step["op"]], session=session, **args)
        assert answer == step["result"], f"{session}, step {number}: {step['op']} {args}"


def overlaps(step):
    """Whether renaming pair by pair could differ from renaming all at once."""
    mapping = step["args"].get("mapping", {})
    return "error" in step or any(new != old and new in mapping for old, new in mapping.items())


@pytest.mark.parametrize("kind", ["plain", "overlap"])
async def test_traces_give_the_recorded_answers(call, shared_data, kind):
    lines = (shared_data / "vscode/traces.jsonl").read_bytes().splitlines()
    traces = [trace for trace in map(json.loads, lines) if trace["name"].endswith(f"-{kind}")]
    assert traces
    for trace in traces:
        steps = trace["steps"]
        if kind == "overlap":
            steps = steps[: next((n for n, step in enumerate(steps) if overlaps(step)), None)]
        await call("session/open", session=trace["name"])
        await replay(call, trace["name"], steps)
        await call("session/close", session=trace["name"])


@pytest.mark.parametrize("version", range(1, 14))
async def test_each_schema_is_refused_then_adopted_whole(call, shared_data, data_dir, version):
    session = f"v{version}"
    recorded = json.loads((shared_data / f"vscode/{session}.json").read_bytes())
    folder = data_dir / "agentSessionData" / session
    folder.mkdir(parents=True)
    shutil.copyfile(shared_data / f"vscode/{session}.db", folder / "session.db")
    found = files_under(folder)

    with pytest.raises(JsonRpcException) as refusal:
        await call("session/open", session=session)
    assert refusal.value.data["kind"] == "foreignFormat"
    assert files_under(folder) == found

    opened = await call("session/open", session=session, adopt=True)
    assert opened["created"] is False
    assert (folder / "session.vscode.db").read_bytes() == found["session.db"]
    assert integrity(folder / "session.db") == []

    await replay(call, session, recorded["steps"])
    turns = await call("turn/list", session=session)
    assert [turn["turnId"] for turn in turns] == recorded["turnIds"]
    for key, operation in TURN_DATA.items():
        rows = recorded["extra"][operation]
        for turn in [*recorded["turnIds"], *rows]:
            stored = await call("turn/getData", session=session, turnId=turn, key=key)
            assert stored == rows.get(turn)
