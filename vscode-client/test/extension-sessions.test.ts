/** What the Sessions view reads, from a real sidecar. */
import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Catalog } from "../extension/src/core/catalog";
import { withSession } from "../extension/src/core/session";
import { Turns } from "../extension/src/core/turns";
import { scratch, start } from "./support";

test("the catalog holds a folder's sessions, with forks and subagents under them", async (t) => {
  const { sidecar } = start(t);
  const folder = join(scratch(), "app");
  await sidecar.call("session/open", { session: "here", cwd: join(folder, "src") });
  await sidecar.call("session/open", { session: "elsewhere", cwd: `${folder}-2` });
  await sidecar.call("session/open", { session: "anywhere" });
  await sidecar.call("session/fork", { session: "here", newSession: "fork" });
  await sidecar.call("run/prepare", { callingSession: "here", newSession: "child" });
  await sidecar.call("run/prepare", { callingSession: "elsewhere", newSession: "other-child" });
  const catalog = new Catalog(sidecar);
  const under = (parent?: string) =>
    catalog
      .under(parent)
      .map(({ session }) => session)
      .sort();

  await catalog.load([folder]);
  assert.deepEqual(under(), ["anywhere", "here"]);
  assert.deepEqual(under("here"), ["child", "fork"]);
  assert.equal(await catalog.update(["elsewhere"]), false);

  await sidecar.call("session/delete", { session: "here" });
  assert.equal(await catalog.update(["here"]), true);
  assert.ok(under().includes("fork") && !under().includes("here"));
});

test("an imported transcript is shown once it has a conversation", async (t) => {
  const { sidecar } = start(t);
  const catalog = new Catalog(sidecar);
  const path = join(scratch(), "t.jsonl");
  const shownAfter = async (record: object) => {
    appendFileSync(path, `${JSON.stringify(record)}\n`);
    await catalog.update((await sidecar.call("session/import", { path })).sessions);
    return catalog.all().length;
  };
  await catalog.load([]);
  assert.equal(await shownAfter({ type: "session", id: "s", cwd: "/w" }), 0);
  assert.equal(await shownAfter({ type: "message", message: { role: "user", content: "hi" } }), 1);
});

test("labels follow new messages, and a turn that is taken back and done again", async (t) => {
  const { sidecar } = start(t);
  const session = "s";
  const turns = new Turns(sidecar);
  const labels = async () => (await turns.of(session)).map(({ label }) => label);
  const say = (turnId: string, role: string, content: string) =>
    sidecar.call("event/append", {
      session,
      events: [{ type: "message", turnId, payload: { role, content } }],
    });
  await sidecar.call("session/open", { session });
  await say("a", "user", "Add\nretries");
  await say("b", "assistant", "Hello");
  assert.deepEqual(await labels(), ["Add retries", "Turn 2"]);
  await say("a", "user", "later");
  await say("b", "user", "Test it");
  assert.deepEqual(await labels(), ["Add retries", "Test it"]);
  await sidecar.call("turn/truncateFrom", { session, turnId: "b" });
  await say("b", "user", "Document it");
  assert.deepEqual(await labels(), ["Add retries", "Document it"]);
});

test("a failed read leaves the session free to delete, and does not bring it back", async (t) => {
  const { sidecar } = start(t);
  const other = start(t, { dataDir: sidecar.dataDir }).sidecar;
  const session = "s";
  await other.call("session/open", { session });
  const fail = () => Promise.reject(new Error("failed"));
  await assert.rejects(withSession(sidecar, session, fail), /failed/);
  await other.call("session/delete", { session });
  await assert.rejects(withSession(sidecar, session, fail), /no longer exists/);
});
