"""A secret, and a search for it that shares no code with erasing."""

import base64
import shutil
import subprocess
import tarfile

import apsw
import pytest

from agent_sidecar.store import contents, payloads
from agent_sidecar.store.database import Database


def _in_database(path):
    with Database(path, read_only=True) as db:
        tables = db.column("SELECT name FROM sqlite_schema")
        if "events" not in tables:
            return
        yield from (payloads.decompressed(one) for (one,) in db.run("SELECT payload FROM events"))
        yield from (contents.read(db, one) for one in db.column("SELECT id FROM contents"))
        for (patch,) in db.run("SELECT patch FROM file_edits WHERE length(patch)"):
            yield contents.decompress(patch, None)
        for value in db.column("SELECT value FROM metadata WHERE value GLOB '1::*'"):
            yield contents.decompress(base64.b64decode(value[3:]), None)


def _git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=True).stdout


def _unpacked(path, scratch):
    yield (data := path.read_bytes())
    scratch.mkdir()
    if data.startswith(b"SQLite format 3"):
        shutil.copy(path, scratch / "copy")
        if (log := path.with_name(f"{path.name}-wal")).exists():
            shutil.copy(log, scratch / "copy-wal")
        connection = apsw.Connection(str(scratch / "copy"))
        connection.pragma("journal_mode", "delete")
        connection.close()
        yield from _in_database(scratch / "copy")
    elif data.startswith((b"# v2 git bundle", b"# v3 git bundle")):
        _git(scratch, "init", "--bare")
        _git(scratch, "bundle", "unbundle", path)
        yield _git(scratch, "cat-file", "--batch-all-objects", "--batch")
    elif path.name == "HEAD" and (path.parent / "objects").is_dir():
        yield _git(path.parent, "cat-file", "--batch-all-objects", "--batch")
    elif path.suffix == ".tar":
        with tarfile.open(path) as archive:
            for number, member in enumerate(archive):
                (blob := scratch / str(number)).write_bytes(archive.extractfile(member).read())
                yield from _unpacked(blob, scratch / f"{number}.in")


@pytest.fixture
def holders(data_dir, tmp_path_factory):
    """Gives the files of the data directory that hold a text, packed or not, in any letter case."""

    def find(text):
        scratch, wanted = tmp_path_factory.mktemp("unpacked"), text.lower().encode()
        return {
            path.relative_to(data_dir).as_posix()
            for number, path in enumerate(sorted(data_dir.rglob("*")))
            if path.is_file()
            if wanted in path.name.encode()
            or any(wanted in data.lower() for data in _unpacked(path, scratch / str(number)))
        }

    return find
