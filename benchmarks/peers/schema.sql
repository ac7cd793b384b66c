-- The tables of VS Code's session database that the benchmarks use.
CREATE TABLE turns (id TEXT PRIMARY KEY NOT NULL, event_id TEXT, checkpoint_ref TEXT);
CREATE INDEX idx_turns_event_id ON turns (event_id);
CREATE TABLE session_metadata (key TEXT PRIMARY KEY NOT NULL, value TEXT NOT NULL);
CREATE TABLE file_edits (
    turn_id TEXT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    tool_call_id TEXT NOT NULL,
    file_path TEXT NOT NULL,
    edit_type TEXT NOT NULL DEFAULT 'edit',
    original_path TEXT,
    before_content BLOB,
    after_content BLOB,
    added_lines INTEGER,
    removed_lines INTEGER,
    PRIMARY KEY (tool_call_id, file_path)
);

-- What VS Code lacks: an index without which a remap scans every edit, and an event log.
CREATE INDEX idx_file_edits_turn_id ON file_edits (turn_id);
CREATE TABLE events (
    sequence INTEGER PRIMARY KEY,
    id TEXT UNIQUE,
    turn_id TEXT REFERENCES turns (id) ON DELETE CASCADE,
    type TEXT NOT NULL,
    payload TEXT NOT NULL
);
CREATE INDEX idx_events_turn_id ON events (turn_id);
