"""An archive that is not sound is refused with its cause, and leaves nothing behind."""

import json

import pytest

from tests.harness import Sidecar, event, query
from tests.harness.project import write_files
from tests.harness.snapshot import (
    Archive,
    answers,
    declare,
    export,
    fill,
    folder_mount,
    pack,
    refusal,
    sha256,
)

CONTENT = b"the captured content"
BLOB = f"blobs/{sha256(CONTENT)}"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A session that has gone on since its snapshot, in a data directory of its own."""
    folder = tmp_path_factory.mktemp("archives")
    sidecar = Sidecar(folder / "data")
    try:
        session = fill(sidecar.initialize().open("saved"))
        write_files(folder, {"files/captured.txt": CONTENT})
        declare(session, mounts={"/data": folder_mount(folder / "files")})
        source = export(session, folder)
        session.append(event("later"))
        write_files(folder, {"files/captured.txt": b"later"})
        yield session, source
    finally:
        sidecar.kill()


def assert_refused(saved, tmp_path, content, kind, cause, **params):
    session, folder = saved[0], saved[1].parent
    (source := tmp_path / "bad.tar").write_bytes(content)

    def state():
        paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        kept = {path for path in paths if path.parts[:2] != ("data", "run")}
        return kept, answers(session), (folder / "files/captured.txt").read_bytes()

    before = state()
    for method in ("snapshot/import", "snapshot/checkout"):
        error = refusal(session.sidecar, method, source=str(source), freshIds=True, **params)
        assert (error["kind"], cause in error["message"]) == (kind, True), error
        assert state() == before
    return error


def rewritten(archive, old, new):
    """With text replaced in the manifest, and its checksum to match."""
    text = json.dumps(archive.manifest)
    assert old in text
    archive.manifest = json.loads(text.replace(old, new))
    return pack(archive.members())


def renamed(path):
    return lambda archive: rewritten(archive, '"captured.txt"', json.dumps(path))


def with_link(path, target, file="captured.txt"):
    def damage(archive):
        archive.manifest["folders"]["/data"]["tree"]["links"] = [{"path": path, "target": target}]
        return renamed(file)(archive)

    return damage


def with_member(name, content):
    return lambda archive: pack([*archive.members(), (name, content)])


def replacing(name, *contents):
    return lambda archive: pack(
        (one, content)
        for one, original in archive.members()
        for content in (contents if one == name else [original])
    )


def cut_short(archive):
    whole = pack(archive.members())
    return whole[: whole.index(CONTENT) + 5]


DAMAGE = {
    "empty": (lambda _: b"", ""),
    "not a tar": (lambda _: b"plain words\n" * 100, ""),
    "cut short": (cut_short, ""),
    "manifest not first": (lambda archive: pack(archive.members()[::-1]), "manifest"),
    "manifest altered": (lambda a: pack(a.members()).replace(b'"write"', b'"exec" '), "manifest"),
    "no checksum": (replacing("manifest.sha256"), "manifest.sha256"),
    "blob altered": (replacing(BLOB, CONTENT.upper()), sha256(CONTENT)),
    "blob missing": (replacing(BLOB), sha256(CONTENT)),
    "blob twice": (replacing(BLOB, CONTENT, CONTENT), BLOB),
    "blob a link": (replacing(BLOB, "../../files/captured.txt"), BLOB),
    "member with dots": (with_member("../stray", b"x"), "../stray"),
    "file too deep": (renamed("a/" * 20_000 + "f"), "too deep"),
    "file through a link": (with_link("way", "..", file="way/stray"), "'way' is there twice"),
    "link with dots": (with_link("../stray", "anywhere"), "../stray"),
    "link to nothing": (with_link("way", ""), "no valid target"),
    "file with dots": (renamed("../stray"), "../stray"),
    "file in a repository": (renamed(".git/config"), ".git/config"),
    "no mode": (lambda archive: rewritten(archive, '"mode": "write"', '"other": 0'), "mode"),
    "no restrictions": (lambda a: rewritten(a, '"restrictions"', '"other"'), "restrictions"),
}


@pytest.mark.parametrize(("damage", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_archive_is_corrupt(saved, tmp_path, damage, cause):
    assert_refused(saved, tmp_path, damage(Archive(saved[1])), "corrupt", cause)


def test_an_absolute_path_is_corrupt(saved, tmp_path):
    outside = tmp_path / "outside"
    for damage in (renamed(outside.as_posix()), with_member(outside.as_posix(), b"x")):
        assert_refused(saved, tmp_path, damage(Archive(saved[1])), "corrupt", "outside")
    assert not outside.exists()


@pytest.mark.parametrize("version", [4, None])
def test_another_version_is_refused_before_its_fields_are_read(saved, tmp_path, version):
    archive = Archive(saved[1])
    archive.manifest = {"version": version} if version else {}
    error = assert_refused(saved, tmp_path, pack(archive.members()), "newerFormat", "version")
    assert (error["found"], error["expected"]) == (version, 3)


def test_the_size_limit_counts_every_use_of_a_blob(session, saved, tmp_path):
    write_files(tmp_path / "files", {str(number): bytes(200_000) for number in range(10)})
    declare(session, mounts={"/data": folder_mount(tmp_path / "files")})
    content = export(session, tmp_path).read_bytes()
    assert len(content) < 1_000_000
    assert_refused(saved, tmp_path, content, "tooLarge", "", maxBytes=1_000_000)


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        ("CREATE TRIGGER planted AFTER INSERT ON events BEGIN DELETE FROM turns; END", "corrupt"),
        ("CREATE VIEW planted AS SELECT 1", "corrupt"),
        ("DROP TABLE events", "corrupt"),
        ("PRAGMA user_version = 999", "newerFormat"),
    ],
)
def test_a_database_is_not_trusted_for_its_checksum(saved, tmp_path, sql, kind):
    archive, database = Archive(saved[1]), tmp_path / "session.db"
    [(old, content)] = [blob for blob in archive.blobs.items() if blob[1].startswith(b"SQLite")]
    database.write_bytes(content)
    query(database, sql)
    changed = database.read_bytes()
    assert len(changed) == len(content), "the manifest's size would give it away"
    del archive.blobs[old]
    archive.blobs[sha256(changed)] = changed
    assert_refused(saved, tmp_path, rewritten(archive, old, sha256(changed)), kind, "")


def test_the_same_repacking_without_damage_loads(saved, tmp_path):
    session, source = saved
    (tmp_path / "good.tar").write_bytes(renamed("renamed.txt")(Archive(source)))
    landed = session.sidecar.call(
        "snapshot/import", source=str(tmp_path / "good.tar"), freshIds=True
    )
    assert session.sidecar.open(landed["session"], create=False).content_after("c1") == b"new\n"
