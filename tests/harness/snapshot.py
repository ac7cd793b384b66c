"""Sessions worth saving, what they answer, and snapshot files taken apart and put together."""

import hashlib
import io
import json
import tarfile
import uuid

from .session import b64, edit, event, local_turn

READS = [
    ("turn/list", {}),
    ("fileEdit/list", {}),
    ("fileEdit/readContent", {"toolCallId": "c1", "filePath": "/w/a.py"}),
    ("localTurn/list", {}),
    ("metadata/getMany", {"keys": ["key"]}),
    ("draft/get", {"chat": "chat:/main"}),
    ("review/list", {}),
    ("event/list", {"raw": True}),
    ("session/messages", {}),
    ("session/usage", {}),
    ("attachment/list", {}),
    ("attachment/read", {"name": "Shot é.png"}),
    ("environment/get", {}),
]


def fill(session):
    """Give it one of each kind of record."""
    session.call("fileEdit/store", edit=edit("t0", "c1", before="old\n", after="new\n"))
    session.call("localTurn/insert", record=local_turn("l1", "t0"))
    session.call("metadata/set", key="key", value="é\0")
    session.call("draft/set", chat="chat:/main", draft={"text": "unsent"})
    session.call("review/mark", uri="file:///w/a.py", nonce="1")
    session.call("attachment/put", name="Shot é.png", content=b64(b"\x89PNG\0"))
    session.append(
        event("message", role="user", content="hello"), event("provider_usage", inputTokens=3)
    )
    return session


def answers(session):
    replies = session.pipeline(READS)
    return {method: reply.result() for (method, _), reply in zip(READS, replies, strict=True)}


def child_of(session):
    return session.sidecar.prepare(callingSession=session.id)


def folder_mount(path, content="captured", mode="write", **fields):
    return {"kind": "folder", "mode": mode, "content": content, "path": str(path), **fields}


def declare(session, **environment):
    session.call("environment/set", environment=environment)


def export(session, folder):
    target = folder / f"{uuid.uuid4()}.tar"
    session.call("snapshot/export", target=str(target))
    return target


def load(sidecar, source, **params):
    """Import under new ids, and give the opened session with the result."""
    landed = sidecar.call("snapshot/import", source=str(source), freshIds=True, **params)
    return sidecar.open(landed["session"], create=False), landed


def refusal(sidecar, method, **params):
    """The error's `data`, with its `message`."""
    reply = sidecar.send(method, **params)
    assert reply.exception() is not None, reply.result()
    error = next(m["error"] for m in reversed(sidecar.received) if m.get("id") == reply.id)
    return error["data"] | {"message": error["message"]}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


class Archive:
    """`manifest` and `blobs` can be changed; `members` then has checksums to match."""

    def __init__(self, path):
        with tarfile.open(path) as tar:
            found = {member.name: tar.extractfile(member).read() for member in tar}
        self.names = list(found)
        self.manifest = json.loads(found["manifest.json"])
        self.blobs = {name[6:]: found[name] for name in found if name.startswith("blobs/")}

    def members(self):
        manifest = json.dumps(self.manifest).encode()
        return [
            ("manifest.json", manifest),
            ("manifest.sha256", sha256(manifest).encode()),
            *((f"blobs/{name}", self.blobs[name]) for name in sorted(self.blobs)),
        ]


def pack(members):
    """A tar of (name, bytes) pairs. A string in place of the bytes makes a link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return packed.getvalue()
