/** References, names, deletion and waiting. */
import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { URI } from "vscode-uri";
import { start } from "./support";

const SESSION = URI.parse("copilot:/one");

test("references are counted, and the last one closes after its writes", async (context) => {
  const service = start(context);
  assert.equal(await service.tryOpenDatabase(SESSION), undefined);
  assert.ok(!existsSync(service.getSessionDataDir(SESSION).fsPath));

  const [first, second] = [service.openDatabase(SESSION), service.openDatabase(SESSION)];
  assert.equal(first.object, second.object);
  first.dispose();
  first.dispose();
  void second.object.setMetadata("key", "unawaited");
  second.dispose();
  await assert.rejects(second.object.getMetadata("key"), { kind: "sessionNotOpen" });
  await assert.rejects(service.sidecar.call("turn/list", { session: "one" }), { kind: "sessionNotOpen" });
  assert.equal(await (await service.tryOpenDatabase(SESSION))?.object.getMetadata("key"), "unawaited");
});

test("folders are named as the sidecar names them", async (context) => {
  const service = start(context);
  for (const id of [
    "plain",
    "a/b",
    "A",
    "con.txt",
    "..",
    "é😀",
    "\ud83d",
    "x".repeat(1000),
    "s://h/a%20b",
    "ab://h/%C3%A9?q",
  ]) {
    assert.equal(
      service.getSessionDataDirById(id).fsPath,
      await service.sidecar.call("session/dataDir", { session: id }),
    );
  }
  const uri = URI.from({ scheme: "ahp-chat", authority: "c2", path: "/a b/É" });
  assert.equal(
    service.getSessionDataDir(uri).fsPath,
    await service.sidecar.call("session/dataDir", { session: uri.toString() }),
  );
});

test("a failed opening rejects the calls with its own error", async (context) => {
  const service = start(context);
  const folder = service.getSessionDataDir(SESSION).fsPath;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "session.db"), "not a database");
  await assert.rejects(service.openDatabase(SESSION).object.createTurn("t"), {
    name: "SidecarError",
    kind: "corrupt",
  });
});

test("a deletion waits for its listeners, who can still read, and outlasts their failures", async (context) => {
  const service = start(context);
  const held = service.openDatabase(SESSION);
  await held.object.setTurnCheckpointRef("t", "refs/one");
  let seen: unknown;
  service.onWillDeleteSessionData((event) => {
    event.waitUntil(Promise.reject(new Error("a listener's own trouble")));
    const read = async () => {
      const reference = await service.tryOpenDatabase(event.session);
      await service.whenIdle();
      seen = [event.session, await reference?.object.getAllCheckpointRefs()];
      reference?.dispose();
    };
    event.waitUntil(read());
  });
  await service.deleteSessionData(SESSION);
  assert.deepEqual(seen, [SESSION, ["refs/one"]]);
  assert.equal(await service.tryOpenDatabase(SESSION), undefined);

  const fresh = service.openDatabase(SESSION);
  held.dispose();
  assert.deepEqual(await fresh.object.getAllCheckpointRefs(), []);
});

test("whenIdle waits for writes made meanwhile, and clean-up spares what is known", async (context) => {
  const service = start(context);
  const reference = service.openDatabase(SESSION);
  let isDone = false;
  void reference.object
    .createTurn("a")
    .then(() => reference.object.createTurn("b"))
    .then(() => (isDone = true));
  await service.whenIdle();
  assert.ok(isDone);
  reference.dispose();
  await service.cleanupOrphanedData(new Set(["one"]));
  assert.ok(existsSync(service.getSessionDataDir(SESSION).fsPath));
  await service.cleanupOrphanedData(new Set());
  assert.ok(!existsSync(service.getSessionDataDir(SESSION).fsPath));
});

test("a reference opened after any deletion is a new session, and bad params are refused", async (context) => {
  const service = start(context);
  const old = service.openDatabase(SESSION);
  await old.object.setMetadata("key", "old");
  await service.sidecar.call("session/delete", { session: "one" });
  const { object } = service.openDatabase(SESSION);
  old.dispose();
  await assert.rejects(object.setChatDraft(SESSION, { big: 1n }), { kind: "invalidParams" });
  assert.equal(await object.getMetadata("key"), undefined);
});
