/** Builds the sidecar's wheel, with uv or else pip: `node scripts/wheel.mjs FOLDER`. */

import { execFileSync, spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import path from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

const project = path.join(fileURLToPath(import.meta.url), "..", "..", "..");
const python = process.platform === "win32" ? "python" : "python3";
const [program, ...args] =
  spawnSync("uv", ["--version"]).status === 0
    ? ["uv", "build", "--quiet", "--wheel", "--out-dir"]
    : [python, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir"];
execFileSync(program, [...args, process.argv[2], project], { stdio: "inherit" });
// uv leaves one that ignores everything, and npm would then pack nothing of the folder.
rmSync(path.join(process.argv[2], ".gitignore"), { force: true });
