/** The scopes record the right thing on success, on an exception and after a kill. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Session, Sidecar, wire } from "../src";
import { scratch, start } from "./support";

async function logged(sidecar: Sidecar, session: string, ...types: string[]) {
  await sidecar.call("session/open", { session });
  const { events } = await sidecar.call("event/list", { session, types });
  return events.map(({ payload }) => payload as Record<string, unknown>);
}

function kill(sidecar: Sidecar): void {
  process.kill(sidecar.pid ?? assert.fail(), "SIGKILL");
}

/** Runs a host until it calls `die`, and leaves the store as a kill does: no scope ever ends. */
async function killedHost(
  sidecar: Sidecar,
  workspace: string | undefined,
  body: (session: Session, die: () => Promise<never>) => Promise<unknown>,
): Promise<void> {
  await new Promise<void>((reached, reject) => {
    const die = () => new Promise<never>(() => reached());
    sidecar.session({ id: "s", workspace }, (session) => body(session, die)).catch(reject);
  });
  kill(sidecar);
  await sidecar.dispose();
}

test("a turn has its reply, calls, edits, usage, title and checkpoints", async (t) => {
  const { sidecar } = start(t);
  const workspace = scratch();
  const [copy, firstId] = await sidecar.session({ id: "s", workspace }, async (session) => {
    const first = await session.turn("Make\n a file", async (turn) => {
      const { tools } = await turn.assistant(async (reply) => {
        await reply.reasoning("hm", { provider: "anthropic", signature: "sig" });
        await reply.write("On ");
        await reply.write("it.");
        await reply.usage({ input: 9, output: 2, model: "x" });
        const early = reply.tool("write", { path: "a" }, "c1").run(() => assert.fail("it is not on disk"));
        await assert.rejects(early, /once the reply has ended/);
      });
      const call = tools[0] ?? assert.fail();
      await call.run(async () => {
        assert.equal((await logged(sidecar, "s", "tool_call")).length, 1);
        call.edit("a");
        writeFileSync(join(workspace, "a"), "1");
        return { bytes: 1 };
      });
      await assert.rejects(
        call.run(() => assert.fail("it ran twice")),
        /has been run before/,
      );
      return turn;
    });
    await assert.rejects(
      first.assistant(() => {}),
      /inside its callback/,
    );
    await session.turn(
      "More",
      (turn) => turn.tool("shell", {}, () => writeFileSync(join(workspace, "b"), "2")),
      "t2",
    );

    assert.deepEqual((await logged(sidecar, "s", "message", "tool_result")).slice(0, 3), [
      { role: "user", content: "Make\n a file" },
      { role: "assistant", content: "On it.", stopReason: "tool_use" },
      { toolCallId: "c1", name: "write", status: "ok", output: { bytes: 1 } },
    ]);
    assert.equal((await sidecar.call("session/usage", { session: "s" })).total.inputTokens, 9);
    assert.deepEqual(
      (await sidecar.call("fileEdit/list", { session: "s" })).map(({ kind }) => kind),
      ["create"],
    );
    const copy = await session.fork(first);
    assert.deepEqual((await session.rewind(first)).removedTurns, ["t2"]);
    assert.deepEqual(readdirSync(workspace), ["a"]);
    return [copy, first.id] as const;
  });
  const rewound = await sidecar.session({ id: copy }, (fork) =>
    fork.rewind(firstId, { at: "start", force: true }),
  );
  assert.deepEqual(rewound.removedTurns, [firstId]);
  const info = await sidecar.call("session/info", { session: "s" });
  assert.deepEqual([info?.title, info?.running], ["Make a file", false]);
});

test("a title shows where it was cut", async (t) => {
  const { sidecar } = start(t);
  for (const [length, title] of [
    [80, "🙂".repeat(80)],
    [81, `${"🙂".repeat(79)}…`],
  ] as const) {
    const id = `s${length}`;
    const prompt = " ".repeat(400) + "🙂".repeat(length);
    await sidecar.session({ id }, (session) => session.turn(prompt, () => Promise.resolve()));
    assert.equal((await sidecar.call("session/info", { session: id }))?.title, title);
  }
});

const THROWN: [thrown: unknown, status: string, outcome: string][] = [
  [new RangeError("no"), "error", "failed"],
  [undefined, "error", "failed"],
  [AbortSignal.abort().reason, "interrupted", "aborted"],
];

