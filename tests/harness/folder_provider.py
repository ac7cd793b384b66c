"""A host's own sandbox provider, on plain folders. It shares no code with the built-in ones."""

import os
import shutil
import threading
import uuid
from base64 import b64decode, b64encode
from pathlib import Path

INVALID, EXISTS, NO_SANDBOX, NO_FILE = -32602, 1004, 1028, 1032


class _Refusal(Exception):
    pass


def _require(condition, code):
    if not condition:
        raise _Refusal(code)


def _entry(path):
    kind = "link" if path.is_symlink() else "folder" if path.is_dir() else "file"
    return {"name": path.name, "kind": kind, "size": path.lstat().st_size * (kind == "file")}


class FolderProvider:
    def __init__(self, name, home):
        self.declaration = {"provider": name, "capabilities": ["pause", "fork", "snapshot"]}
        self._home = home.resolve()

    def serve(self, sidecar):
        def answer_all():
            while True:
                asked = sidecar.next_message("sandbox/provide", timeout=None)
                try:
                    sidecar.answer(asked, result=self._provide(**asked["params"]))
                except _Refusal as refusal:
                    sidecar.answer(asked, error={"code": refusal.args[0], "message": "refused"})

        threading.Thread(target=answer_all, daemon=True).start()

    def _provide(self, operation, sandbox=None, label=None, folder=None, snapshot=None, **rest):
        if operation == "find":
            return {"sandbox": label if (self._home / label).exists() else None}
        if operation == "create":
            return {"sandbox": self._make(label, folder)}
        _require((sandbox or snapshot) in os.listdir(self._home), NO_SANDBOX)
        root = self._home / (sandbox or snapshot)
        match operation:
            case "fork" | "restore":
                return {"sandbox": self._make(label, root)}
            case "snapshot":
                return {"snapshot": self._make(uuid.uuid4().hex, root)}
            case "destroy":
                return shutil.rmtree(root)
            case "pause" | "resume":
                return None
        return self._file_call(operation, root, rest)

    def _make(self, name, source):
        if source:
            shutil.copytree(source, self._home / name, symlinks=True)
        else:
            (self._home / name).mkdir()
        return name

    def _file_call(self, operation, root, params):
        def inside(text, follow):
            path = root / text
            follow = follow or path.name == ".."
            path = Path(os.path.realpath(path)) if follow else path.parent.resolve() / path.name
            _require(path.is_relative_to(root), INVALID)
            return path

        creates = operation in ("writeFile", "appendFile", "makeFolder")
        path = inside(params["path"], creates or operation in ("readFile", "listFolder"))
        _require(creates or os.path.lexists(path), NO_FILE)
        is_folder = path.is_dir() and not path.is_symlink()
        match operation:
            case "readFile":
                _require(not is_folder, INVALID)
                return {"content": b64encode(path.read_bytes()).decode()}
            case "writeFile" | "appendFile":
                _require(not is_folder, INVALID)
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open(operation[0] + "b") as stream:
                    stream.write(b64decode(params["content"]))
            case "stat":
                return {"entry": _entry(path)}
            case "listFolder":
                return {"entries": [_entry(child) for child in sorted(path.iterdir())]}
            case "makeFolder":
                path.mkdir(parents=True, exist_ok=True)
            case "readLink":
                return {"target": os.readlink(path)}
            case "remove" if is_folder:
                _require(
                    path != root and (params.get("recursive") or not os.listdir(path)), INVALID
                )
                shutil.rmtree(path)
            case "remove":
                path.unlink()
            case "copy" | "move":
                target = inside(params["target"], False)
                _require(not target.is_relative_to(path), INVALID)
                _require(not target.is_dir(), EXISTS)
                target.parent.mkdir(parents=True, exist_ok=True)
                if operation == "move":
                    path.replace(target)
                elif is_folder:
                    shutil.copytree(path, target, symlinks=True)
                else:
                    shutil.copy(path, target, follow_symlinks=False)
        return None
