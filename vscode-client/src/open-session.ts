/** One `session/open` and its `session/close`, with calls that need not wait for either. */
import { SidecarError } from "./errors";
import type { Sidecar } from "./sidecar";
import type { Calls } from "./wire";

type Result<T> = null extends T ? Exclude<T, null> | undefined : T;

export class OpenSession {
  isClosed = false;
  private hasOpened = false;
  private opening?: Promise<boolean>;

  constructor(
    private readonly sidecar: Sidecar,
    readonly id: string,
    private readonly how: Omit<Calls["session/open"]["params"], "session">,
  ) {}

  /** Resolves to whether the session is there. After a failure, the next use tries again. */
  open(): Promise<boolean> {
    if (!this.opening) {
      this.opening = this.sidecar.call("session/open", { ...this.how, session: this.id }).then(Boolean);
      this.opening.then(
        () => (this.hasOpened = true),
        () => (this.opening = undefined),
      );
    }
    return this.opening;
  }

  async call<M extends keyof Calls>(
    method: M,
    params: Omit<Calls[M]["params"], "session">,
  ): Promise<Result<Calls[M]["result"]>> {
    if (this.isClosed) throw new SidecarError("the session is closed", "sessionNotOpen");
    const opening = this.open();
    try {
      const result = await this.sidecar.call(method, { ...params, session: this.id });
      return (result ?? undefined) as Result<Calls[M]["result"]>;
    } catch (error) {
      await opening; // if that failed, its error says more
      throw error;
    }
  }

  /** An open that is still unanswered came after the deletion, and makes a new session. */
  noteDeleted(): void {
    this.isClosed ||= this.hasOpened;
  }

  whenIdle(): Promise<void> {
    return this.sidecar.whenIdle(this.id);
  }

  /** It never rejects: a session that could not be closed was not open. */
  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    if (this.opening) await this.sidecar.call("session/close", { session: this.id }).catch(() => undefined);
  }
}