for (const [thrown, status, outcome] of THROWN) {
  test(`${String(thrown)} is recorded at every level, and goes on`, async (t) => {
    const { sidecar } = start(t);
    let childId = "";
    const running = sidecar.session({ id: "s" }, (session) =>
      session.turn("Go", (turn) =>
        turn.tool("task", {}, (call) =>
          call.subagent("tester", "Test", (child) =>
            child.assistant(async (reply) => {
              childId = child.session;
              await reply.write("Half");
              throw thrown;
            }),
          ),
        ),
      ),
    );
    await assert.rejects(running, (error) => error === thrown);
    const [stop, result, end] = await logged(sidecar, "s", "specialist_stop", "tool_result", "turn_end");
    assert.deepEqual([stop?.status, result?.status, end?.outcome], ["error", status, outcome]);
    assert.equal((await logged(sidecar, childId, "message"))[1]?.stopReason, "aborted");
    assert.deepEqual(await sidecar.call("restore/list", {}), []);
    const { sessions } = await sidecar.call("session/tree", { session: "s" });
    assert.deepEqual(
      sessions.map((one) => one.running),
      [false, false],
    );
  });
}

test("a subagent's answer and output become the call's result", async (t) => {
  const { messages } = await start(t).sidecar.session({}, async (session) => {
    await session.turn("The plan", (turn) =>
      turn.tool("task", {}, (call) =>
        call.subagent(
          "tester",
          "Test",
          async (child) => {
            assert.deepEqual((await child.history()).events[0]?.payload, {
              role: "user",
              content: "The plan",
            });
            await child.assistant((reply) => reply.write("All pass."));
            assert.throws(() => (child.output = 1n), TypeError);
            child.output = { passed: 3 };
            return "not the result";
          },
          { fork: true },
        ),
      ),
    );
    return session.history("openai-chat");
  });
  assert.equal((messages.at(-1) as { content: string }).content, 'All pass.\n\n{"passed":3}');
});

test("a result may be an error, content blocks or null, and must be JSON", async (t) => {
  const { sidecar } = start(t);
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } };
  await sidecar.session({ id: "s" }, (session) =>
    session.turn("Go", async (turn) => {
      await turn.tool("a", {}, (call) => call.result("no", { error: true }));
      await turn.tool("b", {}, () => [{ type: "text", text: "see" }, image]);
      await turn.tool("c", {}, () => null);
      await assert.rejects(
        turn.tool("d", {}, () => Symbol()),
        TypeError,
      );
    }),
  );
  assert.deepEqual(
    (await logged(sidecar, "s", "tool_result")).map((one) => [one.status, one.output, one.attachments]),
    [
      ["error", "no", undefined],
      ["ok", [{ type: "text", text: "see" }, image], undefined],
      ["ok", "null", undefined],
      ["error", "TypeError: a value of type symbol is not JSON", undefined],
    ],
  );
});

test("an edit through a link is stored under the file that it reaches", async (t) => {
  const { sidecar } = start(t);
  const workspace = realpathSync(scratch());
  symlinkSync("target", join(workspace, "link"));
  await sidecar.session({ id: "s", workspace }, (session) =>
    session.turn("Go", (turn) =>
      turn.tool("write", {}, (call) => {
        for (const path of ["link", "never/made"]) call.edit(path);
        writeFileSync(join(workspace, "link"), "");
      }),
    ),
  );
  await sidecar.call("session/open", { session: "s" });
  const edits = await sidecar.call("fileEdit/list", { session: "s" });
  assert.deepEqual(
    edits.map(({ kind, filePath }) => [kind, filePath]),
    [["create", join(workspace, "target")]],
  );
});

test("when one of two parallel calls throws, the turn still holds the other's result and files", async (t) => {
  const { sidecar } = start(t);
  const workspace = scratch();
  await sidecar.session({ id: "s", workspace }, async (session) => {
    const bodyEnded = new AbortController();
    const ended = once(bodyEnded.signal, "abort");
    const running = session.turn(
      "Go",
      (turn) =>
        Promise.all([
          turn.tool("bad", {}, () => assert.fail("no")),
          turn.tool("slow", {}, async () => {
            await ended;
            await turn.history();
            writeFileSync(join(workspace, "late"), "1");
          }),
        ]).finally(() => bodyEnded.abort()),
      "t",
    );
    await assert.rejects(running, /no/);
    const ends = await logged(sidecar, "s", "tool_result", "turn_end");
    assert.deepEqual(
      ends.map((one) => one.status ?? one.outcome),
      ["error", "ok", "failed"],
    );
    await session.rewind("t", { at: "start" });
  });
  assert.deepEqual(readdirSync(workspace), []);
});

