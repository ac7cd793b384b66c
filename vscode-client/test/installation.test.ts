/** Finding the sidecar, and installations that fail. package.test.ts has one that works. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { linkCommand } from "../extension/src/core/command";
import { findConfigured } from "../extension/src/core/settings";
import { findSidecar, installSidecar } from "../src";
import { findOnPath, programFile } from "../src/executable";
import { scratch } from "./support";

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

function anyWheel(): string {
  const wheel = path.join(scratch(), "any.whl");
  writeFileSync(wheel, "");
  return wheel;
}

test("with neither uv nor Python, the error says what to install", async () => {
  const installing = installSidecar({ wheel: anyWheel(), folder: scratch(), searchPath: "" });
  await assert.rejects(installing, /uv, or Python 3\.11/);
});

test("without a wheel nothing is found, and the error says where to get one", async () => {
  for (const wheel of [scratch(), path.join(scratch(), "absent.whl")]) {
    const options = { wheel, folder: scratch(), searchPath: "" };
    assert.equal(await findSidecar(options), undefined);
    await assert.rejects(installSidecar(options), /no wheel .* agent-sidecar-client\/dist/);
  }
});

test("a failed installation gives the step and the installer's reason, and leaves nothing", async () => {
  const folder = scratch();
  const installing = installSidecar({ wheel: anyWheel(), folder });
  await assert.rejects(installing, { message: /^Downloading its dependencies failed: error.*any/is });
  assert.deepEqual(readdirSync(folder), []);
});

test("the command's folder holds it alone, and follows a new installation", async () => {
  const folder = path.join(scratch(), "bin");
  const name = programFile("tool");
  for (const text of ["old", "new"]) {
    const file = path.join(scratch(), name);
    writeFileSync(file, text, { mode: 0o755 });
    await linkCommand(file, folder);
    assert.deepEqual(readdirSync(folder), [name]);
    assert.equal(readFileSync(path.join(folder, name), "utf8"), text);
  }
});

test("a cancelled installation leaves nothing", async () => {
  const folder = scratch();
  const abort = new AbortController();
  const onProgress = () => void setImmediate(() => abort.abort());
  const installing = installSidecar({ wheel: anyWheel(), folder, signal: abort.signal, onProgress });
  await assert.rejects(installing, { name: "AbortError" });
  assert.deepEqual(readdirSync(folder), []);
});
