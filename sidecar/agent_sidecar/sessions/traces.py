"""Clearing what is left of destroyed sessions in the files that all sessions share."""

from collections.abc import Collection

from agent_sidecar_protocol import SidecarError

from ..store import catalogue
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..support import layout
from .data_dir import DataDir


def clear(data_dir: DataDir, folders: Collection[str]) -> None:
    data_dir.presence.sweep()  # a killed process may have left a copy among its unfinished work
    current = data_dir.catalogue
    for path in data_dir.root.glob(layout.OLD_CATALOGUES.pattern):
        if not path.name.startswith(current.name) and path.is_file():
            path.unlink(missing_ok=True)
    journal = current.with_name(f"{current.name}-journal")
    try:
        with as_sidecar_errors():
            _clear_catalogue(data_dir, folders)
    except SidecarError:  # it is absent or damaged, or there is no room: a query builds another
        current.unlink(missing_ok=True)
        journal.unlink(missing_ok=True)


def _clear_catalogue(data_dir: DataDir, folders: Collection[str]) -> None:
    with Database(data_dir.catalogue) as db:
        with db.transaction(write=True):
            for folder in folders:
                catalogue.remove(db, folder)
            # A session that has one of these names now is read again.
            with data_dir.presence.changing(*folders):
                pass
        catalogue.drop_traces(db)
