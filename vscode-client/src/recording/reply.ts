/** One answer of the model, as it streams in. */
import type { NewEvent, ReasoningPayload } from "../wire";
import { event, type Log, newId } from "./log";
import { Scope } from "./scope";
import type { ToolCall } from "./turn";

/** Its writes are stored in order, and before its end, whether or not they are awaited. */
export interface Reply {
  /** What was written so far. */
  readonly text: string;
  /** The calls that it asks for. Run them once it has ended. */
  readonly tools: readonly ToolCall[];
  /** Adds to the answer. The text is on disk when this resolves. */
  write(text: string): Promise<void>;
  /** Stores a whole block of thought, before the text. */
  reasoning(text: string, proof?: Omit<ReasoningPayload, "content">): Promise<void>;
  /** Stores what the request used. `input` leaves out the cached tokens. */
  usage(used: {
    input?: number;
    output?: number;
    cacheRead?: number;
    cacheWrite?: number;
    cost?: number;
    model?: string;
  }): Promise<void>;
  /** Names a call that the model asks for. Pass the model's own `id`. */
  tool(name: string, args?: unknown, id?: string): ToolCall;
}

/** Makes a call whose run begins with `begin`. */
type MakeCall = (begin: () => void, ...named: Parameters<Reply["tool"]>) => ToolCall;

export function callEvent(call: ToolCall, turnId: string): NewEvent {
  return event("tool_call", { id: call.id, name: call.name, arguments: call.arguments }, turnId);
}

export async function recordReply(
  log: Log,
  turnId: string,
  makeCall: MakeCall,
  body: (reply: Reply) => unknown,
): Promise<Reply> {
  const scope = new Scope("reply");
  const messageId = newId();
  const tools: ToolCall[] = [];
  let text = "";
  let isStored = false;
  let last: Promise<unknown> = Promise.resolve();

  // One at a time, so that a write that is sent again after a death keeps its place.
  const append = (one: NewEvent) =>
    scope.within(() => {
      const stored = last.then(() => log.append(one));
      last = stored.catch(() => undefined);
      return stored;
    });
  const requireStored = () => {
    if (!isStored) throw new Error("a reply's call is on disk, and may run, once the reply has ended");
  };
  const reply: Reply = {
    tools,
    get text() {
      return text;
    },
    async write(content) {
      scope.requireOpen();
      if (!content) return;
      text += content;
      await append(event("message_delta", { messageId, content }, turnId));
    },
    reasoning: (content, proof) => append(event("reasoning", { ...proof, content }, turnId)),
    usage({ input = 0, output = 0, cacheRead, cacheWrite, cost, model }) {
      const cached = { cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite };
      const used = { model, inputTokens: input, outputTokens: output, ...cached, cost };
      return append(event("provider_usage", used, turnId));
    },
    tool(...named) {
      scope.requireOpen();
      const call = makeCall(requireStored, ...named);
      tools.push(call);
      return call;
    },
  };

  await scope.run({
    body: () => body(reply),
    async end(failure) {
      if (failure) {
        // What was written stays partial, so the turn is still open for another try.
        tools.length = 0;
        return;
      }
      const stopReason = tools.length ? "tool_use" : "stop";
      const said = event("message", { role: "assistant", content: text, stopReason }, turnId, messageId);
      await log.append(said, ...tools.map((call) => callEvent(call, turnId)));
      isStored = true;
    },
  });
  return reply;
}