test("a session has one host, in another process or in this one", async (t) => {
  const { sidecar } = start(t);
  const rival = start(t, { dataDir: sidecar.dataDir }).sidecar;
  await sidecar.session({ id: "s" }, async () => {
    for (const other of [sidecar, rival]) {
      await assert.rejects(
        other.session({ id: "s" }, () => assert.fail("it is taken")),
        { kind: "alreadyClaimed" },
      );
    }
  });
  assert.equal(await rival.session({ id: "s" }, ({ id }) => id), "s");
});

test("writes keep their order when only the sidecar is killed, awaited or not", async (t) => {
  const { sidecar } = start(t);
  const said = async () => (await logged(sidecar, "s", "message"))[1]?.content;
  await sidecar.session({ id: "s" }, (session) =>
    session.turn("Go", (turn) =>
      turn.assistant(async (reply) => {
        await reply.write("one ");
        kill(sidecar);
        // Split by UTF-16 units, so that a piece holds half of a character.
        await Promise.all("two 🙂".split("").map((piece) => reply.write(piece)));
        assert.equal(await said(), "one two 🙂");
        void reply.write("!");
      }),
    ),
  );
  assert.equal(await said(), "one two 🙂!");
});

test("an exception that cannot be recorded is the cause of the failure", async (t) => {
  const { sidecar } = start(t);
  const mine = new Error("mine");
  const running = sidecar.session({}, async () => {
    await sidecar.dispose();
    throw mine;
  });
  await assert.rejects(running, { name: "SidecarDied", cause: mine });
});

test("what the user did before the recovery is not rewound unasked", async (t) => {
  const { sidecar } = start(t);
  const workspace = scratch();
  await killedHost(sidecar, workspace, (session, die) =>
    session.turn("Go", (turn) => turn.tool("shell", {}, die)),
  );
  writeFileSync(join(workspace, "mine"), "by hand");
  await start(t, { dataDir: sidecar.dataDir }).sidecar.session({ id: "s", workspace }, async (session) => {
    const turn = (await session.recover())[0] ?? assert.fail();
    const { events } = await turn.run(() => turn.history());
    assert.equal((events.at(-1)?.payload as wire.ToolResultPayload).status, "interrupted");
    await assert.rejects(session.rewind(turn, { at: "start" }), /mine \(noCheckpoint\)/);
    await assert.rejects(session.recover(), /recover once/);
  });
  assert.ok(existsSync(join(workspace, "mine")));
});

test("a turn that keeps killing its host is left alone, unless forced", async (t) => {
  const lines: string[] = [];
  const options = { dataDir: scratch(), log: (line: string) => void lines.push(line) };
  await killedHost(start(t, options).sidecar, undefined, (session, die) => session.turn("Go", die));
  const { sidecar } = start(t, options);
  const counts = [];
  for (const force of [false, false, false, false, true]) {
    counts.push((await sidecar.session({ id: "s" }, (session) => session.recover({ force }))).length);
  }
  assert.deepEqual(counts, [1, 1, 1, 0, 1]);
  assert.match(lines.join(), /without force/);
});

test("the compiler checks a known event on request, and the sidecar names the wrong key", async (t) => {
  const { sidecar } = start(t);
  const right = { type: "turn_end", payload: { outcome: "completed" } } satisfies wire.KnownEvent;
  // @ts-expect-error The key is `outcome`.
  const wrong = { type: "turn_end", payload: { outCome: "completed" } } satisfies wire.KnownEvent;
  const free: wire.NewEvent = { type: "mine", payload: 1 };
  await sidecar.call("session/open", { session: "s" });
  const events = [right, wrong, free];
  assert.match(String((await sidecar.call("event/append", { session: "s", events })).warnings), /outcome/);
  await sidecar.call("event/append", {
    session: "s",
    events: [{ type: "message", payload: { any: "key" } }],
  });
});

test("a listed turn says where to fork and rewind, and what is no turn is refused", async (context) => {
  const { sidecar } = start(context);
  await sidecar.session({ id: "s" }, async (session) => {
    for (const id of ["t1", "t2"]) await session.turn("Go", () => {}, id);
    for (const other of [{}, 1] as never[]) {
      await assert.rejects(session.fork(other), TypeError);
      await assert.rejects(session.rewind(other), TypeError);
    }
    const [first = assert.fail()] = await sidecar.call("turn/list", { session: "s" });
    const id = await session.fork(first);
    assert.deepEqual(await sidecar.session({ id }, () => sidecar.call("turn/list", { session: id })), [
      first,
    ]);
    assert.deepEqual((await session.rewind(first)).removedTurns, ["t2"]);
  });
});
