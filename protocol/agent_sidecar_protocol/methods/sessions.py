"""Listing, forking, copying and deleting sessions."""

import attrs

from ..table import Count, Hook, Path, Read, SessionKind, SessionRef, Write

__all__ = [
    "CleanupOrphans",
    "DeleteSession",
    "ForkSession",
    "Forked",
    "GetSessionInfo",
    "ListSessions",
    "ListTrash",
    "Removed",
    "SessionInfo",
    "SessionKind",
    "SessionPage",
    "TrashedSession",
    "UndeleteSession",
    "UnreadableSession",
    "VacuumInto",
    "WillDelete",
]


@attrs.frozen(kw_only=True)
class SessionInfo:
    """Times are milliseconds since 1970. `host` is the `clientInfo.name` that made the session.

    A fork or child has a `parent`, and its family's first session as `root`; `depth` counts the
    children on the way down. `running` says that a live process owns it, and `interrupted` that
    none does although its last turn is unfinished. Any write moves `updatedAt`, whereas `activeAt`
    is the time of its last event, checkpoint or rewind.
    """

    session: str
    kind: SessionKind = "ordinary"
    title: str | None = None
    cwd: str | None = None
    host: str | None = None
    model: str | None = None
    provider: str | None = None
    tag: str | None = None
    parent: str | None = None
    root: str | None = None
    depth: int = 0
    agent: str | None = None
    task_id: str | None = None
    tool_call_id: str | None = None
    created_at: int
    updated_at: int
    running: bool = False
    interrupted: bool = False
    active_at: int | None = None


@attrs.frozen(kw_only=True)
class GetSessionInfo(Read[SessionInfo | None]):
    """One session's entry of the list, open or not."""

    method = "session/info"
    surface = "core"

    session: SessionRef


@attrs.frozen(kw_only=True)
class UnreadableSession:
    """A folder whose database cannot be listed, with the error kind that opening it would get.

    `session` is its id, where a parent's record gives it.
    """

    folder: str
    session: str | None = None
    kind: str


@attrs.frozen(kw_only=True)
class SessionPage:
    """`nextCursor` is null on the last page. `unreadable` comes with the first."""

    sessions: list[SessionInfo]
    next_cursor: str | None = None
    unreadable: list[UnreadableSession] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class ListSessions(Read[SessionPage]):
    """The sessions of the data directory, or of one `cwd`, the last written first.

    `hideEmpty` leaves out the imported sessions that have no conversation. `prefix` keeps only the
    sessions whose id begins with it, `tool` those with that `host`, and `project` those whose
    folder has that name. `after` and `before` bound the last write, in milliseconds.
    """

    method = "session/list"
    surface = "core"

    cwd: str | None = None
    limit: Count = 100
    cursor: str | None = None
    hide_empty: bool = False
    prefix: str | None = None
    tool: str | None = None
    project: str | None = None
    after: int | None = None
    before: int | None = None


@attrs.frozen(kw_only=True)
class Forked:
    """`turnIdMapping` gives the new id of each kept turn and of each renamed local turn."""

    session: str
    turn_id_mapping: dict[str, str]


@attrs.frozen(kw_only=True)
class ForkSession(Write[Forked]):
    """Copies a session, open or not, with its attachments. The fork is whole or absent.

    `throughTurnId`, a turn id or an event id, is the last turn to keep. Later turns go with all
    that belongs to them, and nothing of them remains in the fork's file. Metadata, drafts, reviews
    and attachments belong to no turn and carry over.

    Kept turns take the ids in `turnIdMapping`, or fresh ones. Local turns keep their ids unless
    mapped; their anchors, and the `id` in a JSON payload, follow.

    Events are renumbered, without `provider_usage`, and `session_fork` is appended. A cut drops
    every event from the first one of a dropped turn on. The fork is not yet open.
    """

    method = "session/fork"
    surface = "core"

    session: SessionRef
    new_session: SessionRef | None = None
    through_turn_id: str | None = None
    turn_id_mapping: dict[str, str] = attrs.Factory(dict)
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class VacuumInto(Write[None]):
    """Writes a self-contained copy of the database, with every write acknowledged so far.

    It never overwrites: anything at `targetPath`, even an empty file, is `alreadyExists`.
    Attachments are not part of the database.
    """

    method = "session/vacuumInto"
    surface = "core"

    session: SessionRef
    target_path: Path
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class DeleteSession(Write[None]):
    """Closes a session and moves it to the trash, where it stays for seven days.

    `permanent: true` skips the trash. It also removes the session's copies in the trash, what its
    rewinds and checkouts replaced, which `storage/listCopies` names, and its words in the index.
    `subagents: true` takes its children too, at every depth, but no fork. A session that another
    process has open is `busy`. Deleting an absent session is no error.
    """

    method = "session/delete"
    surface = "core"

    session: SessionRef
    permanent: bool = False
    subagents: bool = False


@attrs.frozen(kw_only=True)
class WillDelete(Hook[None]):
    """Asked before this sidecar deletes, prunes or cleans up a session, while it can still be used.

    It is asked only where the deletion can go ahead, which it does once the host answers, fails or
    runs out of time.
    """

    method = "session/willDelete"
    surface = "core"

    session: str


@attrs.frozen(kw_only=True)
class UndeleteSession(Write[None]):
    """Brings back from the trash the session last deleted under this id. It is not yet open.

    `subagents: true` brings back its children too.
    """

    method = "session/undelete"
    surface = "core"

    session: SessionRef
    subagents: bool = False


@attrs.frozen(kw_only=True)
class TrashedSession:
    """Times are milliseconds since 1970."""

    session: str
    title: str | None = None
    deleted_at: int
    expires_at: int


@attrs.frozen(kw_only=True)
class ListTrash(Read[list[TrashedSession]]):
    """What `session/undelete` can bring back, the last deleted first."""

    method = "session/listTrash"
    surface = "core"


@attrs.frozen(kw_only=True)
class Removed:
    """Session ids, or the folder's name where it held no database."""

    removed: list[str]


@attrs.frozen(kw_only=True)
class CleanupOrphans(Write[Removed]):
    """Moves to the trash this host's sessions that it no longer knows.

    It takes only sessions that a host of the same `clientInfo.name` created, forked or adopted,
    and folders that hold no database. It spares sessions that any process has open, and the
    children of known or open ones. `permanent: true` skips the trash.
    """

    method = "session/cleanupOrphans"
    surface = "vscode"

    known_session_ids: list[SessionRef]
    permanent: bool = False
