/** The generated types are current, and the packed library works outside the checkout. */
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { programFile } from "../src/executable";
import { scratch } from "./support";

const ROOT = join(__dirname, "..");
const run = (cwd: string, command: string, ...args: string[]) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

test("src/wire.ts follows the protocol table", () => {
  const current = run(ROOT, process.execPath, "scripts/generate.mjs", "--print");
  assert.ok(readFileSync(join(ROOT, "src/wire.ts"), "utf8") === current, "stale: run npm run generate");
});

test("the packed library", async (t) => {
  const folder = scratch();
  run(ROOT, "npm", "pack", "--silent", "--pack-destination", folder);
  const packed = readdirSync(folder).map((name) => `./${name}`);
  writeFileSync(join(folder, "package.json"), "{}");
  run(folder, "npm", "install", "--silent", "--prefer-offline", "--no-audit", ...packed);

  const examples = (page: string) =>
    [...readFileSync(join(ROOT, page), "utf8").matchAll(/```js\n(.*?)```/gs)].map((found) => found[1]);
  const [recording, database] = examples("README.md");
  const host = (code: string | undefined, env = process.env) => {
    writeFileSync(join(folder, "host.mjs"), code ?? assert.fail());
    const { stdout, stderr } = spawnSync(process.execPath, ["host.mjs"], {
      cwd: folder,
      env,
      encoding: "utf8",
    });
    return stdout + stderr;
  };

  await t.test("runs the manual's examples, and lets Node exit", () => {
    assert.match(host(recording), /role: 'assistant', content: 'Hello.'/);
    assert.match(host(database), /event-1[^]*turnId: 'turn-1'/);
    assert.equal(host(examples("../docs/typescript.md")[0]), "It is 12:00.\n");
  });

  await t.test("says how to install a missing sidecar, installs it once, and then finds it", () => {
    const data = join(scratch(), "a b");
    const without = (process.env.PATH ?? "")
      .split(delimiter)
      .filter((entry) => !existsSync(join(entry, programFile("agent-sidecar"))));
    const env = { ...process.env, PATH: without.join(delimiter), XDG_DATA_HOME: data, LOCALAPPDATA: data };
    const print = (name: string) =>
      host(`import { ${name} } from "agent-sidecar-client"; console.log(await ${name}());`, env).trim();

    assert.match(host(database, env), /SidecarDied: .*ENOENT.*installSidecar\(\)/);
    assert.equal(print("findSidecar"), "undefined");
    const command = print("installSidecar");
    assert.ok(command.startsWith(data), command);
    assert.deepEqual([print("findSidecar"), print("installSidecar")], [command, command]);
    assert.match(host(database, env), /turnId: 'turn-1'/);

    const dist = join(folder, "node_modules/agent-sidecar-client/dist");
    const wheel = readdirSync(dist).find((name) => name.endsWith(".whl")) ?? assert.fail();
    writeFileSync(join(dist, wheel), "another build of the same version");
    assert.equal(print("findSidecar"), "undefined");
  });
});
