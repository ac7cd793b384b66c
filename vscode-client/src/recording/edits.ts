/** The files that a tool call changes. */
import { readFileSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Log } from "./log";

export class Edits {
  private readonly before = new Map<string, Buffer | undefined>();

  constructor(private readonly log: Log) {}

  /** It reads at once, so that no change can come first. */
  note(path: string): void {
    const file = realPath(resolve(this.log.workspace ?? "", path));
    if (!this.before.has(file)) this.before.set(file, contentOf(file));
  }

  async store(turnId: string, toolCallId: string): Promise<void> {
    for (const [filePath, before] of this.before) {
      const after = contentOf(filePath);
      if (before && after ? before.equals(after) : before === after) continue;
      const kind = !before ? "create" : !after ? "delete" : "edit";
      const contents = { beforeContent: before?.toString("base64"), afterContent: after?.toString("base64") };
      await this.log.send("fileEdit/store", { edit: { turnId, toolCallId, filePath, kind, ...contents } });
    }
  }
}

function contentOf(file: string): Buffer | undefined {
  return unlessAbsent(() => readFileSync(file));
}

/** Where a write to the path lands, even if nothing is there yet. */
function realPath(path: string): string {
  const real = unlessAbsent(() => realpathSync.native(path));
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const folder = realPath(dirname(path));
  const target = unlessAbsent(() => readlinkSync(path));
  return target === undefined ? join(folder, basename(path)) : realPath(resolve(folder, target));
}

function unlessAbsent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}
