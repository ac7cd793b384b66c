/** Finds programs: on PATH, or where a setting says. */

import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { homedir } from "node:os";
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

/** A setting's path, with `~` expanded and a relative one taken from `base`. */
export function resolveSetting(setting: string, base: string): string {
  return path.resolve(
    base,
    setting.replace(/^~(?=$|[\\/])/, () => homedir()),
  );
}

/** The program that a setting names: a bare name on PATH, or else a path. */
export async function findConfigured(setting: string, base: string): Promise<string> {
  const isName = path.basename(setting) === setting;
  const file = isName ? await findOnPath(setting) : resolveSetting(setting, base);
  if (file !== undefined && (await isExecutable(file))) return file;
  throw new Error(`The setting agentSidecar.path names no executable: ${setting}`);
}
