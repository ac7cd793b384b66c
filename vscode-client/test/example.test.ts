/** The example agent finishes its task wherever it is killed, and repeats no effect. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { main, screen } from "../../examples/agent";
import { type CallOptions, Sidecar, type wire } from "../src";
import { scratch } from "./support";

const EXAMPLE = join(__dirname, "../../examples/agent.ts");
const LINE = "a.txt: 3, b.txt: 1\n";
const session = "agent-words";
const { methods } = JSON.parse(readFileSync(join(__dirname, "../../docs/openrpc.json"), "utf8")) as {
  methods: Record<string, unknown>[];
};
const WRITES = new Set(methods.filter((one) => one["x-kind"] === "write").map((one) => one.name));

function setUp(): { folder: string; dataDir: string } {
  const folder = join(scratch(), "words");
  mkdirSync(folder);
  writeFileSync(join(folder, "a.txt"), "one two three");
  writeFileSync(join(folder, "b.txt"), "four");
  return { folder, dataDir: join(folder, "..", "data") };
}

/**
 * At the given moment its process is killed, and its host can do nothing more.
 * There is a moment after each write, and one after each tool's effect.
 */
class Mortal extends Sidecar {
  passed = 0;

  constructor(
    dataDir: string,
    private readonly moment = Infinity,
  ) {
    super({ dataDir });
  }

  override async call<M extends keyof wire.Calls>(
    method: M,
    params: wire.Calls[M]["params"],
    how?: CallOptions,
  ) {
    if (this.passed >= this.moment) throw new Error("killed");
    if ((params as Partial<wire.AppendEvents>).events?.[0]?.type === "tool_result") await this.maybeDie();
    const result = await super.call(method, params, how);
    if (WRITES.has(method)) await this.maybeDie();
    return result;
  }

  private async maybeDie(): Promise<void> {
    if (++this.passed !== this.moment) return;
    process.kill(this.pid ?? assert.fail(), "SIGKILL");
    await this.dispose();
    throw new Error("killed");
  }
}

test("at most twenty lines concern the sidecar", () => {
  const concerned = /^import .*"agent-sidecar-client";$|^(export )?async function (work|main)\(.*?^}$/gms;
  const text = readFileSync(EXAMPLE, "utf8").replace(/^import .*"node:.*\n/gm, "");
  const [used, ...functions] = text.match(concerned) ?? [];
  assert.equal(functions.length, 2);
  assert.ok([used, ...functions].join("\n").split("\n").length <= 20);
});

test("a process that is killed in a tool finishes when it is run again", () => {
  const { folder, dataDir } = setUp();
  const dying = `const fs = require("node:fs"), append = fs.appendFileSync;
    fs.appendFileSync = (...args) => { append(...args); process.kill(process.pid, "SIGKILL"); };
    require(${JSON.stringify(EXAMPLE)}).main(process.argv[1], ["Count."]);`;
  const env = { ...process.env, AGENT_SIDECAR_DATA_DIR: dataDir };
  const run = (...args: string[]) =>
    spawnSync(process.execPath, ["--require", "tsx/cjs", ...args, folder], { env, encoding: "utf8" });

  assert.equal(run("-e", dying).signal, "SIGKILL");
  const again = run(EXAMPLE);
  const said = ["That may have taken effect, so I will look.", `I counted ${LINE.trim()}.`];
  assert.equal(again.stdout + again.stderr, [...said, "The report is up to date. Done.\n"].join("\n"));
  assert.equal(readFileSync(join(folder, "report.md"), "utf8"), LINE);
});

test("killed at every call, it recovers and can be rewound", { concurrency: 2 }, async (t) => {
  screen.write = () => {};
  const whole = setUp();
  const counter = new Mortal(whole.dataDir);
  await main(whole.folder, ["Count."], counter);
  await counter.dispose();
  assert.ok(counter.passed > 30);
  const moments = Array.from({ length: counter.passed }, (_, index) => index + 1);
  await Promise.all(moments.map((moment) => t.test(`at moment ${moment}`, () => recoverFrom(moment))));
});

async function recoverFrom(moment: number): Promise<void> {
  const { folder, dataDir } = setUp();
  await assert.rejects(main(folder, ["Count."], new Mortal(dataDir, moment)), /killed/);
  const sidecar = new Sidecar({ dataDir });
  try {
    await sidecar.call("session/open", { session });
    const wasPrompted = (await sidecar.call("turn/list", { session })).length > 0;
    await main(folder, wasPrompted ? [] : ["Count."], sidecar);

    assert.equal(readFileSync(join(folder, "report.md"), "utf8"), LINE);
    assert.deepEqual(await sidecar.call("restore/list", {}), []);
    assert.deepEqual((await sidecar.call("restore/plan", { session })).undelivered, []);
    const { messages } = await sidecar.call("session/messages", { session, format: "openai-chat" });
    assert.match((messages?.at(-1) as { content: string }).content, /Done\.$/);

    const [turn, ...others] = await sidecar.call("turn/list", { session });
    assert.ok(turn && !others.length);
    await sidecar.call("session/rewind", { session, turnId: turn.turnId, at: "start", force: true });
    assert.deepEqual(readdirSync(folder).sort(), ["a.txt", "b.txt"]);
  } finally {
    await sidecar.dispose();
  }
}
