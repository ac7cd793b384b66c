/** VS Code's recorded answers, through the library and a real sidecar. */
import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { URI } from "vscode-uri";
import type { ISessionDatabase } from "../src";
import { start } from "./support";

interface Step {
  op: string;
  args: Record<string, unknown>;
  result?: unknown;
}

const RECORDINGS = join(__dirname, "../../../shared/data/vscode");
const skip = !existsSync(RECORDINGS) && "the recordings are not beside the checkout, in ../shared/data";

/** A recorded value as the library takes and gives it. */
function native(value: unknown, key = ""): unknown {
  if (value === null) return undefined;
  if (key === "draft") return value;
  if (key === "mapping") return new Map(Object.entries(value as object));
  if (key === "uri" || key === "chat") return URI.parse(value as string);
  if (key.endsWith("Content")) return new Uint8Array(Buffer.from(value as string, "base64"));
  if (Array.isArray(value)) return value.map((item) => native(item));
  if (typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, native(field, name)]));
}

/** Whether VS Code, which renames pair by pair, may answer differently from here on. */
function overlaps({ op, args }: Step): boolean {
  const pairs = op === "remapTurnIds" ? Object.entries(args.mapping as Record<string, string>) : [];
  return pairs.some(([from, to]) => pairs.some((other) => other[0] !== from && other.includes(to)));
}

async function replay(database: ISessionDatabase, name: string, steps: Step[]): Promise<void> {
  const operations = database as unknown as Record<string, (...args: unknown[]) => Promise<unknown>>;
  for (const [index, step] of steps.entries()) {
    if (name.endsWith("-overlap") && overlaps(step)) return;
    const answer = await operations[step.op]?.(...(Object.values(native(step.args) as object) as unknown[]));
    assert.ok(step.op in database && "result" in step, `${name}: ${step.op}`);
    const expected = native(step.result, step.op === "getChatDraft" ? "draft" : "");
    assert.deepEqual(answer, expected, `${name}, step ${index}: ${step.op}`);
  }
}

test("every trace gives VS Code's answers", { skip }, async (context) => {
  const service = start(context);
  const lines = readFileSync(join(RECORDINGS, "traces.jsonl"), "utf8").trim().split("\n");
  assert.ok(lines.length >= 60);
  for (const { name, steps } of lines.map((line) => JSON.parse(line) as { name: string; steps: Step[] })) {
    const reference = service.openDatabase(URI.parse(`copilot:/${name}`));
    await replay(reference.object, name, steps);
    reference.dispose();
  }
});

test("each of VS Code's files is adopted and reads back", { skip }, async (context) => {
  const service = start(context, {}, true);
  for (let version = 1; version <= 13; version++) {
    const session = URI.parse(`copilot:/v${version}`);
    const folder = service.getSessionDataDir(session).fsPath;
    mkdirSync(folder, { recursive: true });
    copyFileSync(join(RECORDINGS, `v${version}.db`), join(folder, "session.db"));
    const { steps } = JSON.parse(readFileSync(join(RECORDINGS, `v${version}.json`), "utf8")) as {
      steps: Step[];
    };
    await replay(service.openDatabase(session).object, `v${version}`, steps);
  }
});
