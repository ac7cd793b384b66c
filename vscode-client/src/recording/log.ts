/** One session's calls, as the scopes make them. */
import { randomUUID } from "node:crypto";
import { SidecarDied } from "../errors";
import type { Sidecar } from "../sidecar";
import type { Calls, Event, EventPayloads, GetMessages, Messages, NewEvent } from "../wire";

export type Format = NonNullable<GetMessages["format"]>;
/** With a format, `messages` is always there. */
export type History<F> = F extends Format ? Messages & { messages: unknown[] } : Messages;

type Params<M extends keyof Calls> = Omit<Calls[M]["params"], "session">;

export function newId(): string {
  return randomUUID().replaceAll("-", "");
}

/** It always has an id, so that it is safe to send again. */
export function event<T extends keyof EventPayloads>(
  type: T,
  payload: EventPayloads[T],
  turnId: string,
  id = newId(),
): NewEvent {
  return { type, payload, turnId, id };
}

export class Log {
  constructor(
    readonly sidecar: Sidecar,
    readonly session: string,
    readonly workspace?: string,
  ) {}

  of(session: string): Log {
    return new Log(this.sidecar, session, this.workspace);
  }

  sendOnce<M extends keyof Calls>(method: M, params: Params<M>): Promise<Calls[M]["result"]> {
    return this.sidecar.call(method, { ...params, session: this.session });
  }

  /** For a call that is safe to repeat. If the sidecar dies, the next process gets it. */
  async send<M extends keyof Calls>(method: M, params: Params<M>): Promise<Calls[M]["result"]> {
    try {
      return await this.sendOnce(method, params);
    } catch (error) {
      if (!(error instanceof SidecarDied)) throw error;
      return this.sendOnce(method, params);
    }
  }

  async append(...events: NewEvent[]): Promise<void> {
    await this.send("event/append", { events });
  }

  async newest(...types: string[]): Promise<Event | undefined> {
    return (await this.send("event/list", { types, newestFirst: true, limit: 1, raw: true })).events[0];
  }

  async history<F extends Format | undefined>(format?: F, maxBytes?: number): Promise<History<F>> {
    return (await this.send("session/messages", { format, maxBytes })) as History<F>;
  }

  async checkpoint(turnId: string, at: "start" | "end"): Promise<void> {
    const { workspace } = this;
    if (workspace) await this.send("checkpoint/create", { turnId, workspace, at, store: "private" });
  }

  /** Owns the session, which has just been opened, or else closes it again. */
  async own(): Promise<void> {
    try {
      await this.send("run/own", {});
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async letGo(): Promise<void> {
    try {
      await this.send("run/release", {});
    } finally {
      await this.close();
    }
  }

  async close(): Promise<void> {
    try {
      await this.sendOnce("session/close", {});
    } catch (error) {
      // The client counts the close even if the process died.
      if (!(error instanceof SidecarDied)) throw error;
    }
  }
}
