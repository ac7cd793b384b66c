/** A session that this host runs, and what a killed host left unfinished in it. */
import { realpath } from "node:fs/promises";
import { SidecarError } from "../errors";
import { sessionId } from "../names";
import type { Sidecar } from "../sidecar";
import type { RestoreEntry, Rewound, Turn as ListedTurn } from "../wire";
import { fieldsOf, stringOf, titleOf } from "./content";
import { event, type Format, type History, Log, newId } from "./log";
import { Scope } from "./scope";
import { deliver } from "./subagents";
import { Turn } from "./turn";

export interface SessionOptions {
  /** An id or a session URI. Default: a fresh id. */
  id?: string;
  /** The folder that the agent works in. */
  workspace?: string;
  /** Default: the start of the first prompt. */
  title?: string;
}

/** The sessions that one client runs. */
export class Sessions {
  /** The sidecar refuses only another process, so a second scope in this one is refused here. */
  private readonly running = new Set<string>();

  constructor(
    private readonly sidecar: Sidecar,
    private readonly warn: (line: string) => void,
  ) {}

  async run<T>(options: SessionOptions, body: (session: Session) => T | Promise<T>): Promise<T> {
    const { title, workspace } = options;
    const id = sessionId(options.id ?? newId());
    if (this.running.has(id)) throw new SidecarError(`this host is running session ${id}`, "alreadyClaimed");
    this.running.add(id);
    try {
      const log = new Log(this.sidecar, id, workspace === undefined ? undefined : await realpath(workspace));
      const scope = new Scope("session");
      const held = new Set([log]);
      return await scope.run({
        async begin() {
          await log.send("session/open", { title, cwd: log.workspace });
          await log.own();
        },
        body: () => body(new Session({ log, scope, held, warn: this.warn }, Boolean(title))),
        end: async () => void (await Promise.all([...held].map((one) => one.letGo()))),
      });
    } finally {
      this.running.delete(id);
    }
  }
}

interface SessionSetup {
  log: Log;
  scope: Scope;
  /** What is let go at the end: this session, and the children that were claimed with it. */
  held: Set<Log>;
  warn: (line: string) => void;
}

/** A session that is open and owned for as long as its callback runs. */
export class Session {
  readonly id: string;
  private readonly log: Log;
  private mayRecover = true;

  constructor(
    private readonly setup: SessionSetup,
    private hasTitle: boolean,
  ) {
    this.log = setup.log;
    this.id = setup.log.session;
  }

  /** Records a new turn. `prompt` is text or a list of content blocks. */
  turn<T>(
    prompt: string | readonly unknown[],
    body: (turn: Turn) => T | Promise<T>,
    id?: string,
  ): Promise<T> {
    const turnId = id || newId();
    this.mayRecover = false;
    return this.ownTurn(turnId, () => this.begin(turnId, prompt)).run(body);
  }

  /**
   * The turns that a killed host left unfinished. Go on with each in order, by its `run`.
   *
   * Subagents come before their parents, so a parent's history has their answers. A call that had no
   * result is never run again: the model is told that it was interrupted. A turn that was recovered
   * three times in vain is left alone, unless `force` is set.
   */
  recover(options: { force?: boolean } = {}): Promise<Turn[]> {
    const { force } = options;
    return this.setup.scope.within(async () => {
      if (!this.mayRecover) throw new Error("recover once, and before any new turn");
      this.mayRecover = false;
      const plan = await this.log.send("restore/plan", { force });
      for (const { session, reason } of plan.skipped) {
        if (reason === "too_many_attempts")
          this.setup.warn(`session ${session} is not recovered again without force`);
      }
      if (!plan.restore.length && !plan.undelivered.length) return [];
      const { restore, undelivered } = await this.log.send("restore/claim", { claimId: newId(), force });
      for (const { session, reason } of undelivered) await this.endChild(await this.hold(session), reason);
      const turns = [];
      const children = restore.filter(({ session }) => session !== this.id);
      for (const entry of children.reverse()) turns.push(await this.resumeChild(entry));
      if (children.length < restore.length) turns.push(await this.resumeOwn());
      return turns;
    });
  }

