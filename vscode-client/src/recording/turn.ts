/** A turn, and its tool calls. A subagent's work is a turn again. */
import type { ToolResultPayload, TurnEndPayload } from "../wire";
import { copyAsJson, titleOf } from "./content";
import { Edits } from "./edits";
import { event, type Format, type History, type Log, newId } from "./log";
import { callEvent, recordReply, type Reply } from "./reply";
import { type Failure, Scope } from "./scope";
import { deliver, startChild } from "./subagents";

/** What differs between a new turn, a recovered one and a subagent's. */
export interface TurnSetup {
  log: Log;
  id: string;
  agent?: string;
  outer: Scope;
  begin?: () => Promise<void>;
  end: (outcome: TurnEndPayload["outcome"]) => Promise<void>;
}

/** One prompt and all that follows from it. */
export class Turn {
  readonly id: string;
  /** The id of its session. */
  readonly session: string;
  /** A subagent's name. The session's own turn has none. */
  readonly agent: string | undefined;
  private readonly scope = new Scope("turn");
  private structured: unknown;

  constructor(private readonly setup: TurnSetup) {
    this.id = setup.id;
    this.session = setup.log.session;
    this.agent = setup.agent;
  }

  /** Set it to give a subagent's parent a structured result. */
  get output(): unknown {
    return this.structured;
  }

  set output(value: unknown) {
    this.structured = value === undefined ? undefined : copyAsJson(value);
  }

  /** Goes on with a turn that `Session.recover` gave, and records how it ends. */
  run<T>(body: (turn: Turn) => T | Promise<T>): Promise<T> {
    const { outer, begin } = this.setup;
    return outer.within(() => this.scope.run({ begin, body: () => body(this), end: (how) => this.end(how) }));
  }

  /** What to send to the model. With a `format`, `messages` is in that API's shape. */
  history<F extends Format | undefined = undefined>(format?: F, maxBytes?: number): Promise<History<F>> {
    return this.setup.log.history(format, maxBytes);
  }

  /** Records one answer of the model. When `body` ends, it is stored whole, with its calls, in one write. */
  assistant(body: (reply: Reply) => unknown): Promise<Reply> {
    return this.scope.within(() => recordReply(this.setup.log, this.id, this.makeCall.bind(this), body));
  }

  /** Runs a call that no reply has named, as `ToolCall.run` does. */
  tool<T>(name: string, args: unknown, body: (call: ToolCall) => T | Promise<T>, id?: string): Promise<T> {
    const call: ToolCall = this.makeCall(
      () => this.setup.log.append(callEvent(call, this.id)),
      name,
      args,
      id,
    );
    return call.run(body);
  }

  private makeCall(begin: CallSetup["begin"], name: string, args?: unknown, id?: string): ToolCall {
    const setup = { log: this.setup.log, turnId: this.id, outer: this.scope, begin };
    return new ToolCall(setup, id || `call_${newId()}`, name, args ?? {});
  }

  private async end(failure?: Failure): Promise<void> {
    const outcome = !failure ? "completed" : failure.isAbort ? "aborted" : "failed";
    const ending = { outcome, error: failure?.description, output: this.output ?? undefined } as const;
    await this.setup.log.append(event("turn_end", ending, this.id));
    await this.setup.end(outcome);
  }
}

interface CallSetup {
  log: Log;
  turnId: string;
  outer: Scope;
  /** Makes sure that the call is on disk. */
  begin: () => Promise<void> | void;
}

/** One call of a tool, which is on disk before its body runs. */
export class ToolCall {
  readonly arguments: unknown;
  private readonly scope = new Scope("tool call");
  private readonly edits: Edits;
  private answer?: Pick<ToolResultPayload, "output" | "status">;

  constructor(
    private readonly setup: CallSetup,
    readonly id: string,
    readonly name: string,
    args: unknown,
  ) {
    this.arguments = args;
    this.edits = new Edits(setup.log);
  }

  /** Runs the tool. What `body` returns is the result, unless `result` or a subagent has set one. */
  run<T>(body: (call: ToolCall) => T | Promise<T>): Promise<T> {
    const { outer, begin } = this.setup;
    const answering = async () => {
      const returned = await body(this);
      if (!this.answer && returned !== undefined) this.result(returned);
      return returned;
    };
    return outer.within(() => this.scope.run({ begin, body: answering, end: (how) => this.end(how) }));
  }

  /**
   * Names a file before changing it, so that the change is stored as this call's.
   * A relative path starts at the workspace, if there is one.
   */
  edit(path: string): void {
    this.scope.requireOpen();
    this.edits.note(path);
  }

  /** Sets what the model is told: text, a list of content blocks, or any other JSON value. */
  result(output: unknown, options: { error?: boolean } = {}): void {
    this.scope.requireOpen();
    this.answer = { output: copyAsJson(output ?? null), status: options.error ? "error" : "ok" };
  }

  /**
   * Runs a subagent's turn, whose answer becomes this call's result.
   * With `fork` it begins with this session's history.
   */
  subagent<T>(
    agent: string,
    task: string,
    body: (child: Turn) => T | Promise<T>,
    options: { tools?: readonly unknown[]; outputSchema?: unknown; fork?: boolean } = {},
  ): Promise<T> {
    const { tools = [], outputSchema, fork } = options;
    const { log: parent, turnId } = this.setup;
    return this.scope.within(async () => {
      const forkThread = fork ? parent.session : undefined;
      const title = titleOf(task) || agent;
      const log = await startChild(parent, { agent, title, toolCallId: this.id, forkThread });
      const id = newId();
      const begin = async () => {
        await parent.append(event("specialist_start", { jobId: log.session, toolCallId: this.id }, turnId));
        const init = event("session_init", { agent, task, tools: [...tools], outputSchema }, id);
        await log.append(init, event("message", { role: "user", content: task }, id));
      };
      const end = async (outcome: string) => {
        this.answer = {
          output: await deliver(log, outcome),
          status: outcome === "completed" ? "ok" : "error",
        };
      };
      try {
        return await new Turn({ log, id, agent, outer: this.scope, begin, end }).run(body);
      } finally {
        await log.letGo();
      }
    });
  }

  private async end(failure?: Failure): Promise<void> {
    const { log, turnId } = this.setup;
    const { output, status } = failure
      ? ({ output: failure.description, status: failure.isAbort ? "interrupted" : "error" } as const)
      : (this.answer ?? { output: "", status: "ok" });
    try {
      await this.edits.store(turnId, this.id);
    } finally {
      const result = { toolCallId: this.id, name: this.name, status, output: output ?? "null" };
      await log.append(event("tool_result", result, turnId));
    }
  }
}
