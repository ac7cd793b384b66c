/** Builds agent-sidecar.vsix: the bundled extension, with the sidecar's wheel inside. */

import { execFileSync, spawnSync } from "node:child_process";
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

function buildWheel() {
  const python = process.platform === "win32" ? "python" : "python3";
  const [program, ...args] =
    spawnSync("uv", ["--version"]).status === 0
      ? ["uv", "build", "--quiet", "--wheel", "--out-dir"]
      : [python, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir"];
  execFileSync(program, [...args, dist, project], { stdio: "inherit" });
}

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
buildWheel();
copyFileSync(path.join(project, "LICENSE"), path.join(extension, "LICENSE"));
await createVSIX({
  cwd: extension,
  packagePath: path.join(client, "agent-sidecar.vsix"),
  dependencies: false,
  allowMissingRepository: true,
});
