"""An object store that answers late, and one that may not be listed. Both are a mock of S3."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import obstore
import pytest

from agent_sidecar.snapshots.remote import RemoteFile
from tests.harness import Refused, object_store


class _Unlisted(BaseHTTPRequestHandler):
    """As S3 does then, it denies an absent key. It never answers for the key `silent`."""

    def do_HEAD(self):
        self._answer(403)

    def do_PUT(self):
        body, objects = self.rfile.read(int(self.headers["Content-Length"])), self.server.objects
        if self.path.endswith("/silent"):
            self.rfile.read()
        elif self.path in objects and self.headers["If-None-Match"] == "*":
            self._answer(412)
        else:
            objects[self.path] = body
            self._answer(200)

    def _answer(self, status):
        self.send_response(status)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def store():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Unlisted) as server:
        server.objects = {}
        server.environment = object_store.environment(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_without_leave_to_list_an_object_is_made_but_never_replaced(store, spawn):
    session = spawn(env=store.environment).initialize().open()
    session.call("snapshot/export", target="s3://bucket/key")
    assert store.objects["/bucket/key"].startswith(b"manifest.json")
    store.objects["/bucket/key"] = b"good"
    assert session.attempt("snapshot/export", target="s3://bucket/key") == Refused("alreadyExists")
    assert store.objects == {"/bucket/key": b"good"}


def test_a_timeout_is_called_one_and_the_users_own_holds(store, spawn):
    session = spawn(env=store.environment | {"AWS_TIMEOUT": "100ms"}).initialize().open()
    reply = session.attempt("snapshot/export", target="s3://bucket/silent")
    assert (reply, "timed out" in reply.message) == (Refused("ioError"), True)
    assert "credentials" not in reply.message


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
def test_an_upload_has_the_time_that_a_slow_line_needs(monkeypatch, tmp_path, scheme):
    """No request is sent."""
    stores = []
    monkeypatch.setattr(obstore, "put", lambda store, *_, **__: stores.append(store))
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "dummy")
    (file := tmp_path / "file").write_bytes(bytes(10 * 2**20))
    RemoteFile(f"{scheme}://bucket", "key").upload(file, None, overwrite=True)
    seconds = int(stores[0].client_options["timeout"].removesuffix("s"))
    assert file.stat().st_size * 8 / seconds < 150_000  # bits a second
