"""The atheris targets: `python -m tests.faults.fuzzing.targets NAME FOLDER RUNS`.

A target gives its seeds, a mutator, and a function that raises on a fault and else says whether
the input was taken. What a parser takes in must also be readable afterwards.
"""

import contextlib
import copy
import json
import random
import shutil
import sys
from collections import Counter
from pathlib import Path

import atheris

from tests.harness import frame, request
from tests.harness.snapshot import Archive, pack

from . import acp_stream, oddities, transcripts

FIXTURES = Path(__file__).parents[2] / "fixtures"
GUIDES = {
    "frames": ["agent_sidecar_protocol.framing", "agent_sidecar.server.envelope"],
    "params": ["agent_sidecar_protocol.converter", "agent_sidecar_protocol.names"],
    "transcripts": ["agent_sidecar.formats"],
    "archives": [f"agent_sidecar.snapshots.{name}" for name in ("archive", "manifest", "gates")],
    "acp": ["agent_sidecar.acp.connection", "agent_sidecar.acp"],
}
"""The modules whose coverage guides each target. A target imports them once they are watched."""


def _slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


def mutate_json(data, rng):
    """Drop a part, or put an oddity or another part in its place."""
    value = json.loads(data)
    for _ in range(rng.randint(1, 3)):
        if slots := list(_slots(value)):
            (holder, key), (other, other_key) = rng.choice(slots), rng.choice(slots)
            alike = [odd for odd in oddities.VALUES if type(odd) is type(holder[key])]
            pool = rng.choice([alike, alike, oddities.VALUES, [other[other_key]], []])
            if pool:
                holder[key] = copy.deepcopy(rng.choice(pool))
            else:
                del holder[key]
    return json.dumps(value).encode()


def damaged(data, damage, reach):
    """Overwrite a byte among the first `reach`, or cut there, as a seed says. 0 does neither."""
    if not (damage and data):
        return data
    rng = random.Random(damage)
    at = rng.randrange(min(reach, len(data)))
    return data[:at] + rng.choice([b"", rng.randbytes(1) + data[at + 1 :]])


def mutate_document(data, rng):
    """An input is a seed for `damaged`, a space, and JSON."""
    document = data.partition(b" ")[2]
    if rng.random() < 0.2:
        return b"%d %b" % (rng.getrandbits(32), document)
    return b"0 " + mutate_json(document, rng)


def as_input(document):
    return b"0 " + json.dumps(document).encode()


def from_input(data, folder):
    damage, _, document = data.decode().partition(" ")
    return int(damage), json.loads(oddities.placed(document, folder))


def frames(_):
    from agent_sidecar.server.envelope import read_envelope
    from agent_sidecar_protocol.framing import BrokenFraming, FrameReader, Oversized

    def bodies(data, step):
        reader, found = FrameReader(max_bytes=120), []
        try:
            for at in range(0, len(data), step):
                for body in reader.feed(data[at : at + step]):
                    if not isinstance(body, Oversized) or body.tail is not None:
                        found.append(body)
        except BrokenFraming:
            found.append(None)
        return found

    def run(data):
        whole = bodies(data, len(data) or 1)
        assert bodies(data, 1 + len(data) % 13) == whole, "it matters where the stream is cut"
        for body in filter(None, whole):
            envelope = (
                read_envelope(*body) if isinstance(body, Oversized) else read_envelope(body, body)
            )
            assert type(envelope.get("id", 0)) in (int, str)
        assert set(read_envelope(data, data)) <= {"id", "method", "params"}
        return any(whole)

    small = frame(request(1, "turn/list", {"session": 'a"\\'}))
    large = frame({"method": "m", "params": {"session": "s", "a": ["x" * 120]}, "id": "last"})
    seeds = [small, large + small, b"Content-Type: a\r\ncontent-length:\t2 \r\n\r\n{}"]
    return seeds, lambda data, _: atheris.Mutate(data, 1024), run


def params(_):
    from agent_sidecar_protocol import ErrorKind, SidecarError
    from agent_sidecar_protocol._loading import calls
    from agent_sidecar_protocol.converter import converter, from_wire
    from agent_sidecar_protocol.framing import frame as framed

    from .calls import usual

    table = calls()

    def mutate(data, rng):
        method, _, document = data.partition(b" ")
        return method + b" " + mutate_json(document, rng)

    def run(data):
        method, _, document = data.decode().partition(" ")
        try:
            call = from_wire(json.loads(oddities.placed(document, Path.cwd())), table[method])
        except SidecarError as error:
            assert error.kind == ErrorKind.INVALID_PARAMS
            return False
        sent = json.loads(framed(converter.unstructure(call)).partition(b"\r\n\r\n")[2])
        assert from_wire(sent, table[method]) == call
        return True

    seeds = [f"{name} {json.dumps(usual(table[name]))}".encode() for name in sorted(table)]
    return seeds, mutate, run


def _attempt(sidecar, call):
    """None for a refusal. Any other exception would be an `internal` error on the wire."""
    from agent_sidecar_protocol import ErrorKind, SidecarError
    from agent_sidecar_protocol.converter import converter
    from agent_sidecar_protocol.framing import frame as framed

    try:
        result = sidecar.call(call)
    except SidecarError as error:
        assert error.kind != ErrorKind.INTERNAL, error
        return None
    framed(converter.unstructure(result))
    return result


@contextlib.contextmanager
def _fresh_sidecar(folder):
    from agent_sidecar.engine.in_process import InProcess

    (folder / "data").mkdir()
    with InProcess(str(folder / "data")) as sidecar:
        yield sidecar
    shutil.rmtree(folder / "data")


