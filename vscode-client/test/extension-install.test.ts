/** Finding the sidecar, and installing it from a wheel. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { findConfigured, findOnPath, programFile } from "../extension/src/core/executable";
import { Installation } from "../extension/src/core/installation";
import { scratch, start } from "./support";

test("a program is found by an absolute entry of PATH or by a setting", async () => {
  const folder = scratch();
  const name = programFile("tool");
  const file = path.join(folder, name);
  writeFileSync(file, "", { mode: 0o755 });
  assert.equal(await findOnPath("tool", [scratch(), folder].join(path.delimiter)), file);
  assert.equal(await findOnPath("tool", path.relative(".", folder)), undefined);
  assert.equal(await findConfigured(`./${name}`, folder), file);
  await assert.rejects(findConfigured(folder, folder), /agentSidecar\.path/);
});

test("with neither uv nor Python, the error says what to install", async () => {
  const installation = new Installation("any.whl", scratch());
  await assert.rejects(installation.install({ searchPath: "" }), /uv, or Python 3\.11/);
});

test("a cancelled installation leaves nothing", async () => {
  const storage = scratch();
  const abort = new AbortController();
  const onProgress = () => void setImmediate(() => abort.abort());
  const installing = new Installation("any.whl", storage).install({ signal: abort.signal, onProgress });
  await assert.rejects(installing, { name: "AbortError" });
  assert.deepEqual(readdirSync(storage), []);
});

test("the wheel installs, is found again and serves", async (t) => {
  const wheels = scratch();
  execFileSync(process.execPath, [path.join(__dirname, "../scripts/wheel.mjs"), wheels]);
  const wheel = readdirSync(wheels).find((name) => name.endsWith(".whl"));
  assert.ok(wheel);
  const installation = new Installation(path.join(wheels, wheel), path.join(scratch(), "a b"));
  assert.equal(await installation.find(), undefined);
  const command = await installation.install();
  assert.equal(await installation.find(), command);
  const opened = await start(t, { command }).sidecar.call("session/open", { session: "s" });
  assert.equal(opened?.created, true);

  writeFileSync(path.join(wheels, wheel), "another build of the same version");
  assert.equal(await installation.find(), undefined);
});
