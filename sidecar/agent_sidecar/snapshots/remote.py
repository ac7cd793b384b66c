"""Streams a file to and from an object store. Only this module needs the extra `object-store`."""

import errno
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import obstore
from obstore import exceptions
from obstore.store import ObjectStore, from_url

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..support.task import Task

_PART_BYTES = 5 * 1024**2
_MOST_PARTS = 10_000
"""S3 takes no more in one upload."""
_PARTS_AT_ONCE = 2
_MOST_BYTES_AT_ONCE = 256 * 1024**2
_SLOWEST_BYTES_PER_SECOND = 16 * 1024
_SECONDS_TO_ANSWER = 30
_PREFIXES = {"s3": "AWS", "gs": "GOOGLE", "az": "AZURE"}
_CLIENT_OPTIONS = (
    *("allow_http", "allow_invalid_certificates", "default_content_type", "user_agent"),
    *("timeout", "connect_timeout", "read_timeout", "pool_idle_timeout", "pool_max_idle_per_host"),
    *("proxy_url", "proxy_ca_certificate", "proxy_excludes", "randomize_addresses"),
    *("http1_only", "http2_only", "http2_keep_alive_interval", "http2_keep_alive_timeout"),
    "http2_keep_alive_while_idle",
)
"""Once the library is given one of these, it no longer takes the others from the environment."""


class RemoteFile:
    """The library reads the credentials and the endpoint from the environment."""

    def __init__(self, bucket: str, key: str) -> None:
        self._url, self._bucket, self._key = f"{bucket}/{key}", bucket, key
        self._prefix = _PREFIXES[bucket.partition(":")[0]]
        self._store = self._store_for(0)

    def _store_for(self, request_bytes: int) -> ObjectStore:
        """One whose timeout lets that much pass over a slow line, unless the user has set one."""
        seconds = _SECONDS_TO_ANSWER + request_bytes // _SLOWEST_BYTES_PER_SECOND
        options: Any = {"timeout": f"{seconds}s"}
        for option in _CLIENT_OPTIONS:
            if value := os.environ.get(f"{self._prefix}_{option.upper()}"):
                options[option] = value
        with self._explained():
            return from_url(self._bucket, client_options=options, retry_config={"max_retries": 4})

    def require_absent(self) -> bool:
        """Returns False if the store will not say, as S3 to one who may not list the bucket."""
        with self._explained():
            try:
                obstore.head(self._store, self._key)
            except FileNotFoundError:
                return True
            except exceptions.PermissionDeniedError:
                return False
        raise self._exists()

    def _exists(self) -> FileExistsError:
        return FileExistsError(errno.EEXIST, "exists", self._url)

    def download(self, path: Path, task: Task, max_bytes: int) -> None:
        """A request a part, so that no size outlasts the timeout; all are of one version."""
        with self._explained():
            found = obstore.head(self._store, self._key)
        size = found["size"]
        if size > max_bytes:
            message = f"{self._url} has {size} bytes, and the limit is {max_bytes}"
            raise SidecarError(ErrorKind.TOO_LARGE, message)
        store = self._store_for(min(size, _PART_BYTES))
        with path.open("wb") as file:
            for start in range(0, size, _PART_BYTES):
                task.step("Downloading", start / size)
                span = start, min(start + _PART_BYTES, size)
                with self._explained():
                    part = obstore.get(
                        store, self._key, options={"range": span, "if_match": found["e_tag"]}
                    ).bytes()
                file.write(part)

    def upload(self, path: Path, task: Task, *, overwrite: bool) -> None:
        """The store shows the object only once its last part is in. An error aborts the upload."""
        size = path.stat().st_size
        if not overwrite and not self.require_absent():
            return self._create(path, size, task)
        part_bytes = max(_PART_BYTES, size // _MOST_PARTS + 1)

        def parts() -> Iterator[bytes]:
            with path.open("rb") as file:
                while part := file.read(part_bytes):
                    yield part
                    task.step("Uploading", file.tell() / size)
            if not overwrite:  # The library has no conditional upload in parts, so look again.
                with ThreadPoolExecutor(1) as other_thread:  # its calls cannot nest in one thread
                    other_thread.submit(self.require_absent).result()

        store = self._store_for(min(size, _PARTS_AT_ONCE * part_bytes))
        with self._explained():
            obstore.put(
                store, self._key, parts(), chunk_size=part_bytes, max_concurrency=_PARTS_AT_ONCE
            )
        return None

    def _create(self, path: Path, size: int, task: Task) -> None:
        """In one request, which the store itself refuses if the object exists."""
        if size > _MOST_BYTES_AT_ONCE:
            cause = "check the credentials; without leave to list, so large a file needs overwrite"
            raise SidecarError(ErrorKind.IO_ERROR, f"{self._url}: access is denied; {cause}")
        task.step("Uploading", 0)
        with self._explained():
            try:
                obstore.put(self._store_for(size), self._key, path, mode="create")
            except exceptions.AlreadyExistsError:
                raise self._exists() from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The library's messages quote the server's, which can quote credentials: drop them."""
        try:
            yield
        except FileNotFoundError:
            kind, cause = ErrorKind.INVALID_PARAMS, "there is no such bucket or object"
        except (exceptions.InvalidPathError, ValueError):
            kind, cause = ErrorKind.INVALID_PARAMS, "the key or the store's settings are not valid"
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
            kind, cause = ErrorKind.IO_ERROR, "access is denied; check the credentials"
        except exceptions.PreconditionError:
            kind, cause = ErrorKind.CONFLICT, "it was replaced during the download"
        except exceptions.BaseError as error:
            kind, cause = ErrorKind.IO_ERROR, "the request failed; check endpoint and credentials"
            if "timed out" in str(error) or "TimedOut" in str(error):
                cause = f"the request timed out; check the network, or set {self._prefix}_TIMEOUT"
        else:
            return
        raise SidecarError(kind, f"{self._url}: {cause}") from None
