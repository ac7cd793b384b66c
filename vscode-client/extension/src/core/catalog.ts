/** The sessions that belong to some folders, with their forks and subagents. */

import { realpath } from "node:fs/promises";
import path from "node:path";

import type { Sidecar, wire } from "../../../src";

export class Catalog {
  private sessions = new Map<string, wire.SessionInfo>();
  private folders: string[] = [];
  /** The shown sessions by parent, the last written first. */
  private families = new Map<string | undefined, wire.SessionInfo[]>();
  unreadable: wire.UnreadableSession[] = [];
  /** Whether the next load shows every session, whatever its folder. */
  showsAll = false;

  constructor(private readonly sidecar: Sidecar) {}

  /** Without folders, every session is shown. */
  async load(folders: string[]): Promise<void> {
    const real = await Promise.all(folders.map((folder) => realpath(folder).catch(() => folder)));
    this.folders = [...folders, ...real];
    await this.list();
  }

  private async list(): Promise<void> {
    const sessions = new Map<string, wire.SessionInfo>();
    let cursor: string | undefined;
    do {
      const page: wire.SessionPage = await this.sidecar.call("session/list", {
        cursor,
        limit: 1000,
        hideEmpty: true,
      });
      for (const info of page.sessions) sessions.set(info.session, info);
      if (!cursor) this.unreadable = page.unreadable ?? [];
      cursor = page.nextCursor ?? undefined;
    } while (cursor);
    this.sessions = sessions;
    this.arrange();
  }

  /** Reads some sessions again, and says whether any of them is or was shown. */
  async update(ids: string[]): Promise<boolean> {
    const anyShown = () => this.all().some(({ session }) => ids.includes(session));
    const wasShown = anyShown();
    if (ids.some((session) => !this.sessions.has(session))) {
      await this.list(); // Only the list tells whether a new one is an empty import.
      return wasShown || anyShown();
    }
    for (const session of ids) {
      const info = await this.sidecar.call("session/info", { session });
      if (info) this.sessions.set(session, info);
      else this.sessions.delete(session);
    }
    this.arrange();
    return wasShown || anyShown();
  }

  clear(): void {
    this.sessions.clear();
    this.arrange();
  }

  all(): wire.SessionInfo[] {
    return [...this.families.values()].flat().sort(lastWrittenFirst);
  }

  /** The last at work in one of the folders, subagents aside. A fork in which nothing has happened comes last. */
  latest(): wire.SessionInfo | undefined {
    const here = this.all().filter((info) => info.kind !== "child" && this.ranHere(info));
    return here.sort((one, other) => workedAt(other) - workedAt(one) || one.createdAt - other.createdAt)[0];
  }

  /** A session's forks and subagents, or with no parent the top level. */
  under(parent?: string): wire.SessionInfo[] {
    return this.families.get(parent) ?? [];
  }

  private arrange(): void {
    this.families = new Map();
    for (const info of [...this.sessions.values()].sort(lastWrittenFirst)) {
      if (!this.isShown(info)) continue;
      const parent = this.parentOf(info);
      const key = parent && this.isShown(parent) ? parent.session : undefined;
      const siblings = this.families.get(key) ?? [];
      siblings.push(info);
      this.families.set(key, siblings);
    }
  }

  /**
   * One that is younger than its fork has only reused the id of a deleted parent. A subagent may well
   * be the older: some agents start theirs before the first prompt.
   */
  private parentOf(info: wire.SessionInfo): wire.SessionInfo | undefined {
    const parent = this.sessions.get(info.parent ?? "");
    if (!parent || this.isOwnAncestor(info)) return undefined;
    return info.kind === "child" || parent.createdAt <= info.createdAt ? parent : undefined;
  }

  private isOwnAncestor({ session, parent }: wire.SessionInfo): boolean {
    const seen = new Set<string>();
    for (let id = parent; id && !seen.has(id); id = this.sessions.get(id)?.parent) seen.add(id);
    return seen.has(session);
  }

  /** A session that names no folder goes with its parent, or else belongs everywhere if it has a title. */
  private isShown(info: wire.SessionInfo): boolean {
    if (this.showsAll) return true;
    const parent = this.parentOf(info);
    if (info.kind === "child" && !parent) return false;
    if (this.folders.length === 0 || this.ranHere(info)) return true;
    return parent ? this.isShown(parent) : !info.cwd && !!info.title;
  }

  private ranHere({ cwd }: wire.SessionInfo): boolean {
    return !!cwd && this.folders.some((folder) => contains(folder, cwd));
  }
}

function lastWrittenFirst(one: wire.SessionInfo, other: wire.SessionInfo): number {
  return other.updatedAt - one.updatedAt;
}

function contains(folder: string, inner: string): boolean {
  const relative = path.relative(folder, inner);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}

/** The events of a hand-over have the time at which it was written, but are no work. */
function workedAt(info: wire.SessionInfo): number {
  return info.kind === "fork" && info.activeAt === info.createdAt ? 0 : (info.activeAt ?? info.updatedAt);
}
