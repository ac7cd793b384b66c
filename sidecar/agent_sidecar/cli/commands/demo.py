"""`agent-sidecar demo`: a session survives a kill, and a wrecked folder is rewound."""

import shutil
import tempfile
import uuid
from contextlib import nullcontext
from itertools import accumulate
from typing import NamedTuple

import click
import psutil
from rich import box
from rich.console import Console
from rich.table import Table

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.client import Sidecar

from .. import _demo_rewind
from .._options import data_dir_option

_FILE = "greet.py"
_FORKED_TURNS = 2
_SCRIPT = {
    "Write a greeting": b"def greet(name):\n    return f'Hello, {name}!'\n",
    "Add a farewell": b"def part(name):\n    return f'Goodbye, {name}.'\n",
    "Call them both": b"print(greet('world'))\nprint(part('world'))\n",
}


class _Step(NamedTuple):
    turn_id: str
    prompt: str | None
    edits: list[wire.FileEditContent | None]


@click.command()
@data_dir_option("Keep the demo's two sessions here. Default: a temporary folder.")
def demo(data_dir: str | None) -> None:
    """Survive a kill, then wreck a scratch folder and rewind it.

    It changes no agent's settings. Exits with 1 if anything differs from what it should be.

    Example: agent-sidecar demo
    """
    console = Console(markup=False, emoji=False, highlight=False)
    place = nullcontext(data_dir) if data_dir else tempfile.TemporaryDirectory(prefix="sidecar-")
    with place as folder:
        with Sidecar(data_dir=folder, name="agent-sidecar-demo") as sidecar:
            written = _write(sidecar, console)
            _kill(sidecar, console)
            read = {session: _read(sidecar, session) for session in written}
            console.print(f"4. Reopened both sessions in a new sidecar (pid {sidecar.pid}).")
        console.print(_table(written, read))
    if read != written:
        raise click.ClickException("what was read back differs from what was written")
    console.print("Everything acknowledged was read back, byte for byte.", style="bold green")
    if data_dir:
        console.print(f"The sessions are kept in {click.format_filename(data_dir)!r}.")
    console.print()
    if shutil.which("git"):
        _demo_rewind.show(console)
    else:
        console.print("The demo's rewind is left out: it needs git on PATH.", style="yellow")


def _write(sidecar: Sidecar, console: Console) -> dict[str, list[_Step]]:
    session = f"demo-{uuid.uuid4().hex[:8]}"
    sidecar.call(wire.OpenSession(session=session, title="A greeting"))
    versions = [None, *accumulate(_SCRIPT.values())]
    steps = [
        _record(sidecar, session, f"turn-{number}", prompt, *versions[number - 1 : number + 1])
        for number, prompt in enumerate(_SCRIPT, 1)
    ]
    console.print(f"1. Recorded {len(steps)} turns, each with an edit of {_FILE}.")

    kept = steps[:_FORKED_TURNS]
    mapping = {step.turn_id: f"fork-{step.turn_id}" for step in kept}
    fork = sidecar.call(
        wire.ForkSession(
            session=session,
            new_session=f"{session}-fork",
            through_turn_id=kept[-1].turn_id,
            turn_id_mapping=mapping,
        )
    )
    console.print(f"2. Forked the session after {kept[-1].turn_id}.")
    forked = [step._replace(turn_id=mapping[step.turn_id]) for step in kept]
    return {session: steps, fork.session: forked}


def _record(
    sidecar: Sidecar,
    session: str,
    turn_id: str,
    prompt: str,
    before: bytes | None,
    after: bytes | None,
) -> _Step:
    edit = wire.FileEdit(
        turn_id=turn_id,
        tool_call_id=f"call-{turn_id}",
        file_path=_FILE,
        kind="create" if before is None else "edit",
        before_content=before,
        after_content=after,
    )
    sidecar.call(wire.SetTurnData(session=session, turn_id=turn_id, key="prompt", value=prompt))
    sidecar.call(wire.StoreFileEdit(session=session, edit=edit))
    return _Step(
        turn_id, prompt, [wire.FileEditContent(before_content=before, after_content=after)]
    )


def _kill(sidecar: Sidecar, console: Console) -> None:
    if (pid := sidecar.pid) is None:  # to psutil, None would mean this very process
        raise click.ClickException("the sidecar ended before it could be killed")
    process = psutil.Process(pid)
    process.kill()
    process.wait()
    console.print(f"3. Killed the sidecar (pid {pid}), as kill -9 does.", style="yellow")


def _read(sidecar: Sidecar, session: str) -> list[_Step]:
    if sidecar.call(wire.OpenSession(session=session, create=False)) is None:
        return []
    turns = sidecar.call(wire.ListTurns(session=session))
    return [_read_turn(sidecar, session, turn.turn_id) for turn in turns]


def _read_turn(sidecar: Sidecar, session: str, turn_id: str) -> _Step:
    prompt = sidecar.call(wire.GetTurnData(session=session, turn_id=turn_id, key="prompt"))
    reads = [
        wire.ReadFileEditContent(
            session=session, tool_call_id=edit.tool_call_id, file_path=edit.file_path
        )
        for edit in sidecar.call(wire.ListFileEdits(session=session, turn_id=turn_id))
    ]
    return _Step(turn_id, prompt, [sidecar.call(read) for read in reads])


def _table(written: dict[str, list[_Step]], read: dict[str, list[_Step]]) -> Table:
    table = Table("Session", "Turn", "Prompt", _FILE, "Check", box=box.SIMPLE_HEAD)
    for session, steps in read.items():
        for step in steps:
            size = sum(len(edit.after_content or b"") for edit in step.edits if edit)
            check = "intact" if step in written[session] else "DIFFERS"
            table.add_row(session, step.turn_id, step.prompt, f"{size} bytes", check)
    return table
