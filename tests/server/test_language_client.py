"""Through pytest-lsp: the lifecycle, cancellation, progress, a hook and a host's main path."""

import asyncio
import shutil
from contextlib import contextmanager

import pytest
import pytest_asyncio
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.harness import integrity, write_lock

pytestmark = pytest.mark.asyncio(loop_scope="module")

ANSWERS_HOOKS = types.ClientCapabilities(experimental={"agentSessions": {"willDelete": True}})


@contextmanager
def refused(code, kind):
    with pytest.raises(JsonRpcException) as refusal:
        yield
    assert (refusal.value.code, refusal.value.data["kind"]) == (code, kind)


def call(client, method, request_id=None, **params):
    """Send a request at once, and give its future."""
    return asyncio.wrap_future(client.protocol.send_request(method, params, msg_id=request_id))


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("language-client")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def client(start_client, data_dir):
    client = await start_client(data_dir)
    await client.initialize_session(types.InitializeParams(ANSWERS_HOOKS))
    yield client
    await client.shutdown_session()
    await client.stop()


async def test_the_lifecycle(start_client, tmp_path):
    client = await start_client(tmp_path)
    with refused(-32002, "notInitialized"):
        await call(client, "session/list")
    result = await client.initialize_session(types.InitializeParams(types.ClientCapabilities()))
    assert result.server_info.name == "agent-sidecar"
    assert "session/open" in result.capabilities.experimental["agentSessions"]["methods"]
    assert await client.shutdown_async(None) is None
    with refused(-32600, "invalidRequest"):
        await call(client, "session/list")
    client.exit(None)
    await client.stop()
    assert client._server.returncode == 0


async def test_an_unknown_request_is_refused_and_an_unknown_notification_ignored(client):
    client.protocol.notify("no/suchNotice", {})
    with refused(-32601, "methodNotFound"):
        await call(client, "no/suchMethod")
    assert (await call(client, "sidecar/whenIdle"))["failures"] == []


async def test_a_host_s_main_path(client, data_dir):
    assert (await call(client, "session/open", session="copilot:/main"))["created"]
    for turn in ("t1", "t2", "t3"):
        client.protocol.notify("turn/create", {"session": "main", "turnId": turn})
        params = {"session": "main", "turnId": turn, "eventId": f"event of {turn}"}
        client.protocol.notify("turn/setEventId", params)
    assert (await call(client, "sidecar/whenIdle"))["failures"] == []
    assert await call(client, "turn/getNextEventId", session="main", turnId="t1") == "event of t2"

    mapping = {"t1": "f1", "t2": "f2"}
    await call(
        client,
        "session/fork",
        session="main",
        newSession="fork",
        turnIdMapping=mapping,
        throughTurnId="t2",
    )
    await call(client, "session/vacuumInto", session="main", targetPath=str(data_dir / "copy.db"))
    (folder := data_dir / "agentSessionData" / "copy").mkdir()
    assert integrity(shutil.move(data_dir / "copy.db", folder / "session.db")) == []
    for session, turns in {"fork": ["f1", "f2"], "copy": ["t1", "t2", "t3"]}.items():
        assert not (await call(client, "session/open", session=session))["created"]
        assert [one["turnId"] for one in await call(client, "turn/list", session=session)] == turns
        event = await call(client, "turn/getEventId", session=session, turnId=turns[1])
        assert event == "event of t2"


async def test_a_waiting_call_is_cancelled(client, data_dir):
    await call(client, "session/open", session="held")
    with write_lock(data_dir / "agentSessionData" / "held" / "session.db"):
        first = call(client, "turn/create", session="held", turnId="kept")
        fork = call(client, "session/fork", "to cancel", session="held", newSession="never")
        client.cancel_request(types.CancelParams(id="to cancel"))
        with refused(-32800, "cancelled"):
            await fork
    await first
    assert await call(client, "session/open", session="never", create=False) is None


async def test_long_work_reports_progress(client):
    reports = []
    client.feature(types.PROGRESS)(lambda params: reports.append(params))
    await call(client, "session/open", session="long")
    await call(client, "session/fork", session="long", workDoneToken="token")
    assert {report.token for report in reports} == {"token"}
    assert (reports[0].value["kind"], reports[-1].value["kind"]) == ("begin", "end")


async def test_a_deletion_waits_for_the_host_which_can_still_read(client):
    read = asyncio.Future()

    @client.feature("session/willDelete")
    async def will_delete(params):
        read.set_result(await call(client, "metadata/get", session="doomed", key="k"))

    await call(client, "session/open", session="doomed")
    await call(client, "metadata/set", session="doomed", key="k", value="last words")
    await call(client, "session/delete", session="doomed")
    assert read.result() == "last words"
    assert await call(client, "session/info", session="doomed") is None
