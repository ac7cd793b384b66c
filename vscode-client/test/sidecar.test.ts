/** Supervision, notices, progress and cancellation. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { URI } from "vscode-uri";
import type { Progress } from "../src";
import { start } from "./support";

test("after a kill, sent calls reject and are not repeated, and all that was held is renewed", async (context) => {
  const service = start(context);
  const { sidecar } = service;
  const database = service.openDatabase(URI.parse("copilot:/kept")).object;
  await database.setMetadata("key", "acknowledged");
  const { session } = await sidecar.call("run/prepare", {});
  await sidecar.call("session/subscribe", { session });

  const pid = sidecar.pid ?? assert.fail();
  const restarted = new Promise((resolve) => sidecar.onDidRestart(resolve));
  process.kill(pid, "SIGSTOP");
  const lost = sidecar.call("event/append", { session, events: [{ type: "lost" }] });
  setImmediate(() => process.kill(pid, "SIGKILL"));
  await assert.rejects(lost, { name: "SidecarDied", message: /SIGKILL.*event\/append/ });
  await restarted;

  assert.notEqual(sidecar.pid, pid);
  assert.equal(await database.getMetadata("key"), "acknowledged");
  assert.equal((await sidecar.call("session/info", { session }))?.running, true);
  const notice = new Promise((resolve) => sidecar.on("session/changed", resolve));
  assert.deepEqual(await sidecar.call("event/append", { session, events: [{ type: "x" }] }), {
    sequences: [1],
  });
  assert.deepEqual(await notice, { session, deleted: false, rewound: false, lastSequence: 1 });
});

test("a command that cannot start says so, and is asked for again", async (context) => {
  const commands = ["no-such-sidecar", process.execPath, "agent-sidecar"];
  const { sidecar } = start(context, { command: () => Promise.resolve(commands.shift() ?? "") });
  await assert.rejects(sidecar.call("session/list", {}), {
    name: "SidecarDied",
    message: /no-such-sidecar ENOENT/,
  });
  await assert.rejects(sidecar.call("session/list", {}), {
    name: "SidecarDied",
    message: /exited with code 1/,
  });
  assert.deepEqual((await sidecar.call("session/list", {})).sessions, []);
});

test("a process that dies in the middle of a reply does not keep Node running", () => {
  const halfReply = String.raw`process.stdout.write("Content-Length: 9\r\n\r\n{")`;
  const options = JSON.stringify({ command: process.execPath, args: ["-e", halfReply] });
  const host = `new (require("../src").Sidecar)(${options}).call("session/list", {}).catch((e) => console.log(e.name))`;
  const how = { cwd: __dirname, encoding: "utf8", timeout: 60_000 } as const;
  assert.equal(execFileSync(process.execPath, ["--require", "tsx/cjs", "-e", host], how), "SidecarDied\n");
});

test("long work reports progress, a call can be cancelled, and disposal drains", async (context) => {
  const { sidecar } = start(context);
  await sidecar.call("session/open", { session: "s" });
  const reports: Progress[] = [];
  await sidecar.call("session/fork", { session: "s" }, { onProgress: (report) => reports.push(report) });
  assert.equal(reports[0]?.percentage, 0);

  // The host's answer holds up a deletion, and with it a second one, until that is cancelled.
  await sidecar.call("session/open", { session: "gone" });
  const abort = new AbortController();
  let second: Promise<unknown> | undefined;
  sidecar.on("session/willDelete", async () => {
    second = sidecar.call("session/delete", { session: "gone" }, { signal: abort.signal });
    await sidecar.call("session/dataDir", { session: "other" });
    abort.abort();
    await second;
  });
  await sidecar.call("session/delete", { session: "gone" });
  await assert.rejects(second ?? assert.fail(), { kind: "cancelled", code: -32800 });

  const last = sidecar.call("turn/create", { session: "s", turnId: "t" });
  await sidecar.dispose();
  assert.equal(await last, null);
  assert.equal(sidecar.pid, undefined);
  await assert.rejects(sidecar.call("session/list", {}), { name: "SidecarDied" });
});
