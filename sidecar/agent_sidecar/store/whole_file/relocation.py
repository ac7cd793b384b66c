"""Changing the paths that a session's file names."""

from collections.abc import Callable

from ..database import Database

_PLACES = (
    ("session", "cwd"),
    ("file_edits", "file_path"),
    ("file_edits", "original_path"),
    ("reviews", "uri"),
    ("checkpoints", "workspace"),
    ("checkpoints", "repository"),
    ("undo", "workspace"),  # only a saved state has it
)


def pending(
    db: Database, moved: Callable[[str], str], *, repository: bool = True
) -> list[tuple[str, str, int, str]]:
    """The table, column, row and new value of each path that would change."""
    return [
        (table, column, row, new)
        for table, column in _PLACES
        if db.has_table(table) and (repository or column != "repository")
        for row, old in db.rows(f"SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL")
        if (new := moved(old)) != old
    ]


def relocate(db: Database, moved: Callable[[str], str], *, repository: bool = True) -> None:
    """A row whose new path is already there keeps its old one, so that neither is lost.

    Without `repository`, checkpoints are still read from the git folder that they name.
    """
    for table, column, row, new in pending(db, moved, repository=repository):
        db.run(f"UPDATE OR IGNORE {table} SET {column} = ? WHERE rowid = ?", new, row)
