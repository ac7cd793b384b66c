/** Large contents, which go to the sidecar as files. */
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { promises, readdirSync, readFileSync, rmdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { setImmediate } from "node:timers/promises";
import { ContentFiles } from "../src/large";
import { SendingOrder } from "../src/order";
import { start } from "./support";

const bytes = randomBytes(700_001);
const content = bytes.toString("base64");
const named = { session: "s", name: "a" };

async function opened(context: TestContext) {
  const { sidecar } = start(context);
  await sidecar.call("session/open", { session: "s" });
  const processes = join(sidecar.dataDir, "run", "processes");
  const folder = join(processes, readdirSync(processes)[0] ?? "", "incoming");
  return { sidecar, folder, pid: sidecar.pid ?? assert.fail() };
}

async function written(folder: string, count: number): Promise<void> {
  const isWhole = (name: string) => statSync(join(folder, name)).size === bytes.length;
  while (readdirSync(folder).filter(isWhole).length < count) await setImmediate();
}

test("large contents go as private files, in order, and the files go with the reply", async (context) => {
  const { sidecar, folder, pid } = await opened(context);
  const where = { toolCallId: "c", filePath: "/f" };
  const sides = { beforeContent: "YQ==", afterContent: content };
  process.kill(pid, "SIGSTOP");
  const replies = Promise.all([
    sidecar.call("fileEdit/store", { session: "s", edit: { turnId: "t", kind: "edit", ...where, ...sides } }),
    sidecar.call("attachment/put", { ...named, content }),
    sidecar.call("fileEdit/readContent", { session: "s", ...where }),
    sidecar.call("attachment/read", named),
  ]);
  await written(folder, 2);
  const files = readdirSync(folder).map((name) => join(folder, name));
  const seen = files.map((file) => [readFileSync(file).equals(bytes), statSync(file).mode & 0o777]);
  process.kill(pid, "SIGCONT");
  assert.deepEqual(seen, Array(2).fill([true, 0o600]));
  assert.deepEqual(await replies, [null, null, sides, content]);
  assert.deepEqual(readdirSync(folder), []);
});

test("the files go when the sidecar dies, and the next one is used", async (context) => {
  const { sidecar, folder, pid } = await opened(context);
  process.kill(pid, "SIGSTOP");
  const lost = sidecar.call("attachment/put", { ...named, content });
  await written(folder, 1);
  process.kill(pid, "SIGKILL");
  await assert.rejects(lost, { name: "SidecarDied" });
  assert.deepEqual(readdirSync(folder), []);
  await sidecar.call("attachment/put", { ...named, content });
  assert.equal(await sidecar.call("attachment/read", named), content);
});

test("large text that is not base64 is refused", async (context) => {
  const { sidecar, folder } = await opened(context);
  for (const bad of [`${content.slice(0, -8)}!!!!`, `${"A".repeat(256 * 1024 - 2)}==${content}`]) {
    await assert.rejects(sidecar.call("attachment/put", { ...named, content: bad }), {
      kind: "invalidParams",
    });
  }
  assert.deepEqual(readdirSync(folder), []);
});

test("with no folder to reach, or none offered, the content stays in the call", async (context) => {
  const { sidecar, folder } = await opened(context);
  const params = { ...named, content };
  rmdirSync(folder);
  await sidecar.call("attachment/put", params);
  assert.equal(await sidecar.call("attachment/read", named), content);
  assert.equal(
    await new ContentFiles().send("attachment/put", "s", params, (sent) => Promise.resolve(sent)),
    params,
  );
});

test("a call with a file settles before the next reply is read", async (context) => {
  const { folder } = await opened(context);
  const seen: string[] = [];
  let nextReply: Promise<unknown> = Promise.resolve();
  await new ContentFiles(folder).send("attachment/put", "s", { ...named, content }, (sent) => {
    assert.ok("contentFrom" in sent);
    nextReply = setImmediate().then(() => seen.push("next"));
    return Promise.resolve(null);
  });
  seen.push("large");
  await nextReply;
  assert.deepEqual(seen, ["large", "next"]);
});

test("on a disk that is nearly full, the content stays in the call", async (context) => {
  const { folder } = await opened(context);
  context.mock.method(promises, "statfs", () => Promise.resolve({ bsize: 1, bavail: 2 * bytes.length }));
  const params = { ...named, content };
  const sent = await new ContentFiles(folder).send("attachment/put", "s", params, (one) =>
    Promise.resolve(one),
  );
  assert.deepEqual(sent, params);
});

test("only other sessions' own calls pass a content that is being written", async () => {
  const order = new SendingOrder();
  const sent: string[] = [];
  const send = (method: string, session: string, prepare?: () => Promise<void>) =>
    order.inTurn(method, session, () => Promise.resolve(sent.push(`${method} ${session}`)), prepare);
  await Promise.all([
    send("attachment/put", "a", () => setImmediate()),
    send("turn/list", "a"),
    send("turn/list", "b"),
    send("session/fork", "c"),
    send("turn/create", "b"),
  ]);
  assert.deepEqual(sent, [
    "turn/list b",
    "attachment/put a",
    "turn/list a",
    "session/fork c",
    "turn/create b",
  ]);
});
