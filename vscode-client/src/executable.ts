/** Finds programs on PATH. */

import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import path from "node:path";

export const PROGRAM = "agent-sidecar";

export function programFile(name: string): string {
  return process.platform === "win32" && !name.endsWith(".exe") ? `${name}.exe` : name;
}

export async function isExecutable(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}

/** Relative entries of PATH are skipped: they could lead into an untrusted workspace. */
export async function findOnPath(
  name: string,
  searchPath = process.env.PATH ?? "",
): Promise<string | undefined> {
  for (const folder of searchPath.split(path.delimiter)) {
    const file = path.join(folder, programFile(name));
    if (path.isAbsolute(folder) && (await isExecutable(file))) return file;
  }
  return undefined;
}
