/** The generated types are current, and the packed library works outside the checkout. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scratch } from "./support";

const ROOT = join(__dirname, "..");
const run = (cwd: string, command: string, ...args: string[]) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

test("src/wire.ts follows the protocol table", () => {
  const current = run(ROOT, process.execPath, "scripts/generate.mjs", "--print");
  assert.ok(readFileSync(join(ROOT, "src/wire.ts"), "utf8") === current, "stale: run npm run generate");
});

test("the packed library runs the README's example, and lets Node exit", () => {
  const folder = scratch();
  run(ROOT, "npm", "pack", "--silent", "--pack-destination", folder);
  const packed = readdirSync(folder).map((name) => `./${name}`);
  writeFileSync(join(folder, "package.json"), "{}");
  run(folder, "npm", "install", "--silent", "--prefer-offline", "--no-audit", ...packed);
  const example = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "README.md"), "utf8"))?.[1];
  writeFileSync(join(folder, "host.mjs"), example ?? assert.fail());
  assert.match(run(folder, process.execPath, "host.mjs"), /event-1[^]*turnId: 'turn-1'/);
});
