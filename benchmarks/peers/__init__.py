"""What a host would build instead: (A) a Node sidecar, (B) apsw in process, (C) empty pygls."""

import shutil
import subprocess
import sys
from pathlib import Path

from ..driver import Driver

_NODE_PEER = Path(__file__).with_name("node")


def node_sidecar(data_dir: Path) -> Driver:
    node, npm = shutil.which("node"), shutil.which("npm")
    if not (node and npm):
        raise RuntimeError("the Node peer needs node and npm on PATH")
    if not (_NODE_PEER / "node_modules/better-sqlite3/build/Release/better_sqlite3.node").exists():
        # Without a prebuilt binary, npm compiles one. Node's own headers save it a download.
        prefix = Path(node).resolve().parent.parent
        headers = [f"--nodedir={prefix}"] if (prefix / "include/node").is_dir() else []
        subprocess.run([npm, "ci", *headers], cwd=_NODE_PEER, stdout=sys.stderr, check=True)
    return Driver([node, str(_NODE_PEER / "server.mjs"), str(data_dir)])


def empty_pygls() -> Driver:
    program = "from pygls.lsp.server import LanguageServer; LanguageServer('empty', '1').start_io()"
    return Driver([sys.executable, "-c", program])
