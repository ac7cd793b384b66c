/** The view under a host that keeps writing, and where things are missing, unsaved or broken. */

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { editorTest } from "./harness";
import { Project, RETRY, RETRY_WITH_BACKOFF } from "./project";

const SESSION = "Make the client reliable";
const FIRST_TURN = "Retry failed requests";
const WORKTREE = `${SESSION} (worktree fork at turn 1)`;

/** Runs `work` while tool calls and their results are written, 20 a second, to two sessions. */
async function whileWriting({ host }: Project, work: () => Promise<void>): Promise<void> {
  const began = Date.now();
  let written = 0;
  let done = false;
  const write = async () => {
    for (; !done; written++) {
      const id = `call-${Math.floor(written / 2)}`;
      const event =
        written % 2 === 0
          ? { type: "tool_call", payload: { id, name: "read_file", arguments: {} } }
          : { type: "tool_result", payload: { toolCallId: id, status: "ok", output: "Read." } };
      const [session, turnId] = written % 20 < 18 ? ["retries", "step-1000"] : ["cache", "t1"];
      await host.call("event/append", { session, events: [{ ...event, turnId }] });
      await sleep(Math.max(0, began + (written + 1) * 50 - Date.now()));
    }
  };
  await Promise.all([write(), work().finally(() => (done = true))]);
}

