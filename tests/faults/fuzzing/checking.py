"""What the targets ask of a store once an input has gone in."""

import contextlib
import shutil

from agent_sidecar.engine.in_process import InProcess
from agent_sidecar_protocol import ErrorKind, NewEvent, SidecarError
from agent_sidecar_protocol.converter import converter
from agent_sidecar_protocol.framing import frame
from agent_sidecar_protocol.table import call_named

_READS = [
    ("session/info", {}),
    ("session/tree", {}),
    ("session/usage", {}),
    ("session/resumeContext", {}),
    ("session/handoverContext", {}),
    ("session/messages", {"format": "anthropic"}),
    ("session/messages", {"format": "openai-chat", "max_bytes": 2000}),
    ("session/messages", {"format": "openai-responses"}),
    ("event/list", {}),
    ("fileEdit/list", {}),
    ("attachment/list", {}),
]
OWN_EVENT = NewEvent(type="hosts_own", payload="This must stay.")


class Store:
    """A sidecar in this process. Any error that would be `internal` on the wire is a fault."""

    def __init__(self, sidecar, folder):
        self._sidecar, self._folder = sidecar, folder

    def call(self, method, **params):
        result = self._sidecar.call(call_named(method)(**params))
        frame(converter.unstructure(result))
        return result

    def attempt(self, method, **params):
        """None for a refusal."""
        try:
            return self.call(method, **params)
        except SidecarError as error:
            assert error.kind != ErrorKind.INTERNAL and error.message, (method, error)
            return None

    def sessions(self):
        return sorted(one.session for one in self.call("session/list").sessions)

    def events(self, session):
        self.call("session/open", session=session, create=False)
        return self.call("event/list", session=session, raw=True).events

    def read_everything(self):
        """What was taken in must be readable, so here a refusal is a fault too."""
        for session in self.sessions():
            self.call("session/open", session=session, create=False)
            for method, params in _READS:
                self.call(method, session=session, **params)
            for format in ("jsonl", "html"):
                target = self._folder / f"exported.{format}"
                self.call("session/export", session=session, format=format, target_path=str(target))
                target.unlink()
        self.call("session/search", query="hello")


@contextlib.contextmanager
def fresh_store(folder):
    """The input's own files go in `home` and `work`. Nothing else in the folder may be written."""
    for name in ("data", "home", "work"):
        (folder / name).mkdir()
    try:
        with InProcess(str(folder / "data")) as sidecar:
            yield Store(sidecar, folder)
    finally:
        for name in ("data", "home", "work"):
            shutil.rmtree(folder / name)