  /** What to send to the model. With a `format`, `messages` is in that API's shape. */
  history<F extends Format | undefined = undefined>(format?: F, maxBytes?: number): Promise<History<F>> {
    return this.log.history(format, maxBytes);
  }

  /** Copies the session through a turn, or whole. Resolves to the copy's id. Turns keep theirs. */
  async fork(at?: Turn | ListedTurn | string, id?: string): Promise<string> {
    const turns = await this.log.send("turn/list", {});
    const turnIdMapping = Object.fromEntries(turns.map(({ turnId }) => [turnId, turnId]));
    const throughTurnId = at && idOf(at);
    return (await this.log.sendOnce("session/fork", { newSession: id, throughTurnId, turnIdMapping }))
      .session;
  }

  /** Takes files and conversation back to the end of a turn, or to its start. */
  async rewind(
    to: Turn | ListedTurn | string,
    options: { at?: "start" | "end"; force?: boolean } = {},
  ): Promise<Rewound> {
    const { at = "end", force } = options;
    return this.log.sendOnce("session/rewind", { turnId: idOf(to), at, force });
  }

  private ownTurn(id: string, begin?: () => Promise<void>): Turn {
    const { log, scope } = this.setup;
    return new Turn({ log, id, outer: scope, begin, end: () => log.checkpoint(id, "end") });
  }

  private async begin(turnId: string, prompt: unknown): Promise<void> {
    const title = !this.hasTitle && titleOf(prompt);
    if (title) {
      await this.log.send("session/open", { title }); // which never replaces a title
      await this.log.close();
      this.hasTitle = true;
    }
    await this.log.append(event("message", { role: "user", content: prompt }, turnId));
    try {
      await this.log.checkpoint(turnId, "start");
    } catch (error) {
      if (error instanceof SidecarError) {
        await this.log.append(event("turn_end", { outcome: "failed", error: error.message }, turnId));
      }
      throw error;
    }
  }

  private async resumeOwn(): Promise<Turn> {
    const { id, isAtPrompt } = await lastTurn(this.log);
    // If the kill came before the first checkpoint, nothing has run yet and this one stands in.
    if (isAtPrompt) await this.log.checkpoint(id, "start");
    return this.ownTurn(id);
  }

  private async resumeChild({ session, init }: RestoreEntry): Promise<Turn> {
    const log = await this.hold(session);
    const { id } = await lastTurn(log);
    const agent = stringOf(fieldsOf(init).agent) ?? "";
    return new Turn({ log, id, agent, outer: this.setup.scope, end: (how) => this.endChild(log, how) });
  }

  private async hold(child: string): Promise<Log> {
    const log = this.log.of(child);
    await log.send("session/open", { create: false });
    await log.own();
    this.setup.held.add(log);
    return log;
  }

  private async endChild(child: Log, outcome: string): Promise<void> {
    await deliver(child, outcome);
    this.setup.held.delete(child);
    await child.letGo();
  }
}

async function lastTurn(log: Log): Promise<{ id: string; isAtPrompt: boolean }> {
  const last = await log.newest("message", "tool_call", "tool_result");
  const isAtPrompt = last?.type === "message" && fieldsOf(last.payload).role === "user";
  return { id: last?.turnId ?? newId(), isAtPrompt };
}

/** With no id, a fork would be whole, and a rewind would take back the last turn's files. */
function idOf(turn: Turn | ListedTurn | string): string {
  const id: unknown = typeof turn === "string" ? turn : ((turn as ListedTurn).turnId ?? (turn as Turn).id);
  if (typeof id !== "string") throw new TypeError("expected a turn or its id");
  return id;
}
