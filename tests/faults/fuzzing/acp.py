"""The target for the recorder of the ACP proxy."""

import contextlib
from unittest import mock

from agent_sidecar.acp import session
from agent_sidecar.acp.connection import Connection
from agent_sidecar.acp.tap import Kind, Piece
from agent_sidecar.sessions.storage import Storage

from . import acp_stream
from .checking import fresh_store
from .mutating import mutate_input


def acp(folder):
    warnings = []
    for name in ("warn", "_warn_unless_repeated"):
        mock.patch.object(session, name, lambda message, *_: warnings.append(message)).start()

    def record(data):
        with contextlib.closing(Storage(folder / "data", "fuzzer")) as storage:
            connection = Connection(storage)
            for side, line in acp_stream.lines(data, folder / "work"):
                kind = Kind.FROM_AGENT if side == acp_stream.AGENT else Kind.FROM_EDITOR
                connection.take(Piece(kind, line, 0))  # too late for a checkpoint
                connection.save()
            connection.close(0)
        assert not acp_stream.faults_in("\n".join(warnings))

    def run(data):
        """The odd connection loads the session that a sound one has left."""
        warnings.clear()
        with fresh_store(folder) as store:
            record(acp_stream.SEED)
            [loaded] = store.sessions()
            before = store.events(loaded)
            record(data)
            after = store.events(loaded)
            assert after[: len(before)] == before
            store.read_everything()
            return after != before or store.sessions() != [loaded]

    return [acp_stream.SEED], mutate_input, run
