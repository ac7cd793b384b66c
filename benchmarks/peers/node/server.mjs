// Peer A: one database a session, WAL, full syncs, prepared statements and group commit.

import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import rpc from "vscode-jsonrpc/node.js";

const SCHEMA = readFileSync(new URL("../schema.sql", import.meta.url), "utf8");
const dataDir = process.argv[2];
const sessions = new Map();

class Session {
  #waiting = [];

  constructor(path) {
    const db = new Database(path);
    db.pragma("journal_mode = WAL");
    db.pragma("synchronous = FULL");
    db.pragma("fullfsync = ON");
    db.transaction(() => db.exec(SCHEMA))();
    this.addTurn = db.prepare("INSERT OR IGNORE INTO turns (id) VALUES (?)");
    this.setMetadata = db.prepare("REPLACE INTO session_metadata VALUES (?, ?)");
    this.addEvent = db.prepare("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)");
    this.addEdit = db.prepare("REPLACE INTO file_edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    // Nested in the group's transaction this is a savepoint. The group shares one, and only after a
    // failure does each write get its own, so that a bad one fails alone.
    const atomically = db.transaction((work) => work());
    const run = ({ work, resolve }) => resolve.bind(null, work());
    const attempt = (write) => {
      try {
        return atomically(() => run(write));
      } catch (error) {
        return () => write.reject(error);
      }
    };
    this.commit = db.transaction((group) => {
      try {
        return atomically(() => group.map(run));
      } catch {
        return group.map(attempt);
      }
    });
  }

  /** Settles once the write is on disk. */
  write(work) {
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ work, resolve, reject }) === 1) this.#commitOnceQuiet(1, 0);
    });
  }

  // vscode-jsonrpc hands over one message a turn of the event loop, so a group ends only when
  // two turns bring nothing new. No timer holds up a lone write.
  #commitOnceQuiet(seen, quietTurns) {
    setImmediate(() => {
      const size = this.#waiting.length;
      const quiet = size === seen ? quietTurns + 1 : 0;
      if (quiet < 2 && size < 1000) return this.#commitOnceQuiet(size, quiet);
      const group = this.#waiting.splice(0);
      try {
        for (const settle of this.commit(group)) settle();
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    });
  }
}

const bytes = (base64) => (base64 == null ? null : Buffer.from(base64, "base64"));

const writes = {
  "metadata/set": (session, { key, value }) => void session.setMetadata.run(key, value),
  "turn/create": (session, { turnId }) => void session.addTurn.run(turnId),
  "event/append": (session, { events }) => ({
    sequences: events.map(({ id, turnId, type, payload }) => {
      if (turnId != null) session.addTurn.run(turnId);
      return session.addEvent.run(id, turnId, type, JSON.stringify(payload)).lastInsertRowid;
    }),
  }),
  "fileEdit/store": (session, { edit }) => {
    session.addTurn.run(edit.turnId);
    session.addEdit.run(
      edit.turnId,
      edit.toolCallId,
      edit.filePath,
      edit.kind,
      edit.originalPath,
      bytes(edit.beforeContent),
      bytes(edit.afterContent),
      edit.addedLines,
      edit.removedLines,
    );
  },
};

const connection = rpc.createMessageConnection(process.stdin, process.stdout);
connection.onRequest("initialize", () => ({ capabilities: {} }));
connection.onRequest("session/open", ({ session }) => {
  mkdirSync(join(dataDir, session), { recursive: true });
  sessions.set(session, new Session(join(dataDir, session, "session.db")));
  return { session };
});
for (const [method, write] of Object.entries(writes)) {
  connection.onRequest(method, (params) => {
    const session = sessions.get(params.session);
    return session.write(() => write(session, params));
  });
}
connection.onClose(() => process.exit());
connection.listen();
