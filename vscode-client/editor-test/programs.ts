/** Finds the programs that the editor test needs, and keeps track of the extension's sidecar. */

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

export function findProgram(name: string): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const program = folders.map((folder) => resolve(folder, name)).find((path) => existsSync(path));
  if (!program) throw new Error(`${name} is not on PATH; .ci/run shows how to install it`);
  return program;
}

/** A launcher that notes its process id and then becomes the real sidecar. */
export function trackedSidecar(folder: string): { path: string; pid: () => number } {
  const path = join(folder, "agent-sidecar");
  const quoted = `'${findProgram("agent-sidecar").replaceAll("'", "'\\''")}'`;
  writeFileSync(path, `#!/bin/sh\necho $$ > "$0.pid"\nexec ${quoted} "$@"\n`, { mode: 0o755 });
  return { path, pid: () => Number.parseInt(readFileSync(`${path}.pid`, "utf8"), 10) };
}
