/** Builds agent-sidecar.vsix: the bundled extension, with the sidecar's wheel inside. */

import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import path from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const client = path.dirname(path.dirname(fileURLToPath(import.meta.url)));
const project = path.dirname(client);
const extension = path.join(client, "extension");
const dist = path.join(extension, "dist");

rmSync(dist, { recursive: true, force: true });
await build({
  entryPoints: [path.join(extension, "src", "extension.ts")],
  outfile: path.join(dist, "extension.js"),
  absWorkingDir: client,
  bundle: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
});
await build({
  entryPoints: ["main.ts", "theme.css"].map((name) => path.join(extension, "src", "webview", name)),
  outdir: path.join(dist, "webview"),
  absWorkingDir: client,
  bundle: true,
  target: "es2022",
});
execFileSync(process.execPath, [path.join(client, "scripts", "wheel.mjs"), dist]);
copyFileSync(path.join(project, "LICENSE"), path.join(extension, "LICENSE"));
await createVSIX({
  cwd: extension,
  packagePath: path.join(client, "agent-sidecar.vsix"),
  dependencies: false,
  allowMissingRepository: true,
});
