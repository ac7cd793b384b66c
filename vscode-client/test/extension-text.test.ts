/** What the extension makes of a session's text. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { describeRewind, gapsOf } from "../extension/src/core/preview";
import { oneLine, plain, sideOfPatch } from "../extension/src/core/text";

test("icons and links are broken, and read the same", () => {
  const text = "$(trash) \\$(bug) [run](command:workbench.action.quit) f(x)";
  assert.doesNotMatch(plain(text), /\$\(|\]\(/);
  assert.equal(plain(text).replaceAll("\u200b", ""), text);
});

test("a label is one line, cut between characters", () => {
  assert.equal(oneLine(" a\r\n\tb "), "a b");
  assert.equal(oneLine("😀😀😀😀", 3), "😀😀…");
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
