"""The session file's schema. Migrations are only ever appended; `user_version` counts them."""

from agent_sidecar_protocol import ErrorKind, SidecarError

from .database import Database

APPLICATION_ID = int.from_bytes(b"AgSc")

MIGRATIONS = [
    """
    CREATE TABLE session (
        singleton INTEGER PRIMARY KEY CHECK (singleton = 1),
        id TEXT NOT NULL,
        title TEXT,
        cwd TEXT,
        host TEXT,
        parent TEXT,
        created_at INTEGER NOT NULL,
        updated_at INTEGER NOT NULL
    );

    CREATE TABLE turns (
        position INTEGER PRIMARY KEY,
        id TEXT UNIQUE, -- null only in the middle of a remap
        event_id TEXT,
        checkpoint_ref TEXT
    );
    CREATE INDEX turns_by_event ON turns (event_id) WHERE event_id IS NOT NULL;

    CREATE TABLE turn_data (
        turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (turn, key)
    );

    CREATE TABLE local_turns (
        position INTEGER PRIMARY KEY,
        id TEXT UNIQUE, -- null only in the middle of a remap
        chat_uri TEXT NOT NULL,
        anchor TEXT, -- a host's unchecked string, which may name no turn
        seq INTEGER NOT NULL,
        payload TEXT NOT NULL
    );

    CREATE TABLE contents (
        id INTEGER PRIMARY KEY,
        sha256 BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        base INTEGER REFERENCES contents, -- the zstd prefix of data
        depth INTEGER NOT NULL, -- at least the length of the chain of bases
        data BLOB NOT NULL
    );
    CREATE INDEX contents_by_base ON contents (base);
    CREATE TABLE released_contents (id INTEGER PRIMARY KEY);

    CREATE TABLE file_edits (
        position INTEGER PRIMARY KEY,
        turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
        tool_call_id TEXT NOT NULL,
        file_path TEXT NOT NULL,
        kind TEXT NOT NULL,
        original_path TEXT,
        added_lines INTEGER,
        removed_lines INTEGER,
        before INTEGER REFERENCES contents,
        after INTEGER REFERENCES contents,
        UNIQUE (tool_call_id, file_path)
    );
    CREATE INDEX file_edits_by_turn ON file_edits (turn);
    CREATE INDEX file_edits_by_path ON file_edits (file_path);
    CREATE INDEX file_edits_by_before ON file_edits (before);
    CREATE INDEX file_edits_by_after ON file_edits (after);
    CREATE TRIGGER file_edits_release AFTER DELETE ON file_edits BEGIN
        INSERT INTO released_contents
        SELECT id FROM contents WHERE id IN (old.before, old.after) ON CONFLICT DO NOTHING;
    END;

    CREATE TABLE metadata (key TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE drafts (chat TEXT NOT NULL PRIMARY KEY, draft TEXT NOT NULL);
    CREATE TABLE reviews (
        position INTEGER PRIMARY KEY,
        uri TEXT NOT NULL,
        nonce TEXT NOT NULL,
        UNIQUE (uri, nonce)
    );
    CREATE TABLE attachment_names (file TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;
    """,
    """
    ALTER TABLE session ADD kind TEXT NOT NULL DEFAULT 'ordinary';
    ALTER TABLE session ADD root TEXT;
    ALTER TABLE session ADD depth INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE session ADD model TEXT;
    ALTER TABLE session ADD provider TEXT;
    ALTER TABLE session ADD tag TEXT;
    ALTER TABLE session ADD agent TEXT;
    ALTER TABLE session ADD task_id TEXT;
    ALTER TABLE session ADD tool_call_id TEXT;
    ALTER TABLE session ADD owner TEXT; -- a process's token, which counts while that process lives
    ALTER TABLE session ADD last_sequence INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE session ADD inherited_through INTEGER NOT NULL DEFAULT 0;
    UPDATE session SET kind = 'fork', root = parent WHERE parent IS NOT NULL;

    -- So that a child can be named even when its own file is gone.
    CREATE TABLE children (id TEXT PRIMARY KEY) WITHOUT ROWID;

    CREATE TABLE events (
        sequence INTEGER PRIMARY KEY,
        type TEXT NOT NULL,
        role TEXT, -- of a message by the user or the assistant
        id TEXT,
        turn INTEGER REFERENCES turns ON DELETE CASCADE,
        at INTEGER NOT NULL,
        payload BLOB NOT NULL
    );
    CREATE INDEX events_by_type ON events (type);
    CREATE INDEX events_by_role ON events (role) WHERE role IS NOT NULL;
    CREATE INDEX events_by_turn ON events (turn) WHERE turn IS NOT NULL;
    CREATE UNIQUE INDEX events_by_id ON events (id) WHERE id IS NOT NULL;
    CREATE TRIGGER tombstones_outlive_turns BEFORE DELETE ON turns BEGIN
        UPDATE events SET turn = NULL WHERE type = 'tombstone' AND +turn = old.position;
    END;

    CREATE TABLE event_strings (
        event INTEGER NOT NULL REFERENCES events ON DELETE CASCADE ON UPDATE CASCADE,
        gap INTEGER NOT NULL,
        content INTEGER NOT NULL REFERENCES contents,
        PRIMARY KEY (event, gap)
    ) WITHOUT ROWID;
    CREATE INDEX event_strings_by_content ON event_strings (content);
    CREATE TRIGGER event_strings_release AFTER DELETE ON event_strings BEGIN
        INSERT INTO released_contents VALUES (old.content) ON CONFLICT DO NOTHING;
    END;
    """,
    """
    ALTER TABLE file_edits ADD at INTEGER; -- when it was stored here, if that is known
    ALTER TABLE session ADD last_undo TEXT; -- commits a rewind, whose files change beforehand

    CREATE TABLE checkpoints (
        number INTEGER PRIMARY KEY,
        turn INTEGER REFERENCES turns ON DELETE SET NULL,
        at TEXT NOT NULL,
        workspace TEXT NOT NULL,
        repository TEXT NOT NULL,
        prefix TEXT NOT NULL,
        ref TEXT NOT NULL,
        "commit" TEXT NOT NULL,
        created_at INTEGER NOT NULL,
        left_out TEXT NOT NULL
    );
    CREATE INDEX checkpoints_by_turn ON checkpoints (turn);
    """,
    """
    ALTER TABLE events ADD abandoned INTEGER NOT NULL DEFAULT 0; -- on a branch that was left
    """,
    """
    ALTER TABLE session ADD environment TEXT; -- JSON, as on the wire
    """,
    """
    -- The last event's number when the turn began, and at its end checkpoint.
    ALTER TABLE turns ADD began_after INTEGER;
    ALTER TABLE turns ADD ended_after INTEGER;
    UPDATE turns SET began_after = (SELECT last_sequence FROM session);

    -- The parent's last turn and last event when the child was made, where they are known.
    ALTER TABLE children ADD turn INTEGER REFERENCES turns ON DELETE SET NULL;
    ALTER TABLE children ADD began_after INTEGER;
    ALTER TABLE children ADD rewound_through INTEGER; -- the child's events that were taken back
    CREATE INDEX children_by_turn ON children (turn) WHERE turn IS NOT NULL;

    ALTER TABLE checkpoints ADD is_private INTEGER NOT NULL DEFAULT 0;
    -- The commit of the files that are kept apart, and the git folder that has it.
    ALTER TABLE checkpoints ADD extra_commit TEXT;
    ALTER TABLE checkpoints ADD extra_repository TEXT;
    """,
    """
    ALTER TABLE session ADD imported_through INTEGER NOT NULL DEFAULT 0; -- the agent's last step
    ALTER TABLE file_edits ADD patch BLOB; -- compressed, where the contents are not known
    ALTER TABLE file_edits ADD endings TEXT; -- set where the contents have LF for any line ending
    """,
]

VERSION = len(MIGRATIONS)


def refuse_unknown(version: int) -> None:
    if version < 0:
        raise SidecarError(ErrorKind.CORRUPT, f"the session claims to have format {version}")
    if version > VERSION:
        raise SidecarError(
            ErrorKind.NEWER_FORMAT,
            f"the session has format {version} and this release reads up to {VERSION}: "
            "upgrade agent-sidecar",
        )


def version_of(db: Database) -> int:
    version: int = db.value("PRAGMA user_version")
    refuse_unknown(version)
    return version


def migrate(db: Database) -> None:
    if version_of(db) == VERSION:
        return
    with db.transaction(write=True):
        # Read again under the lock: another process may have been first.
        for migration in MIGRATIONS[version_of(db) :]:
            db.script(migration)
        db.script(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}")
