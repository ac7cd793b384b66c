/** What a process holds for its host, and the next one must take up: opens, ownership, subscriptions. */
import type { Connection } from "./connection";
import { SidecarDied } from "./errors";
import type { Calls, Opened, RestorePlan } from "./wire";

export class RenewableState {
  private readonly opens = new Map<string, number>();
  private readonly owned = new Set<string>();
  private readonly subscribed = new Set<string | undefined>();

  get hasSubscriptions(): boolean {
    return this.subscribed.size > 0;
  }

  get isEmpty(): boolean {
    return !this.opens.size && !this.subscribed.size;
  }

  /** A call has succeeded. */
  record(method: keyof Calls, session: string | undefined, result: unknown): void {
    if ((method === "session/open" || method === "run/prepare") && result) {
      const id = (result as Opened).session;
      this.opens.set(id, (this.opens.get(id) ?? 0) + 1);
      if (method === "run/prepare") this.owned.add(id);
    }
    if (method === "session/subscribe") this.subscribed.add(session);
    if (session !== undefined) {
      if (method === "session/delete") this.forget(session);
      if (["run/own", "restore/claim", "restore/claimTurn"].includes(method)) this.owned.add(session);
      if (method === "restore/claim")
        (result as RestorePlan).restore.forEach((e) => this.owned.add(e.session));
    }
    this.letGo(method, session);
  }

  /** A call that lets go of something counts even if the process died first. */
  letGo(method: keyof Calls, session: string | undefined): void {
    if (method === "session/unsubscribe") this.subscribed.delete(session);
    if (session === undefined) return;
    if (method === "run/release") this.owned.delete(session);
    if (method === "session/close") {
      const count = (this.opens.get(session) ?? 0) - 1;
      if (count > 0) this.opens.set(session, count);
      else this.opens.delete(session);
    }
  }

  /** What the new process refuses is logged and forgotten. */
  async renew(connection: Connection, log: (line: string) => void): Promise<void> {
    const renew = async (method: keyof Calls, params: object, forget: () => void) => {
      try {
        if ((await connection.request(method, params)) === null && method === "session/open") forget();
      } catch (error) {
        if (error instanceof SidecarDied) throw error;
        log(`${method} was not renewed: ${String(error)}`);
        forget();
      }
    };
    await Promise.all([
      ...[...this.opens].flatMap(([session, count]) =>
        Array.from({ length: count }, () =>
          renew("session/open", { session, create: false }, () => this.forget(session)),
        ),
      ),
      ...[...this.owned].map((session) => renew("run/own", { session }, () => this.owned.delete(session))),
      ...[...this.subscribed].map((session) =>
        renew("session/subscribe", { session }, () => this.subscribed.delete(session)),
      ),
    ]);
  }

  private forget(session: string): void {
    this.opens.delete(session);
    this.owned.delete(session);
  }
}
