"""The targets for what a host sends: frames, and the params of every method."""

import json
from pathlib import Path

from agent_sidecar.server.envelope import read_envelope
from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol._loading import calls
from agent_sidecar_protocol.converter import converter, from_wire
from agent_sidecar_protocol.framing import BrokenFraming, FrameReader, Oversized
from agent_sidecar_protocol.framing import frame as framed
from tests.harness import frame, request

from . import oddities
from .calls import usual
from .mutating import mutate_json


def frames(_):
    import atheris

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
