"""The scopes record the right thing on success, on an exception and after a kill."""

import asyncio
import os
import signal

import pytest

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.client import AsyncSidecar, Sidecar


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def client(data_dir):
    with Sidecar(data_dir=data_dir) as client:
        yield client


def logged(client, session, *types):
    client.call(wire.OpenSession(session=session))
    page = client.call(wire.ListEvents(session=session, types=list(types) or None))
    return [(event.type, event.payload) for event in page.events]


def die(client):
    """Leave the store as a killed host does: the scopes that are open are never left."""
    os.kill(client.pid, signal.SIGKILL)
    client.close()


def test_a_turn_has_its_reply_calls_edits_usage_title_and_checkpoints(client, work):
    with client.session("s", workspace=work) as session:
        with session.turn("Make\n a file") as first:
            with first.assistant() as reply:
                reply.reasoning("hm", provider="anthropic", signature="sig")
                reply.write("On ")
                reply.write("it.")
                call = reply.tool("write", {"path": "a"}, "c1")
                reply.usage(input=9, output=2, model="x")
                with pytest.raises(RuntimeError, match="once the reply has ended"), call:
                    pytest.fail("it is not on disk yet")
            with call:
                assert logged(client, "s", "tool_call")
                call.edit("a")
                (work / "a").write_text("1")
                call.result({"bytes": 1})
        with session.turn("More") as second, second.tool("shell"):
            (work / "b").write_text("2")

        assert [payload for _, payload in logged(client, "s", "message", "tool_result")][:3] == [
            {"role": "user", "content": "Make\n a file"},
            {"role": "assistant", "content": "On it.", "stopReason": "tool_use"},
            {"toolCallId": "c1", "name": "write", "status": "ok", "output": {"bytes": 1}},
        ]
        assert client.call(wire.GetUsage(session="s")).total.input_tokens == 9
        assert [one.kind for one in client.call(wire.ListFileEdits(session="s"))] == ["create"]
        copy = session.fork(at=first)
        assert session.rewind(to=first).removed_turns == [second.id]
        assert [path.name for path in work.iterdir()] == ["a"]
    with client.session(copy) as fork:
        assert fork.rewind(first.id, at="start", force=True).removed_turns == [first.id]
    listed = {one.session: one for one in client.call(wire.ListSessions()).sessions}
    assert (listed["s"].title, listed["s"].running) == ("Make a file", False)


@pytest.mark.parametrize(
    ("error", "status", "outcome"),
    [(ValueError("no"), "error", "failed"), (KeyboardInterrupt(), "interrupted", "aborted")],
)
def test_an_exception_is_recorded_at_every_level_and_goes_on(client, error, status, outcome):
    with (
        pytest.raises(type(error)),
        client.session("s") as session,
        session.turn("Go") as turn,
        turn.tool("task") as call,
        call.subagent("tester", "Test") as child,
        child.assistant() as reply,
    ):
        reply.write("Half")
        raise error
    [(_, stop), (_, result), (_, end)] = logged(
        client, "s", "specialist_stop", "tool_result", "turn_end"
    )
    assert (stop["status"], result["status"], end["outcome"]) == ("error", status, outcome)
    assert logged(client, child.session, "message")[1][1]["stopReason"] == "aborted"
    assert client.call(wire.ListInterrupted()) == []
    assert not any(one.running for one in client.call(wire.GetSessionTree(session="s")).sessions)


def test_a_subagents_answer_and_output_become_the_calls_result(client):
    with client.session("s") as session, session.turn("The plan") as turn:
        with turn.tool("task") as call, call.subagent("tester", "Test", fork=True) as child:
            assert child.history().events[0].payload["content"] == "The plan"
            with child.assistant() as reply:
                reply.write("All pass.")
            child.output = {"passed": 3}
        last = session.history("openai-chat").messages[-1]
    assert (last["role"], last["content"]) == ("tool", 'All pass.\n\n{"passed":3}')


def test_a_session_has_one_host(client, data_dir):
    with client.session("s"), Sidecar(data_dir=data_dir) as rival:
        for second in (client, rival):
            with pytest.raises(wire.SidecarError) as refusal, second.session("s"):
                pytest.fail("it is taken")
            assert refusal.value.kind is wire.ErrorKind.ALREADY_CLAIMED


def test_the_host_goes_on_when_only_its_sidecar_is_killed(client):
    with client.session("s") as session, session.turn("Go") as turn, turn.assistant() as reply:
        for word in ("one ", "two"):
            os.kill(client.pid, signal.SIGKILL)
            reply.write(word)
    assert [payload["content"] for _, payload in logged(client, "s", "message")] == [
        "Go",
        "one two",
    ]


