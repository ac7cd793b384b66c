/**
 * Large contents go to the sidecar as files, so that they hold up no other call in the pipe.
 *
 * The files are in a private folder of the sidecar's, which goes with its process. Where that folder
 * is not offered, not reachable or full, the content stays in the call.
 */
import { randomUUID } from "node:crypto";
import { closeSync, openSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

type Params = Record<string, unknown>;

/** These count characters of base64. */
const LARGE = (256 * 1024 * 4) / 3;
const SLICE = 256 * 1024;
/** Past this, the pipe slows down a host that sends faster than the sidecar stores. */
const MAX_WAITING = 256 * 1024 * 1024;

export class ContentFiles {
  private waiting = 0;

  constructor(private readonly folder?: string) {}

  /** Has `request` send the call. It does so at once, so that no later call can come first. */
  async send(
    method: string,
    params: object,
    request: (params: object) => Promise<unknown>,
  ): Promise<unknown> {
    const contents = largeContents(method, params as Params);
    const size = contents.reduce((sum, [, content]) => sum + content.length, 0);
    const paths = size && this.waiting + size <= MAX_WAITING ? this.write(contents) : undefined;
    if (!paths) return request(params);
    this.waiting += size;
    try {
      return await request(byPath(method, params as Params, paths));
    } finally {
      this.waiting -= size;
      remove(paths);
    }
  }

  /** The path of each field's file. On any failure there are none. */
  private write(contents: [string, string][]): Map<string, string> | undefined {
    const paths = new Map<string, string>();
    try {
      if (!this.folder || !isOwn(this.folder)) return undefined;
      for (const [field, content] of contents) {
        const path = join(this.folder, randomUUID());
        paths.set(field, path);
        writeDecoded(path, content);
      }
      return paths;
    } catch {
      remove(paths);
      return undefined;
    }
  }
}

function largeContents(method: string, params: Params): [string, string][] {
  const isEdit = method === "fileEdit/store";
  if (!isEdit && method !== "attachment/put") return [];
  const holder = isEdit ? (params.edit as Params | undefined) : params;
  return (isEdit ? ["beforeContent", "afterContent"] : ["content"]).flatMap((field): [string, string][] => {
    const content = holder?.[field];
    const isLarge = typeof content === "string" && content.length >= LARGE;
    return isLarge && !params[`${field}From`] ? [[field, content]] : [];
  });
}

function byPath(method: string, params: Params, paths: Map<string, string>): Params {
  const changed = { ...params };
  const holder: Params =
    method === "fileEdit/store" ? (changed.edit = { ...(params.edit as Params) }) : changed;
  for (const [field, path] of paths) {
    holder[field] = undefined;
    changed[`${field}From`] = path;
  }
  return changed;
}

function isOwn(folder: string): boolean {
  return !process.geteuid || statSync(folder).uid === process.geteuid();
}

function writeDecoded(path: string, base64: string): void {
  const file = openSync(path, "wx", 0o600);
  try {
    for (let at = 0; at < base64.length; at += SLICE) {
      const slice = base64.slice(at, at + SLICE);
      const bytes = Buffer.from(slice, "base64");
      // Node decodes anything. What is not base64 must reach the sidecar as it is, to be refused.
      const endsEarly = at + SLICE < base64.length && slice.endsWith("=");
      if (endsEarly || bytes.toString("base64") !== slice) throw new Error("not base64");
      writeFileSync(file, bytes);
    }
  } finally {
    closeSync(file);
  }
}

function remove(paths: Map<string, string>): void {
  for (const path of paths.values()) {
    try {
      rmSync(path);
    } catch {
      // It has gone with the sidecar's folder, or will.
    }
  }
}
