"""A host that costs as little as possible, so that the figures are the server's."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from agent_sidecar_protocol.framing import FrameReader, frame

Request = tuple[str, dict[str, Any]]


def encode(requests: Iterable[Request]) -> list[bytes]:
    return [
        frame({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        for number, (method, params) in enumerate(requests)
    ]


class Driver:
    def __init__(self, command: Sequence[str]) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._frames = FrameReader(max_bytes=float("inf"))
        self.call("initialize", processId=None, capabilities={}, clientInfo={"name": "benchmark"})

    @classmethod
    def sidecar(cls, data_dir: Path) -> Self:
        return cls([sys.executable, "-m", "agent_sidecar", "serve", "--data-dir", str(data_dir)])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._input.close()
        self.process.wait()

    def call(self, method: str, /, **params: Any) -> Any:
        return self.send(encode([(method, params)])[0])

    def open(self, session: str) -> None:
        self.call("session/open", session=session)

    prepare = staticmethod(encode)

    def send(self, request: bytes) -> Any:
        self.write(request)
        return self.results(1)[0]

    def pipeline(self, frames: Sequence[bytes]) -> list[Any]:
        """Send without waiting, and return once every reply has come."""
        sender = threading.Thread(target=self.write, args=(b"".join(frames),))
        sender.start()
        results = self.results(len(frames))
        sender.join()
        return results

    def write(self, data: bytes) -> None:
        self._input.write(data)
        self._input.flush()

    def results(self, count: int) -> list[Any]:
        replies: list[Any] = []
        while len(replies) < count:
            replies += self.replies()
        return [reply["result"] for reply in replies]

    def replies(self) -> list[Any]:
        """Those that one read completes. A refusal would make a fast figure, so it ends the run."""
        if not (data := self._output.read1(1 << 16)):
            raise RuntimeError("the server exited")
        replies = [json.loads(body) for body in self._frames.feed(data)]
        if refused := next((reply for reply in replies if "result" not in reply), None):
            raise RuntimeError(f"refused: {refused}")
        return replies
