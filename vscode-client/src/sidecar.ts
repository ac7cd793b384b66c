/** Typed calls, in order, to a process that is started on first use and replaced when it dies. */
import { setTimeout as sleep } from "node:timers/promises";
import { CancellationTokenSource, Emitter, ProgressType, ResponseError } from "vscode-jsonrpc/node";
import { Connection } from "./connection";
import { SidecarDied, SidecarError } from "./errors";
import type { Event, IDisposable } from "./events";
import { defaultCommand } from "./installation";
import { ContentFiles } from "./large";
import { resolveDataDir, sessionId } from "./names";
import { type Session, type SessionOptions, Sessions } from "./recording/session";
import { RenewableState } from "./renewal";
import type { Calls, Hooks, Notices } from "./wire";

export interface SidecarOptions {
  /**
   * The executable, or a function that is asked for it at each start. Default: `agent-sidecar` on
   * PATH, or else the one that `installSidecar()` installed.
   */
  command?: string | (() => Promise<string>);
  /** What comes between the executable and `serve`, such as `-m agent_sidecar`. */
  args?: readonly string[];
  dataDir?: string;
  /** The host's name. Clean-up takes only the sessions made under it. */
  name?: string;
  env?: NodeJS.ProcessEnv;
  willDeleteTimeoutMs?: number;
  /** The host's own providers, whose requests a listener of `sandbox/provide` answers. */
  sandboxProviders?: readonly { provider: string; capabilities?: string[]; timeoutMs?: number }[];
  /** Gets the sidecar's log, line by line. Default: this process's stderr. */
  log?: (line: string) => void;
}

export interface Progress {
  message?: string;
  percentage?: number;
}

export interface CallOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** The part of the answer to `initialize` that matters here. An older sidecar lacks it. */
interface Offered {
  capabilities?: { experimental?: { agentSessions?: { contentFolder?: string } } };
}

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
const HEALTHY_AFTER_MS = 10_000;
const UNPROMPTED_TRIES = 8;
/** The sidecar goes by `data.kind` where it does not know the code. */
const UNKNOWN_ERROR = -32099;
const PROGRESS = new ProgressType<Progress>();

export class Sidecar {
  readonly dataDir: string;
  private readonly restarted = new Emitter<void>();
  /** Fires once a new process has taken up the open sessions. Notices may have been missed. */
  readonly onDidRestart: Event<void> = this.restarted.event;
  private readonly deleted = new Emitter<string>();
  /** Fires with the id of a session that this host has deleted, and so closed. */
  readonly onDidDelete: Event<string> = this.deleted.event;
  private readonly log: (line: string) => void;
  private readonly renewable = new RenewableState();
  private readonly listeners = new Set<{ method: string; handle: (params: never) => unknown }>();
  private readonly pending = new Map<Promise<unknown>, { method: string; session?: string }>();
  private readonly sessions = new Sessions(this, (line) => this.log(line));
  private ready?: Promise<Connection>;
  private connection?: Connection;
  private failures = 0;
  private tokens = 0;
  private disposal?: Promise<void>;
  private isClosed = false;

  constructor(private readonly options: SidecarOptions = {}) {
    this.dataDir = resolveDataDir(options.dataDir, options.env ?? process.env);
    this.log = options.log ?? ((line) => console.error(line));
  }

  get pid(): number | undefined {
    return this.connection?.pid;
  }

  /**
   * Creates or resumes a session, and owns it while `body` runs.
   *
   * With a `workspace`, each turn gets a private checkpoint at its start and at its end.
   */
  session<T>(options: SessionOptions, body: (session: Session) => T | Promise<T>): Promise<T> {
    return this.sessions.run(options, body);
  }

  /**
   * Calls a method with the wire's own values: bytes in base64, and null for nothing.
   *
   * A call that waits for a process goes to the next one. One that has been sent is never sent
   * again, since it may have taken effect: it rejects with `SidecarDied`.
   */
  call<M extends keyof Calls>(
    method: M,
    params: Calls[M]["params"],
    options: CallOptions = {},
  ): Promise<Calls[M]["result"]> {
    const given = (params as { session?: unknown }).session;
    const session = typeof given === "string" ? sessionId(given) : undefined;
    const reply = this.send(method, session, params, options);
    const settled = reply
      .catch(() => undefined)
      .then(() => {
        this.pending.delete(settled);
        this.keepAliveIfBusy();
      });
    this.pending.set(settled, { method, session });
    this.keepAliveIfBusy();
    return reply.then((result) => result as Calls[M]["result"]);
  }

  /**
   * Listens to a notice or a hook. `session/willDelete` is answered once every listener's promise
   * settles. Any other hook is answered with what its newest listener returns or throws.
   */
  on<M extends keyof Notices>(method: M, handle: (params: Notices[M]) => unknown): IDisposable;
  on<M extends keyof Hooks>(method: M, handle: (params: Hooks[M]["params"]) => unknown): IDisposable;
  on(method: string, handle: (params: never) => unknown): IDisposable {
    const listener = { method, handle };
    this.listeners.add(listener);
    return { dispose: () => void this.listeners.delete(listener) };
  }

