/** Gives an installed program a folder to itself, so that PATH gains no Python or pip along with it. */

import { randomUUID } from "node:crypto";
import { copyFile, mkdir, rename, rm, symlink } from "node:fs/promises";
import path from "node:path";

export async function linkCommand(executable: string, folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  // Several windows may do this at once.
  const draft = path.join(folder, `.${randomUUID()}`);
  try {
    // A link takes a privilege on Windows, where the launcher names its Python and so can be copied.
    await (process.platform === "win32" ? copyFile : symlink)(executable, draft);
    await rename(draft, path.join(folder, path.basename(executable)));
  } finally {
    await rm(draft, { force: true });
  }
}
