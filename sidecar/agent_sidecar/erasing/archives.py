"""Erasing in the snapshot that a checkout saved, which can still be checked out afterwards."""

import json
from pathlib import Path

import attrs

from ..snapshots import archive, manifest
from ..snapshots.blobs import Blobs
from ..snapshots.manifest import Blob, SavedSession, Tree
from ..store import session_file, side_data
from ..support import files, git
from ..support.secret import utf8
from ..support.task import UNWATCHED
from .folders import in_database
from .repositories import Git
from .search import Search


def erase(search: Search, path: Path, scratch: Path) -> None:
    blobs, look = Blobs(scratch / "blobs", UNWATCHED), search.finding(path)
    old = archive.read(path, blobs, 2**62)

    def kept(tree: Tree, what: str, names: dict[str, str]) -> Tree:
        """A checkout leaves alone what is listed as skipped."""
        gone = [
            file.path
            for file in tree.files
            if search.in_file(blobs.path(file.blob), look, f"{what} {file.path}")
            or search.secret.is_in(utf8(names.get(file.path, "")))
        ]
        gone += [link.path for link in tree.links if look(f"link {link.path}", utf8(link.target))]
        return attrs.evolve(
            tree,
            files=[file for file in tree.files if file.path not in gone],
            links=[link for link in tree.links if link.path not in gone],
            skipped=tree.skipped + [one for one in gone if not names.get(one)],
        )

    def session(number: int, saved: SavedSession) -> SavedSession:
        blobs.place(saved.database, copy := scratch / f"{number}.db")
        with session_file.connect(copy) as db:
            names = side_data.attachment_names(db)
            is_held = in_database(search, copy, db, shown=path)
        bundle = saved.checkpoints
        return attrs.evolve(
            saved,
            database=blobs.add_file(copy) if is_held else saved.database,
            attachments=attrs.evolve(
                kept(saved.attachments, "attachment", names), skipped=saved.attachments.skipped
            ),
            title=saved.title and search.secret.erase_title(saved.title),
            checkpoints=None if bundle and in_bundle(number, bundle) else bundle,
        )

    def in_bundle(number: int, bundle: Blob) -> bool:
        with blobs.path(bundle).open("rb") as file:
            is_sha256 = b"@object-format=sha256" in file.read(100)
        git.init_bare(folder := scratch / f"{number}.git", "sha256" if is_sha256 else "sha1")
        Git(folder).run("bundle", "unbundle", str(blobs.path(bundle)))
        what = "saved checkpoints, which all go"
        return bool(Git(folder).holders(lambda _, data: look(what, data)))

    what = "saved copy, perhaps the only one, of"
    new = attrs.evolve(
        old,
        sessions=[session(*one) for one in enumerate(old.sessions)],
        folders={
            prefix: attrs.evolve(folder, tree=kept(folder.tree, what, {}))
            for prefix, folder in old.folders.items()
        },
    )
    if look("manifest", data := manifest.encode(new)):
        # A name stays: with a marker in it, an undo would write another file.
        fields = json.loads(data)
        for one in fields["sessions"]:
            one["environment"] = search.secret.erase_within(one["environment"])
        new = manifest.decode(json.dumps(fields).encode())
    if not search.changes:
        return
    if new != old:
        files.create_file(draft := scratch / "new.tar")
        archive.write(draft, new, blobs)
        files.sync(draft)
        files.move(draft, path)
    search.in_file(path, search.checking(path), "the archive's bytes")