def _take_in(folder, call):
    from agent_sidecar_protocol.table import call_named

    reads = "session/info session/messages session/usage session/resumeContext event/list"
    with _fresh_sidecar(folder) as sidecar:
        if (result := _attempt(sidecar, call)) is None:
            return False
        landed = result.sessions
        for session in landed.values() if isinstance(landed, dict) else landed:
            _attempt(sidecar, call_named("session/open")(session=session, create=False))
            for method in [*reads.split(), "fileEdit/list", "attachment/list", "session/tree"]:
                _attempt(sidecar, call_named(method)(session=session))
        _attempt(sidecar, call_named("session/list")())
    return True


def _exported(folder):
    """Our own JSONL, of the fixture's session."""
    from agent_sidecar_protocol import ExportSession, ImportSnapshot

    source, target = str(FIXTURES / "snapshots" / "v1.tar"), folder / "own.jsonl"
    with _fresh_sidecar(folder) as sidecar:
        sidecar.call(ImportSnapshot(source=source, overrides={"/fixture/env/API_KEY": "key"}))
        sidecar.call(ExportSession(session="fixture", format="jsonl", target_path=str(target)))
    text = target.read_bytes().replace(b'"/w', f'"{oddities.SCRATCH}'.encode())
    records = [json.loads(line) for line in text.splitlines()]
    records[0]["summary"] |= {"createdAt": 1, "updatedAt": 2}
    return records


def transcript_files(folder):
    from agent_sidecar_protocol import ImportSessions

    def run(data):
        damage, records = from_input(data, folder)
        content = "".join(f"{json.dumps(record)}\n" for record in records).encode()
        (path := folder / "input.jsonl").write_bytes(damaged(content, damage, 1000))
        return _take_in(folder, ImportSessions(path=str(path)))

    tools = [transcripts.CLAUDE_CODE, transcripts.CODEX, transcripts.COPILOT, transcripts.PI]
    return list(map(as_input, [*tools, _exported(folder)])), mutate_document, run


def archives(folder):
    from agent_sidecar_protocol import ImportSnapshot

    archive = Archive(FIXTURES / "snapshots" / "v1.tar")
    seed = archive.manifest
    seed["sessions"][0]["environment"]["env"]["API_KEY"] = "key"
    for holder, key in _slots(seed):
        if key in ("path", "source", "cwd") and holder[key].startswith("/"):
            holder[key] = f"{oddities.SCRATCH}/files"

    def run(data):
        damage, archive.manifest = from_input(data, folder)
        (path := folder / "input.tar").write_bytes(damaged(pack(archive.members()), damage, 4096))
        return _take_in(folder, ImportSnapshot(source=str(path)))

    return [as_input(seed)], mutate_document, run


def acp(folder):
    from agent_sidecar.acp import session
    from agent_sidecar.acp.connection import Connection
    from agent_sidecar.acp.tap import Kind, Piece
    from agent_sidecar.sessions.storage import Storage
    from agent_sidecar_protocol.table import call_named

    warnings = []
    session.warn = session._warn_unless_repeated = warnings.append

    def run(data):
        damage, messages = from_input(data, folder)
        warnings.clear()
        with _fresh_sidecar(folder) as sidecar:
            with contextlib.closing(Storage(folder / "data", "fuzzer")) as storage:
                connection = Connection(storage)
                for side, message in (m for m in messages if type(m) is list and len(m) == 2):
                    line = damaged(json.dumps(message).encode(), damage, 99)
                    kind = Kind.FROM_AGENT if side else Kind.FROM_EDITOR
                    connection.take(Piece(kind, line + b"\n", 0))  # too late for a checkpoint
                    connection.save()
                connection.close(0)
            assert not [one for one in warnings if "could not record" in one], warnings
            listed = sidecar.call(call_named("session/list")()).sessions
            for one in listed:
                sidecar.call(call_named("session/open")(session=one.session, create=False))
                for method in ("session/messages", "session/usage", "event/list"):
                    _attempt(sidecar, call_named(method)(session=one.session))
        return bool(listed)

    return [as_input(acp_stream.MESSAGES)], mutate_document, run


def main(name, folder, runs):
    targets = dict(zip(GUIDES, (frames, params, transcript_files, archives, acp), strict=True))
    counts = Counter()
    with atheris.instrument_imports(include=GUIDES[name]):
        for module in GUIDES[name]:
            __import__(f"{module}.registry" if module.endswith("formats") else module)
    seeds, mutate, run = targets[name](folder)
    files = [folder / f"seed-{number}" for number in range(len(seeds))]
    for file, seed in zip(files, seeds, strict=True):
        assert run(seed), f"a seed is refused: {seed}"
        file.write_bytes(seed)

    def mutator(data, max_size, seed):
        rng = random.Random(seed)
        # Changes pile up until all is refused at the door, so half start afresh from a seed.
        changed = mutate(data if data and rng.random() < 0.5 else rng.choice(seeds), rng)
        return changed if len(changed) <= max_size else data

    def one(data):
        counts["taken" if data and run(data) else "refused"] += 1
        if counts.total() == runs:  # libFuzzer ends the process without a return
            print(json.dumps(counts), flush=True)

    flags = [f"-runs={runs}", "-seed=1", "-max_len=65536", "-timeout=60", "-cross_over=0"]
    flags.append(f"-seed_inputs={','.join(file.name for file in files)}")
    atheris.Setup([name, *flags], one, custom_mutator=mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
