"""The asyncio client."""

import asyncio

import psutil
import pytest

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.client import AsyncSidecar, SidecarDied
from tests.harness import freeze


async def test_gathered_calls_keep_their_order_and_a_hook_can_read_them(tmp_path):
    names = [str(number) for number in range(200)]
    seen = []

    async def will_delete(hook):
        seen.extend(await client.call(wire.ListTurns(session=hook.session)))

    client = AsyncSidecar(data_dir=tmp_path)
    client.on(wire.WillDelete, will_delete)
    async with client:
        await client.notify(wire.OpenSession(session="s"))
        await asyncio.gather(*(client.call(wire.CreateTurn(session="s", turn_id=n)) for n in names))
        await client.call(wire.DeleteSession(session="s"))
    assert [turn.turn_id for turn in seen] == names


async def test_the_loop_runs_while_the_pipe_is_full_and_a_death_is_survived(tmp_path):
    async with AsyncSidecar(data_dir=tmp_path) as client:
        await client.call(wire.OpenSession(session="s"))
        process = psutil.Process(client.pid)
        freeze(process)
        put = wire.CreateTurn(session="s", turn_id="a" * 4_000_000)
        stuck = asyncio.create_task(client.call(put))
        await asyncio.sleep(0.2)
        assert not stuck.done()
        process.kill()
        # Whether it met the old process or the new one, the answer and the store agree.
        [outcome] = await asyncio.gather(stuck, return_exceptions=True)
        turns = await client.call(wire.ListTurns(session="s"))
        assert len(turns) == (0 if isinstance(outcome, SidecarDied) else 1)


async def test_cancelling_a_task_cancels_its_request(scripted_command):
    heard = asyncio.Queue()
    async with AsyncSidecar(command=scripted_command) as client:
        client.on(wire.WriteFailed, lambda notice: heard.put_nowait(notice.message))
        task = asyncio.create_task(client.call(wire.GetMetadata(session="s", key="await cancel")))
        assert await heard.get() == "waiting"
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await heard.get() == "cancelled"
    with pytest.raises(RuntimeError, match="closed"):
        await client.call(wire.WhenIdle())
