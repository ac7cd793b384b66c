/** A person follows docs/guide-vscode.md: enables capture, works in an agent, and takes turns back. */

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { editorTest } from "./harness";

const GUIDE = join(__dirname, "..", "..", "docs", "guide-vscode.md");
const FIRST = "Write the plan";
const SECOND = "Tidy up";
const TAKE_BACK = "Agent Sessions: Take Back Last Turn";

editorTest(
  "capture in VS Code",
  {
    async "enables capture from the empty view, and says what changed and what is left"({ editor, home }) {
      for (const folder of [".claude", ".codex", ".gemini"]) mkdirSync(join(home, folder));
      writeFileSync(join(home, ".gemini", "settings.json"), "{ torn");
      await editor.openView("Agent Sessions");
      await editor.press(editor.welcome, "Enable Capture");
      const report = await editor.dialog.innerText();
      assert.match(report, /Capture is enabled for \d of \d agents/);
      assert.ok(report.includes(join(home, ".claude", "settings.json")), report);
      assert.match(report, /Not enabled:\s+• gemini: /);
      assert.match(report, /Left for you to do:\s+• codex: Codex runs no hook until you approve it/);
      await editor.confirm("OK");
      assert.equal(readFileSync(join(home, ".gemini", "settings.json"), "utf8"), "{ torn");
    },

    async "enables the rest from the palette"({ editor, home }) {
      writeFileSync(join(home, ".gemini", "settings.json"), "{}");
      await editor.command("Agent Sessions: Enable Capture");
      const report = await editor.dialog.innerText();
      assert.match(report, /Changed:\s+• gemini: .*\s+Already enabled:\s+• claude-code/);
      assert.doesNotMatch(report, /Not enabled/);
      await editor.confirm("OK");
    },

    async "has no turn to take back yet"({ editor }) {
      await editor.command(TAKE_BACK);
      await editor.notification("No session has run in this workspace").waitFor();
      await editor.clearNotifications();
    },

    async "shows a turn at its prompt, before any transcript has it"({ editor, project, agent }) {
      project.write("notes.txt", "My only copy.");
      agent.prompt(FIRST);
      await editor.expand(editor.row(FIRST));
      await editor.row(FIRST).filter({ hasText: "turn 1" }).waitFor();
      project.write("plan.md", "The plan.");
      agent.stop();

      project.write("mine.txt", "Written between the turns.");
      agent.prompt(SECOND);
      await editor.row(SECOND).filter({ hasText: "turn 2" }).waitFor();
    },

    async "refuses to take back a turn that is still at work"({ editor, project }) {
      rmSync(join(project.folder, "notes.txt"));
      project.write("litter.txt", "Litter.");
      await editor.command(TAKE_BACK);
      await editor.notification("is still at work").waitFor();
      assert.equal(await editor.dialog.count(), 0);
      assert.equal(project.read("litter.txt"), "Litter.");
      await editor.clearNotifications();
    },

    async "previews the last turn, and changes nothing if that is cancelled"({ editor, project, agent }) {
      agent.stop();
      await editor.command(TAKE_BACK);
      const preview = await editor.dialog.innerText();
      assert.match(preview, /Take back turn 2, "Tidy up"/);
      assert.match(preview, /litter\.txt \(delete\)\s+• notes\.txt \(bring back\)/);
      assert.ok(preview.includes(`agent-sidecar resume ${agent.session} @2 --before`), preview);
      await editor.confirm("Cancel");
      assert.equal(project.read("notes.txt"), undefined);
    },

    async "takes the turn back, and undoes that"({ editor, project }) {
      const files = () =>
        ["notes.txt", "litter.txt", "plan.md", "mine.txt"].map((path) => project.read(path));
      const wrecked = files();
      await editor.command(TAKE_BACK);
      await editor.confirm("Take Back");
      const done = editor.notification("Took back turn 2: 2 files changed");
      await done.waitFor();
      assert.deepEqual(files(), ["My only copy.", undefined, "The plan.", "Written between the turns."]);
      await editor.press(done, "Undo");
      await editor.confirm("Undo");
      await editor.notification("Undone").waitFor();
      assert.deepEqual(files(), wrecked);
      await editor.clearNotifications();
    },

    async "asks again if another turn ends while the preview is open"({ editor, project, agent }) {
      await editor.command(TAKE_BACK);
      await editor.dialog.getByText("Take back turn 2").waitFor();
      agent.prompt("Add a licence");
      project.write("LICENSE", "MIT");
      agent.stop();
      await editor.dialog.getByRole("button", { name: "Take Back", exact: true }).click();
      await editor.dialog.getByText("Take back turn 3").waitFor();
      assert.equal(project.read("LICENSE"), "MIT");
      await editor.confirm("Take Back");
      await editor.notification("Took back turn 3").waitFor();
      assert.equal(project.read("LICENSE"), undefined);
      await editor.clearNotifications();
    },

    async "names a conflict, and goes on only when told to"({ editor, project }) {
      project.write("litter.txt", "I have a use for this.");
      await editor.command(TAKE_BACK);
      const preview = await editor.dialog.innerText();
      assert.match(preview, /may hold work that is not this session's:\s+• litter\.txt \(changed since\)/);
      await editor.confirm("Take Back Anyway");
      await editor.notification("Took back turn 2").waitFor();
      assert.equal(project.read("notes.txt"), "My only copy.");
      assert.equal(project.read("litter.txt"), undefined);
      await editor.clearNotifications();
    },

    async "offers to rewind only the files of a captured session"({ editor, project }) {
      await editor.rowButton(editor.row(FIRST).filter({ hasText: "turn 1" }), "Rewind to Turn");
      await editor.quickInput.getByText("to the start of turn 1").waitFor();
      assert.equal(
        await editor.quickInput.getByRole("option").filter({ hasText: "conversation" }).count(),
        0,
      );
      await editor.pick("to the start of turn 1");
      const preview = await editor.dialog.innerText();
      assert.match(preview, /conversation belongs to the agent, and stays/);
      await editor.confirm("Rewind");
      await editor.notification("Rewound the files").waitFor();
      assert.equal(project.read("plan.md"), undefined);
      assert.equal(project.read("mine.txt"), "Written between the turns.");
      await editor.row(SECOND).waitFor();
      await editor.clearNotifications();
    },

    async "says when nothing is left, and the model hears what was put back"({ editor, agent }) {
      await editor.command(TAKE_BACK);
      await editor.notification("has files to take back").waitFor();
      assert.match(agent.prompt("Go on"), /took back .*'plan\.md'/);
    },

    async "finds a captured prompt, and opens the transcript there"({ editor }) {
      await editor.command("Agent Sessions: Search Sessions");
      await editor.type("Search the titles", "licence");
      await editor.pick("turn 3");
      assert.equal(await editor.transcript.locator("#turn-3 .found mark").first().innerText(), "licence");
    },

    "has used all that the guide names in bold, in its order"({ editor }) {
      const named = [...readFileSync(GUIDE, "utf8").matchAll(/\*\*([^*]+)\*\*/g)].map((bold) => bold[1]!);
      assert.notEqual(named.length, 0);
      let next = 0;
      for (const name of named) {
        next = editor.used.indexOf(name, next) + 1;
        assert.ok(next > 0, `"${name}" was not used at that point of: ${editor.used.join(", ")}`);
      }
    },
  },
  { seeded: false },
);
