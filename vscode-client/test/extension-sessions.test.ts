/** What the Sessions view reads, from a real sidecar. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { isCaptured } from "../extension/src/core/capture";
import { Catalog } from "../extension/src/core/catalog";
import { enable } from "../extension/src/core/enabling";
import { Rows } from "../extension/src/core/rows";
import { withSession } from "../extension/src/core/session";
import { Turns } from "../extension/src/core/turns";
import { findOnPath } from "../src/executable";
import { scratch, start } from "./support";

test("the catalog holds a folder's sessions, with forks and subagents under them", async (t) => {
  const { sidecar } = start(t);
  const folder = join(scratch(), "app");
  await sidecar.call("session/open", { session: "here", cwd: join(folder, "src") });
  await sidecar.call("session/open", { session: "elsewhere", cwd: `${folder}-2` });
  await sidecar.call("session/open", { session: "anywhere", title: "No folder" });
  await sidecar.call("session/open", { session: "nameless" });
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
  assert.ok(!under().includes("child"));

  catalog.showsAll = true;
  await catalog.load([folder]);
  assert.deepEqual(under(), ["anywhere", "child", "elsewhere", "fork", "nameless"]);
});

test("a subagent that is older than its parent is under it", async (t) => {
  const { sidecar } = start(t);
  await sidecar.call("session/open", { session: "parent" });
  await sidecar.call("run/prepare", { callingSession: "parent", newSession: "child" });
  await sidecar.call("session/delete", { session: "parent" });
  await sidecar.call("session/open", { session: "parent" });
  const catalog = new Catalog(sidecar);
  await catalog.load([]);
  assert.equal(catalog.under().length, 1);
  assert.equal(catalog.under("parent")[0]?.session, "child");
});

test("only the rows that differ are redrawn, and a new order only when it is asked for", async () => {
  type Row = { key: string; text?: string };
  const rows = new Rows<Row>(({ key }) => key);
  const [a, b, inner]: Row[] = [{ key: "a" }, { key: "b" }, { key: "inner" }];
  rows.keep(undefined, [a!, b!]);
  rows.keep(a, [inner!]);
  const redrawn = (top: string[], under: Row[], reorder = false) =>
    rows.compare({
      read: (parent) => Promise.resolve(parent ? under : top.map((key) => ({ key }))),
      looksOutdated: ({ text }) => text === "new",
      reorder,
    });
  assert.deepEqual(await redrawn(["b", "a"], [{ key: "inner" }]), []);
  assert.deepEqual(await redrawn(["b", "a"], [{ key: "inner" }], true), [undefined]);
  assert.equal((await redrawn(["b", "a"], [{ key: "inner", text: "new" }]))[0], inner);
  assert.deepEqual(await redrawn(["b", "a"], [{ key: "inner" }, { key: "more" }]), [a]);
  rows.collapsed.add(a!);
  assert.deepEqual(await redrawn(["b", "a"], []), []);
});

test("the latest session is one that ran in the folder, and no subagent", async (t) => {
  const { sidecar } = start(t);
  const cwd = scratch();
  await sidecar.call("session/open", { session: "here", cwd });
  await sidecar.call("run/prepare", { callingSession: "here", newSession: "child", cwd });
  await sidecar.call("session/open", { session: "anywhere" });
  const catalog = new Catalog(sidecar);
  await catalog.load([cwd]);
  assert.equal(catalog.latest()?.session, "here");
  await catalog.load([]);
  assert.equal(catalog.latest(), undefined);
});

test("neither a rename nor a fork changes which session is the latest", async (t) => {
  const { sidecar } = start(t);
  const cwd = scratch();
  for (const session of ["old", "new"]) {
    await sidecar.call("session/open", { session, cwd });
    await sidecar.call("event/append", { session, events: [{ type: "note", payload: {} }] });
  }
  await sidecar.call("session/open", { session: "old", title: "Renamed" });
  await sidecar.call("session/fork", { session: "old" });
  const catalog = new Catalog(sidecar);
  await catalog.load([cwd]);
  assert.equal(catalog.latest()?.session, "new");
});

test("a hand-over that is not taken up does not become the latest", async (t) => {
  const [dataDir, cwd, home] = [scratch(), scratch(), scratch()];
  const { sidecar } = start(t, { dataDir });
  await sidecar.call("session/open", { session: "source", cwd });
  const events = [{ type: "message", payload: { role: "user", content: "Hello" } }];
  await sidecar.call("event/append", { session: "source", events });
  const env = { ...process.env, PI_CODING_AGENT_DIR: home, PI_CODING_AGENT_SESSION_DIR: home };
  execFileSync("agent-sidecar", ["resume", "source", "--in", "pi", "--data-dir", dataDir], { env });
  await sidecar.call("session/import", { path: home });
  const catalog = new Catalog(sidecar);
  await catalog.load([cwd]);
  assert.equal(catalog.under("source").length, 1);
  assert.equal(catalog.latest()?.session, "source");
});

test("a hook's session is captured and labelled with its prompt, and its fork is not captured", async (t) => {
  const dataDir = scratch();
  const { sidecar } = start(t, { dataDir });
  const payload = {
    hook_event_name: "UserPromptSubmit",
    session_id: "s",
    cwd: scratch(),
    prompt: "Tidy\nup",
  };
  execFileSync("agent-sidecar", ["hook", "pi", "--data-dir", dataDir], { input: JSON.stringify(payload) });
  const [turn] = await new Turns(sidecar).of("s.pi");
  assert.equal(turn?.label, "Tidy up");
  const captured = (session: string) => withSession(sidecar, session, () => isCaptured(sidecar, session));
  await sidecar.call("session/fork", { session: "s.pi", newSession: "fork" });
  assert.deepEqual([await captured("s.pi"), await captured("fork")], [true, false]);
});

test("enabling with no agent to be found fails, and says why", async () => {
  const program = (await findOnPath("agent-sidecar"))!;
  const env = { HOME: scratch(), PATH: scratch() };
  await assert.rejects(enable(program, scratch(), env), /Capture was not enabled: no agent was found/);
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