def test_what_the_user_did_before_the_recovery_is_not_rewound_unasked(client, data_dir, work):
    call = client.session("s", workspace=work).__enter__().turn("Go").__enter__().tool("shell")
    call.__enter__()
    die(client)
    (work / "mine").write_text("by hand")
    with Sidecar(data_dir=data_dir) as again, again.session("s", workspace=work) as session:
        [turn] = session.recover()
        with turn:
            assert turn.history().events[-1].payload["status"] == "interrupted"
        with pytest.raises(wire.SidecarError, match=r"mine \(noCheckpoint\)"):
            session.rewind(turn, at="start")
        with pytest.raises(RuntimeError, match="recover once"):
            session.recover()
    assert (work / "mine").exists()


def test_a_turn_that_keeps_killing_its_host_is_left_alone(data_dir, caplog):
    for attempt in range(5):
        with Sidecar(data_dir=data_dir) as client:
            session = client.session("s").__enter__()
            assert len(list(session.recover())) == (0 < attempt < 4)
            if not attempt:
                session.turn("Go").__enter__()
    assert "without force" in caplog.text


async def test_the_async_scopes_record_the_same_and_a_cancelled_turn_is_aborted(data_dir, work):
    in_tool = asyncio.Event()

    async def host(sidecar):
        async with sidecar.session("s", workspace=work) as session:
            assert [turn async for turn in session.recover()] == []
            async with session.turn("Go") as turn:
                async with turn.assistant() as reply:
                    await reply.write("On it.")
                    await reply.usage(input=3, cache_read=4)
                    reply.tool("task")
                    reply.tool("write")
                task, write = reply.tools
                async with task, task.subagent("tester", "Test") as child:
                    child.output = 7
                async with write:
                    await write.edit("a")
                    (work / "a").write_text("1")
                    in_tool.set()
                    await asyncio.Future()

    async with AsyncSidecar(data_dir=data_dir) as sidecar:
        running = asyncio.create_task(host(sidecar))
        waiting = asyncio.create_task(in_tool.wait())
        await asyncio.wait([running, waiting], return_when=asyncio.FIRST_COMPLETED)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        async with sidecar.session("s") as session:
            events = (await sidecar.call(wire.ListEvents(session="s"))).events
            results = [one.payload for one in events if one.type == "tool_result"]
            assert [(one["status"], one["output"]) for one in results] == [
                ("ok", "7"),
                ("interrupted", "CancelledError"),
            ]
            assert events[-1].payload["outcome"] == "aborted"
            await session.rewind(events[-1].turn_id, at="start")
    assert list(work.iterdir()) == []


async def test_a_listed_turn_says_where_to_fork_and_rewind(data_dir):
    async with AsyncSidecar(data_dir=data_dir) as sidecar, sidecar.session("s") as session:
        for turn_id in "t1", "t2":
            async with session.turn("Go", turn_id):
                pass
        first, _ = await sidecar.call(wire.ListTurns(session="s"))
        async with sidecar.session(await session.fork(first)) as fork:
            assert await sidecar.call(wire.ListTurns(session=fork.id)) == [first]
        assert (await session.rewind(first)).removed_turns == ["t2"]


def test_a_result_is_stored_as_given(client):
    fields = [{"type": "text", "name": "email"}, {"type": "text", "text": "milk", "id": 7}]
    with client.session("s") as session, session.turn("Go") as turn, turn.tool("form") as call:
        call.result(fields)
    assert logged(client, "s", "tool_result")[0][1]["output"] == fields


def test_a_call_does_not_run_unless_its_reply_was_stored_and_its_turn_is_open(client):
    with client.session("s") as session, session.turn("Go") as turn:
        late = turn.tool("late")
        with pytest.raises(wire.SidecarError), turn.assistant() as reply:
            unstored = reply.tool("first")
            client.call(wire.CloseSession(session="s"))
        client.call(wire.OpenSession(session="s"))
        with pytest.raises(RuntimeError), unstored:
            pytest.fail("it is not on disk")
    with pytest.raises(RuntimeError), late:
        pytest.fail("its turn has ended")


async def test_a_turn_waits_for_the_calls_that_a_failed_neighbour_leaves_running(data_dir, work):
    begun, failed = asyncio.Event(), asyncio.Event()

    async def slow(call):
        async with call:
            begun.set()
            await failed.wait()
            await sidecar.call(wire.WhenIdle())
            (work / "late").write_text("1")

    async with AsyncSidecar(data_dir=data_dir) as sidecar, sidecar.session(workspace=work) as s:
        with pytest.raises(ValueError):
            async with s.turn("Go") as turn:
                running = asyncio.create_task(slow(turn.tool("slow")))
                await begun.wait()
                failed.set()
                raise ValueError
        await running
        assert [one.path for one in (await s.rewind(turn, at="start")).changes] == ["late"]


@pytest.mark.parametrize(("length", "title"), [(80, "🙂" * 80), (81, "🙂" * 79 + "…")])
def test_a_title_shows_where_it_was_cut(client, length, title):
    with client.session("s") as session, session.turn(" " * 400 + "🙂" * length):
        pass
    assert client.call(wire.GetSessionInfo(session="s")).title == title
