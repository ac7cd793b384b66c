/** What the extension makes of a session's text. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { describeRewind, gapsOf } from "../extension/src/core/preview";
import { oneLine, plain, sideOfPatch } from "../extension/src/core/text";
import { renderTranscript } from "../extension/src/core/transcript";

test("icons and links are broken, and read the same", () => {
  const text = "$(trash) \\$(bug) [run](command:workbench.action.quit) f(x)";
  assert.doesNotMatch(plain(text), /\$\(|\]\(/);
  assert.equal(plain(text).replaceAll("\u200b", ""), text);
});

test("a label is one line, cut between characters", () => {
  assert.equal(oneLine(" a\r\n\tb "), "a b");
  assert.equal(oneLine("😀😀😀😀", 3), "😀😀…");
});

test("a transcript shows turns, messages and tools, whatever the payloads", () => {
  const events = [
    { type: "message", payload: { role: "user", content: [{ text: "a\nAssistant" }, { type: "image" }] } },
    { type: "tool_call", payload: { name: "read", arguments: { path: "a.py", offset: 2 } } },
    { type: "tool_result", payload: { name: "read", status: "ok", output: "x\n".repeat(22) } },
    { type: "provider_usage", payload: { inputTokens: 1 } },
    { type: "message", payload: null },
    { type: "custom", payload: 7 },
  ].map((event, index) => ({ ...event, sequence: index + 1, at: 0, turnId: "second" }));
  const text = renderTranscript("Title", [{ turnId: "first" }, { turnId: "second" }], events);
  assert.deepEqual(text.replace(/─+/g, "─").split("\n\n"), [
    "Title",
    "─ Turn 2 ─",
    "User\n    a\n    Assistant\n    [image]",
    "→ read\n    path: a.py\n    offset: 2",
    `← read ok\n${"    x\n".repeat(20)}    … 2 more lines`,
    "Message",
    "(custom)\n    7\n",
  ]);
});

test("a transcript shows each local turn after its anchor", () => {
  const shell = JSON.stringify({
    message: { text: "!ls" },
    responseParts: [{ content: "Ran it" }, { toolCall: { content: [{ text: "a.py" }, null] } }],
  });
  const local = (
    [
      ["lost", "gone", "lost"],
      ["chained", "shell", "chained"],
      ["shell", "one", shell],
      ["byEvent", "event", "by event"],
      ["early", null, "early"],
      ["loop", "loop", "loop"],
    ] as const
  ).map(([turnId, anchorTurnId, payload], seq) => ({ turnId, anchorTurnId, payload, seq, chatUri: "c" }));
  const turns = [{ turnId: "one" }, { turnId: "silent", eventId: "event" }, { turnId: "three" }];
  const events = ["one", "three"].map((turnId, sequence) => {
    return { type: "session_fork", payload: null, turnId, sequence, at: 0 };
  });
  const text = renderTranscript("Title", turns, events, local).replace(/─+/g, "─");
  assert.deepEqual(text.replaceAll("─ Local turn ─\n    ", "> ").split("\n\n"), [
    "Title",
    "> early",
    "─ Turn 1 ─",
    "(Forked here)",
    "> !ls\n    Ran it\n    a.py",
    "> chained",
    "> by event",
    "─ Turn 3 ─",
    "(Forked here)",
    "> lost",
    "> loop\n",
  ]);
});

test("a preview names conflicts however many files change", () => {
  const text = describeRewind({
    changes: Array.from({ length: 15 }, (_, index) => ({ path: `f${index}`, kind: "delete" })),
    conflicts: [{ path: "f14", reason: "changedSince" }],
    leftOut: [],
    removedTurns: ["t2"],
  });
  assert.match(text, /^1 turn will be removed\.\n\n15 files will change:\n• f0 \(delete\)/);
  assert.match(text, /and 3 more\n\n.*\n• f14 \(changed since\)$/);
});

test("what a rewind or a diff cannot cover is put into words", () => {
  const gaps = { leftOut: [{ path: ".env", reason: "ignored" as const }], warnings: ["commands ran"] };
  assert.deepEqual(gapsOf(gaps), [".env is left out (ignored by git).", "Commands ran."]);
  const text = describeRewind({ changes: [], conflicts: [], removedTurns: [], ...gaps });
  assert.match(text, /• \.env \(ignored by git\)\n\nCommands ran\.$/);
});

test("each side of a patch has its own lines and the shared ones", () => {
  const patch = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n same\n--- old\n+new\n";
  assert.equal(sideOfPatch(patch, "-"), "@@ -1,2 +1,2 @@\nsame\n-- old\n");
  assert.equal(sideOfPatch(patch, "+"), "@@ -1,2 +1,2 @@\nsame\nnew\n");
});
