/** The scenarios that both clients must pass. `tests/protocol/test_client_scenarios.py` says what a step is. */
import assert from "node:assert/strict";
import { EventEmitter, on } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Sidecar, SidecarError, type SidecarOptions, type wire } from "../src";
import { scratch } from "./support";

interface Step {
  call?: keyof wire.Calls;
  killDuring?: keyof wire.Calls;
  hears?: string;
  params?: never;
  gives?: unknown;
  fails?: string;
}

interface Scenario {
  options?: SidecarOptions;
  hooks?: Record<string, { returns?: unknown; throws?: wire.ErrorKind | null }>;
  steps: Step[];
}

const table = readFileSync(join(__dirname, "../../tests/protocol/client_scenarios.json"), "utf8");

/** `value` with only the fields that `like` has. */
function narrowed(value: unknown, like: unknown): unknown {
  if (Array.isArray(value) && Array.isArray(like)) return value.map((item, at) => narrowed(item, like[at]));
  if (!value || !like || typeof like !== "object") return value;
  const fields = value as Record<string, unknown>;
  return Object.fromEntries(Object.entries(like).map(([key, part]) => [key, narrowed(fields[key], part)]));
}

async function take(sidecar: Sidecar, step: Step, heard: Map<string, AsyncIterator<unknown[]>>) {
  const params = step.params ?? {};
  if (step.call) {
    const reply = sidecar.call(step.call, params);
    return step.fails ? assert.rejects(reply, { kind: step.fails }) : reply;
  }
  if (step.hears) return ((await heard.get(step.hears)?.next())?.value as unknown[])[0];
  const pid = sidecar.pid ?? assert.fail();
  process.kill(pid, "SIGSTOP");
  const reply = sidecar.call(step.killDuring ?? "session/list", params);
  setImmediate(() => process.kill(pid, "SIGKILL"));
  await assert.rejects(reply, { name: "SidecarDied" });
}

for (const [name, scenario] of Object.entries(JSON.parse(table) as Record<string, Scenario>)) {
  test(name, async (context) => {
    const sidecar = new Sidecar({ dataDir: scratch(), log: () => {}, ...scenario.options });
    context.after(() => sidecar.dispose());
    const messages = new EventEmitter();
    const heard = new Map<string, AsyncIterator<unknown[]>>();
    const answers: Scenario["hooks"] = { "session/changed": {}, ...scenario.hooks };
    for (const [method, { returns, throws }] of Object.entries(answers)) {
      heard.set(method, on(messages, method));
      sidecar.on(method as keyof wire.Hooks, (params) => {
        messages.emit(method, params);
        if (throws !== undefined) throw throws ? new SidecarError("no", throws) : new Error();
        return returns;
      });
    }
    for (const step of scenario.steps) {
      const result = await take(sidecar, step, heard);
      if ("gives" in step) assert.deepEqual(narrowed(result, step.gives), step.gives, JSON.stringify(step));
    }
  });
}
