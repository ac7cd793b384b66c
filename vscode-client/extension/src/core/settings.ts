/** What the paths in the settings stand for. */

import { homedir } from "node:os";
import path from "node:path";

import { findOnPath, isExecutable } from "../../../src/executable";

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