  /** Resolves once no call but a deletion is pending, on one session or on any. */
  async whenIdle(session?: string): Promise<void> {
    const id = session && sessionId(session);
    for (;;) {
      // A deletion may be waiting for the very listener that asks.
      const awaited = [...this.pending].filter(
        ([, call]) => call.method !== "session/delete" && (id === undefined || call.session === id),
      );
      if (!awaited.length) return;
      await Promise.all(awaited.map(([settled]) => settled));
    }
  }

  /** Waits for the pending calls, then ends the process. */
  dispose(): Promise<void> {
    return (this.disposal ??= (async () => {
      while (this.pending.size) await Promise.all(this.pending.keys());
      this.isClosed = true;
      await this.connection?.close();
    })());
  }

  private async send(
    method: keyof Calls,
    session: string | undefined,
    params: object,
    { signal, onProgress }: CallOptions,
  ): Promise<unknown> {
    const cancellation = new CancellationTokenSource();
    const cancel = () => cancellation.cancel();
    let progress: IDisposable | undefined;
    try {
      const connection = await this.started();
      if (signal?.aborted) throw new SidecarError("the request was cancelled", "cancelled");
      signal?.addEventListener("abort", cancel);
      if (onProgress) {
        const workDoneToken = ++this.tokens;
        progress = connection.rpc.onProgress(PROGRESS, workDoneToken, onProgress);
        params = { ...params, workDoneToken };
      }
      const result = await connection.contentFiles.send(method, session, params, (sent) =>
        connection.request(method, sent, cancellation.token),
      );
      this.renewable.record(method, session, result);
      if (method === "session/delete" && session !== undefined) this.deleted.fire(session);
      return result;
    } catch (error) {
      if (error instanceof SidecarDied) this.renewable.letGo(method, session);
      throw error;
    } finally {
      signal?.removeEventListener("abort", cancel);
      progress?.dispose();
    }
  }

  private started(): Promise<Connection> {
    if (this.isClosed) return Promise.reject(new SidecarDied("the sidecar has been disposed"));
    return (this.ready ??= this.start().then(
      (connection) => {
        const since = Date.now();
        void connection.ended.then(() => this.lost(Date.now() - since > HEALTHY_AFTER_MS));
        return connection;
      },
      (error: unknown) => {
        this.lost(false);
        throw error;
      },
    ));
  }

  private async start(): Promise<Connection> {
    if (this.failures) await sleep(Math.min(FIRST_PAUSE_MS * 2 ** (this.failures - 1), LONGEST_PAUSE_MS));
    const {
      env = process.env,
      command = () => defaultCommand(env),
      args = [],
      name,
      willDeleteTimeoutMs,
      sandboxProviders,
    } = this.options;
    const executable = typeof command === "string" ? command : await command();
    if (this.isClosed) throw new SidecarDied("the sidecar has been disposed");
    const isRestart = this.connection !== undefined;
    const connection = new Connection(
      executable,
      [...args, "serve", "--data-dir", this.dataDir],
      env,
      this.log,
    );
    this.connection = connection;
    connection.rpc.onNotification((method, params) => void this.tell(method, params));
    connection.rpc.onRequest((method: string, params: unknown) =>
      method === "session/willDelete" ? this.tell(method, params) : this.ask(method, params),
    );
    try {
      const offered = (await connection.request("initialize", {
        processId: process.pid,
        clientInfo: name === undefined ? undefined : { name },
        capabilities: { experimental: { agentSessions: { willDelete: true } } },
        initializationOptions: { willDeleteTimeoutMs, sandboxProviders },
      })) as Offered | null;
      connection.contentFiles = new ContentFiles(
        offered?.capabilities?.experimental?.agentSessions?.contentFolder,
      );
      await connection.notify("initialized", {});
      await this.renewable.renew(connection, this.log);
    } catch (error) {
      await connection.close();
      throw error;
    }
    this.keepAliveIfBusy();
    if (isRestart) setImmediate(() => void this.restarted.fire());
    return connection;
  }

  private lost(wasHealthy: boolean): void {
    this.ready = undefined;
    this.failures = wasHealthy ? 1 : this.failures + 1;
    // An open session is safe from other hosts' deletions only while some process holds it.
    if (!this.disposal && !this.renewable.isEmpty && this.failures <= UNPROMPTED_TRIES) {
      this.started().catch((error: unknown) => this.log(String(error)));
    }
  }

  private async tell(method: string, params: unknown): Promise<null> {
    const listeners = [...this.listeners].filter((listener) => listener.method === method);
    const outcomes = await Promise.allSettled(
      listeners.map(async ({ handle }) => await handle(params as never)),
    );
    for (const outcome of outcomes) {
      if (outcome.status === "rejected")
        this.log(`a listener of ${method} failed: ${String(outcome.reason)}`);
    }
    return null;
  }

  private async ask(method: string, params: unknown): Promise<unknown> {
    const listener = [...this.listeners].reverse().find((one) => one.method === method);
    try {
      if (!listener) throw new SidecarError(`this host does not answer ${method}`, "methodNotFound");
      return (await listener.handle(params as never)) ?? null;
    } catch (error) {
      this.log(`could not answer ${method}: ${String(error)}`);
      const known =
        error instanceof SidecarError ? error : new SidecarError("the listener threw", "internal");
      throw new ResponseError(known.code ?? UNKNOWN_ERROR, known.message, { kind: known.kind });
    }
  }

  private keepAliveIfBusy(): void {
    this.connection?.keepAlive(this.isClosed || this.pending.size > 0 || this.renewable.hasSubscriptions);
  }
}
