"""Streams a file to and from an object store. Only this module needs the extra `object-store`."""

import errno
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import obstore
from obstore import exceptions
from obstore.store import from_url

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..support.task import Task

_PART_BYTES = 5 * 1024**2
_MOST_PARTS = 10_000
"""S3 takes no more in one upload."""


class RemoteFile:
    """The library reads the credentials and the endpoint from the environment."""

    def __init__(self, bucket: str, key: str) -> None:
        self._url, self._key = f"{bucket}/{key}", key
        with self._explained():
            # No `client_options`: any at all would displace those set in the environment.
            self._store = from_url(bucket, retry_config={"max_retries": 4})

    def require_absent(self) -> None:
        with self._explained():
            try:
                obstore.head(self._store, self._key)
            except FileNotFoundError:
                return
        raise FileExistsError(errno.EEXIST, "exists", self._url)

    def download(self, path: Path, task: Task, max_bytes: int) -> None:
        """A request a part, so that no size outlasts the timeout; all are of one version."""
        with self._explained():
            found = obstore.head(self._store, self._key)
        size = found["size"]
        if size > max_bytes:
            message = f"{self._url} has {size} bytes, and the limit is {max_bytes}"
            raise SidecarError(ErrorKind.TOO_LARGE, message)
        with path.open("wb") as file:
            for start in range(0, size, _PART_BYTES):
                task.step("Downloading", start / size)
                span = start, min(start + _PART_BYTES, size)
                with self._explained():
                    part = obstore.get(
                        self._store, self._key, options={"range": span, "if_match": found["e_tag"]}
                    ).bytes()
                file.write(part)

    def upload(self, path: Path, task: Task, *, overwrite: bool) -> None:
        """The store shows the object only once its last part is in. An error aborts the upload."""
        size = path.stat().st_size
        part_bytes = max(_PART_BYTES, size // _MOST_PARTS + 1)

        def parts() -> Iterator[bytes]:
            with path.open("rb") as file:
                while part := file.read(part_bytes):
                    yield part
                    task.step("Uploading", file.tell() / size)
            if not overwrite:  # The library has no conditional upload in parts, so look again.
                with ThreadPoolExecutor(1) as other_thread:  # its calls cannot nest in one thread
                    other_thread.submit(self.require_absent).result()

        with self._explained():
            obstore.put(self._store, self._key, parts(), chunk_size=part_bytes, max_concurrency=2)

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
        except exceptions.BaseError:
            kind, cause = ErrorKind.IO_ERROR, "the request failed; check endpoint and credentials"
        else:
            return
        raise SidecarError(kind, f"{self._url}: {cause}") from None