editorTest("the view in VS Code", {
  async "lands 50 of 50 row actions in a 1,000-turn session that is being written"({ editor, project }) {
    const events = Array.from({ length: 998 }, (_, index) => ({
      type: "message",
      turnId: `step-${index + 3}`,
      payload: { role: "user", content: `Step ${index + 3}` },
    }));
    await project.host.call("event/append", { session: "retries", events });
    await editor.openView("Agent Sessions");
    await editor.expand(editor.row(SESSION));
    await editor.expand(editor.row(FIRST_TURN));
    const file = editor.row("client.py");
    await file.waitFor();
    await whileWriting(project, async () => {
      for (let click = 1; click <= 10; click++) {
        await editor.rowButtonAtOnce(file, "Toggle Reviewed");
        await file.filter(click % 2 ? { hasText: "reviewed" } : { hasNotText: "reviewed" }).waitFor();
        assert.equal((await project.host.call("review/list", { session: "retries" })).length, click % 2);
      }
      for (let click = 1; click <= 40; click++) {
        await editor.rowButtonAtOnce(editor.row(FIRST_TURN), "Rewind to Turn");
        await editor.quickInput.getByText("to the end of turn 1").first().waitFor();
        await editor.page.keyboard.press("Escape");
        await editor.quickInput.waitFor({ state: "hidden" });
      }
    });
    await project.host.call("turn/truncateFrom", { session: "retries", turnId: "step-3" });
    await editor.row("Step 3").waitFor({ state: "detached" });
  },

  async "saves an unsaved editor before a rewind, and Undo brings its text back"({ editor, project }) {
    await editor.openFile(join(project.folder, "retry.py"));
    await editor.line("import time").click();
    await editor.page.keyboard.press("Control+Home");
    await editor.page.keyboard.insertText("#mine ");
    await editor.command("Agent Sessions: Rewind to Turn");
    await editor.pick(SESSION);
    await editor.pick(FIRST_TURN);
    await editor.pick("Files only");
    assert.match(await editor.dialog.innerText(), /retry\.py \(unsaved\)/);
    assert.equal(project.read("retry.py"), RETRY_WITH_BACKOFF);
    await editor.dialog.getByRole("button", { name: "Save and Continue" }).click();
    await editor.confirm("Rewind Anyway");
    await editor.line("#mine").waitFor({ state: "detached" });
    assert.equal(project.read("retry.py"), RETRY);
    await editor.notification("Rewound").getByRole("button", { name: "Undo" }).click();
    await editor.confirm("Undo");
    await editor.line("#mine").waitFor();
    assert.equal(project.read("retry.py"), `#mine ${RETRY_WITH_BACKOFF}`);
    await editor.clearNotifications();
  },

  async "says what deleting a parent hides, and restores it from the trash"({ editor, project }) {
    await editor.command("Agent Sessions: Fork into Its Own Worktree");
    await editor.pick(SESSION);
    await editor.pick(FIRST_TURN);
    await editor.row(WORKTREE).waitFor();
    await editor.clearNotifications();
    const { sessions } = await project.host.call("session/tree", { session: "retries" });
    const child = sessions.find(({ kind }) => kind === "child")!.session;
    for (const session of ["retries", child])
      await project.host.call("session/close", { session }).catch(() => {});
    await editor.command("Agent Sessions: Delete Session");
    await editor.pick(SESSION, { without: "fork" });
    assert.match(await editor.dialog.innerText(), /subagents go with it.*2 forks.*worktree fork at turn 1/s);
    await editor.confirm("Delete");
    await editor.row(SESSION).waitFor({ state: "detached" });
    await editor.clearNotifications();
    await editor.command("Agent Sessions: Show All Sessions");
    await editor.row(WORKTREE).waitFor();
    await editor.row("Work on another project").waitFor();
    await editor.command("Agent Sessions: Show This Workspace's Sessions");
    await editor.row("Work on another project").waitFor({ state: "detached" });
    await editor.command("Agent Sessions: Restore Deleted Session");
    await editor.pick(SESSION);
    await editor.expand(editor.row(SESSION));
    await editor.row("Review the change").waitFor();
    await editor.clearNotifications();
  },

  async "keeps its rows while the sidecar hangs, and catches up"({ editor, project, sidecarPid }) {
    process.kill(sidecarPid(), "SIGSTOP");
    // The sidecar may have stopped with a lock in hand, and then this write ends only after it goes on.
    const written = project.start("meanwhile", "Written meanwhile");
    try {
      await editor.command("Agent Sessions: Refresh Sessions");
      await editor.command("Agent Sessions: Rename Session");
      await editor.notification("Reading the sessions").getByRole("button", { name: "Cancel" }).click();
      await editor.row(SESSION).waitFor();
    } finally {
      process.kill(sidecarPid(), "SIGCONT");
    }
    await written;
    await editor.row("Written meanwhile").waitFor();
  },

  async "offers the log and another try when the program is missing"({ editor, project }) {
    const root = dirname(project.folder);
    const program = join(root, "agent-sidecar");
    renameSync(program, `${program}.away`);
    // The next step needs a window with a second folder.
    mkdirSync(join(root, "notes"));
    const workspace = join(root, "both.code-workspace");
    writeFileSync(workspace, JSON.stringify({ folders: [{ path: "weather" }, { path: "notes" }] }));
    await editor.page.goto(new URL(`?workspace=${workspace}`, editor.page.url()).href);
    await editor.openView("Agent Sessions");
    await editor.welcomeButton("Show Log").waitFor();
    await editor.command("Agent Sessions: Show Transcript");
    await editor.notification("agentSidecar.path names no executable").waitFor();
    await editor.clearNotifications();
    renameSync(`${program}.away`, program);
    await editor.welcomeButton("Try Again").click();
    await editor.row(SESSION).waitFor();
  },

  async "takes back an interrupted turn in a second folder, which has no git"({ editor, project }) {
    const workspace = join(dirname(project.folder), "notes");
    const file = join(workspace, "plan.txt");
    writeFileSync(file, "whole");
    const { host } = new Project(workspace, project.dataDir);
    try {
      await host.call("session/open", { session: "notes", title: "Tidy the notes", cwd: workspace });
      await host.call("checkpoint/create", { session: "notes", turnId: "t", workspace, at: "start" });
      writeFileSync(file, "broken");
    } finally {
      await host.dispose();
    }
    await editor.expand(editor.row("Tidy the notes"));
    await editor.expand(editor.row("Turn 1"));
    await editor.row("plan.txt").waitFor();
    await editor.command("Agent Sessions: Rewind to Turn");
    await editor.pick("Tidy the notes");
    await editor.pick("Turn 1");
    await editor.pick("to the start of turn 1");
    assert.match(await editor.dialog.innerText(), /plan\.txt \(restore\)/);
    await editor.dialog.getByRole("button", { name: /^Rewind/ }).click();
    await editor.notification("1 file changed").waitFor();
    assert.equal(readFileSync(file, "utf8"), "whole");
  },
});
