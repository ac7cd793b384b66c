"""The plugins for opencode and pi, which run no commands as hooks. Each is one file of ours."""

import hashlib
import json
import re
from importlib import resources

_HEADING = "// Written by `agent-sidecar enable`, and taken away by `disable`. Checksum: "
_COMMAND = re.compile(r"^const COMMAND = (\[.*\]);$", re.MULTILINE)


def text_of(tool: str, command: list[str]) -> str:
    folder = resources.files(__name__)
    parts = [(folder / f"{name}.js").read_text("utf-8") for name in ("common", tool)]
    body = "\n".join([f"const COMMAND = {json.dumps(command)};\n", *parts])
    return f"{_HEADING}{_checksum(body)}\n{body}"


def command_in(text: str) -> list[str]:
    """Raises ValueError unless the text is as some release wrote it, but for its line ends."""
    heading, _, body = text.replace("\r\n", "\n").partition("\n")
    if heading != _HEADING + _checksum(body) or not (found := _COMMAND.search(body)):
        raise ValueError("it is not as `enable` wrote it")
    return list(json.loads(found[1]))


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:16]
