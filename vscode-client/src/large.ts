/**
 * Large contents go to the sidecar as files, so that they hold up no other call in the pipe.
 *
 * The files are in a private folder of the sidecar's, which goes with its process. Where that folder
 * is not offered, not reachable or short of room, the content stays in the call.
 */
import { randomUUID } from "node:crypto";
import { close, openSync, unlinkSync } from "node:fs";
import { stat, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SendingOrder } from "./order";

type Params = Record<string, unknown>;

/** These count characters of base64. */
const LARGE = (256 * 1024 * 4) / 3;
const SLICE = 256 * 1024;
/** So that a host which sends faster than the sidecar stores does not fill the disk. */
const MAX_WAITING = 256 * 1024 * 1024;
/** A content may be on disk as a file, in SQLite's log and in the database, all at once. */
const ROOM_FACTOR = 4;

/** Those of one process. Each lasts until its call is settled. */
export class ContentFiles {
  private readonly order = new SendingOrder();
  private waiting = 0;

  constructor(private readonly folder?: string) {}

  /** Has `request` send a call, in its turn. */
  async send(
    method: string,
    session: string | undefined,
    params: object,
    request: (params: object) => Promise<unknown>,
  ): Promise<unknown> {
    const { folder } = this;
    const contents = largeContents(method, params as Params);
    const size = contents.reduce((sum, [, content]) => sum + content.length, 0);
    if (!folder || !size || this.waiting + size > MAX_WAITING) {
      return this.order.inTurn(method, session, () => request(params));
    }
    let paths = new Map<string, string>();
    this.waiting += size;
    try {
      return await this.order.inTurn(
        method,
        session,
        () => request(byPath(method, params as Params, paths)),
        async () => void (paths = await write(folder, contents, this.waiting * ROOM_FACTOR)),
      );
    } finally {
      this.waiting -= size;
      paths.forEach(remove);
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

/** The path of each field's file. On any failure there are none. */
async function write(
  folder: string,
  contents: [string, string][],
  room: number,
): Promise<Map<string, string>> {
  const paths = new Map<string, string>();
  try {
    if (process.geteuid && (await stat(folder)).uid !== process.geteuid()) return paths;
    const { bavail, bsize } = await statfs(folder);
    if (bavail * bsize < room) return paths;
    for (const [field, content] of contents) {
      const path = join(folder, randomUUID());
      paths.set(field, path);
      await writeFile(path, decoded(content), { flag: "wx", mode: 0o600 });
    }
    return paths;
  } catch {
    paths.forEach(remove);
    return new Map();
  }
}

function* decoded(base64: string): Generator<Buffer> {
  for (let at = 0; at < base64.length; at += SLICE) {
    const slice = base64.slice(at, at + SLICE);
    const bytes = Buffer.from(slice, "base64");
    // Node decodes anything. What is not base64 must reach the sidecar as it is, to be refused.
    const endsEarly = at + SLICE < base64.length && slice.endsWith("=");
    if (endsEarly || bytes.toString("base64") !== slice) throw new Error("not base64");
    yield bytes;
  }
}

/** Awaits nothing, so that calls settle in the order of their replies. */
function remove(path: string): void {
  let descriptor: number | undefined;
  try {
    // Freeing a large file is slow. While it is open, that work falls to `close`, on another thread.
    descriptor = openSync(path, "r");
    unlinkSync(path);
  } catch {
    // It goes with the sidecar's folder.
  }
  if (descriptor !== undefined) close(descriptor, () => undefined);
}
