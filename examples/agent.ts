/**
 * A whole agent, with streaming, tools and a subagent. Kill it at any moment and run it again.
 *
 *     cd vscode-client
 *     npx tsx ../examples/agent.ts FOLDER "Count the words."    # a new turn
 *     npx tsx ../examples/agent.ts FOLDER                       # only finish what was left unfinished
 *
 * The model is scripted, so that no key is needed. `work` and `main` are all that concern the sidecar.
 */
import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Sidecar, type Turn } from "agent-sidecar-client";

async function work(turn: Turn, folder: string): Promise<void> {
  const { tools } = await turn.assistant(async (reply) => {
    for (const piece of model(turn.agent, (await turn.history("openai-chat")).messages))
      await (typeof piece === "string" ? reply.write(piece) : reply.tool(...piece));
    await reply.usage({ model: "scripted", input: 100, output: 10 });
  });
  for (const call of tools) {
    const delegate = (task: string) => call.subagent("counter", task, (child) => work(child, folder));
    await call.run(() => useTool(call.name, call.arguments, folder, delegate));
  }
  if (tools.length) await work(turn, folder);
}

export async function main(folder: string, prompts: string[], sidecar = new Sidecar()): Promise<void> {
  await sidecar.session({ id: `agent-${basename(folder)}`, workspace: folder }, async (session) => {
    for (const turn of await session.recover()) await turn.run(() => work(turn, folder));
    for (const prompt of prompts) await session.turn(prompt, (turn) => work(turn, folder));
  });
}

// The tools.

function useTool(name: string, args: unknown, folder: string, delegate: (task: string) => unknown): unknown {
  const { task, line } = args as { task: string; line: string };
  const report = join(folder, "report.md");
  switch (name) {
    case "delegate":
      return delegate(task);
    case "count_words":
      return countWords(folder);
    case "read_report":
      return existsSync(report) ? readFileSync(report, "utf8") : "(none)";
    case "append_to_report":
      appendFileSync(report, `${line}\n`);
      return "appended";
    default:
      throw new Error(`there is no tool named ${name}`);
  }
}

function countWords(folder: string): string {
  const count = (name: string) => readFileSync(join(folder, name), "utf8").match(/\S+/g)?.length ?? 0;
  const names = readdirSync(folder).filter((name) => name.endsWith(".txt"));
  return names
    .sort()
    .map((name) => `${name}: ${count(name)}`)
    .join(", ");
}

// The model. Like a real one, it knows only the messages that it is sent.

type Wish = [name: string, args: object];
type Answers = Map<string, string>;

interface Message {
  role: string;
  content: string | null;
  tool_calls?: { id: string; function: { name: string } }[];
  tool_call_id?: string;
}

function* model(agent: string | undefined, messages: unknown[]): Generator<string | Wish> {
  const { answers, wasCutOff } = thisTurn(messages as Message[]);
  const [text, wish] = agent ? asCounter(answers, wasCutOff) : asLead(answers);
  for (const piece of [text.slice(0, text.length / 2), text.slice(text.length / 2)]) {
    screen.write(piece);
    yield piece;
  }
  screen.write("\n");
  if (wish) yield wish;
}

/** What each tool answered since the last prompt, and whether the last one was cut off. */
function thisTurn(messages: Message[]): { answers: Answers; wasCutOff: boolean } {
  const names = new Map<string | undefined, string>();
  const answers: Answers = new Map();
  let wasCutOff = false;
  for (const { role, content, tool_calls = [], tool_call_id } of messages) {
    if (role === "user" && !content?.startsWith("[")) answers.clear(); // a note starts with a bracket
    for (const call of tool_calls) names.set(call.id, call.function.name);
    if (role !== "tool") continue;
    wasCutOff = content?.includes("interrupted") ?? false;
    if (wasCutOff) answers.delete("read_report");
    else answers.set(names.get(tool_call_id) ?? "", content ?? "");
  }
  return { answers, wasCutOff };
}

function asLead(answers: Answers): [string, Wish?] {
  if (answers.has("delegate")) return ["The report is up to date. Done."];
  return ["I will ask a counter.", ["delegate", { task: "Add the counts to report.md." }]];
}

function asCounter(answers: Answers, wasCutOff: boolean): [string, Wish?] {
  const line = answers.get("count_words");
  if (line === undefined) return ["Counting.", ["count_words", {}]];
  if (wasCutOff) return ["That may have taken effect, so I will look.", ["read_report", {}]];
  if (!answers.has("append_to_report") && !answers.get("read_report")?.includes(line)) {
    return ["Writing.", ["append_to_report", { line }]];
  }
  return [`I counted ${line}.`];
}

/** Where the answers are shown. */
export const screen = { write: (text: string) => void process.stdout.write(text) };

if (require.main === module) {
  const [folder, ...prompts] = process.argv.slice(2);
  if (!folder) throw new Error("usage: agent.ts FOLDER [PROMPT...]");
  void main(resolve(folder), prompts);
}
