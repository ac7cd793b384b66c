/** The packaged extension, used as a person would. `UPDATE_SCREENSHOT=1` renews docs/extension.png. */

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { editorTest } from "./harness";
import { CLIENT_WITH_RETRIES, type Project, RETRY, RETRY_WITH_BACKOFF, TEST } from "./project";

const SESSION = "Make the client reliable";
const FIRST_TURN = "Retry failed requests";
const SECOND_TURN = "Back off, and add a test";
const MARKUP = "<b>Bold</b> $(bug) [run](command:workbench.action.quit)";

async function turnCount({ host }: Project, session: string): Promise<number> {
  await host.call("session/open", { session, create: false });
  return (await host.call("turn/list", { session })).length;
}

/** One exchange, as Claude Code records it. */
function transcript(sessionId: string, cwd: string, prompt: string, answer: string): string {
  const common = { sessionId, cwd, isSidechain: false, timestamp: "2025-03-01T09:00:00.000Z" };
  const asked = { role: "user", content: prompt };
  const answered = { role: "assistant", content: [{ type: "text", text: answer }], stop_reason: "end_turn" };
  return [
    { ...common, type: "user", uuid: "u1", parentUuid: null, message: asked },
    { ...common, type: "assistant", uuid: "a1", parentUuid: "u1", message: answered },
  ]
    .map((record) => `${JSON.stringify(record)}\n`)
    .join("");
}

editorTest("the extension in VS Code", {
  async "lists this workspace's sessions, and marks the interrupted one"({ editor }) {
    await editor.openView("Agent Sessions");
    assert.match(await editor.row("Cache the forecasts").innerText(), /interrupted/);
    assert.doesNotMatch(await editor.row(SESSION).innerText(), /interrupted/);
    assert.equal(await editor.row("Work on another project").count(), 0);
  },

  async "shows a session's fork, subagent, turns and files"({ editor }) {
    await editor.expand(editor.row(SESSION));
    assert.match(await editor.row("Try a circuit breaker").innerText(), /fork/);
    assert.match(await editor.row("Review the change").innerText(), /subagent/);
    await editor.expand(editor.row(FIRST_TURN));
    assert.match(await editor.row("client.py").innerText(), /\+4 −1/);
    await editor.expand(editor.row(SECOND_TURN));
    await editor.row("test_retry.py").waitFor();
  },

  async "follows what another sidecar writes"({ editor, project }) {
    await project.start("docs", "Document the API");
    await editor.row("Document the API").waitFor();
  },

  async "opens a file's diff"({ editor }) {
    await editor.open(editor.row("client.py"));
    await editor.line("requests.get(url)", "original").waitFor();
    await editor.line("requests.get(url, timeout=5)", "modified").waitFor();
    if (process.env.UPDATE_SCREENSHOT) {
      await editor.photograph(join(__dirname, "..", "..", "docs", "extension.png"));
    }
  },

  async "marks a file as reviewed"({ editor, project }) {
    await editor.rowButton(editor.row("client.py"), "Toggle Reviewed");
    await editor.row("client.py").filter({ hasText: "reviewed" }).waitFor();
    assert.equal((await project.host.call("review/list", { session: "retries" })).length, 1);
  },

  async "opens a transcript"({ editor }) {
    await editor.open(editor.row(SESSION));
    await editor.transcript.getByText(FIRST_TURN).waitFor();
    await editor.transcript.getByText("write_file client.py").waitFor();
  },

  async "forks from a turn"({ editor, project }) {
    await editor.rowButton(editor.row(FIRST_TURN), "Fork Session");
    await editor.notification("Forked").waitFor();
    const { sessions } = await project.host.call("session/tree", { session: "retries" });
    const forks = sessions.filter(({ kind }) => kind === "fork").map(({ session }) => session);
    assert.equal(forks.length, 2);
    assert.equal(await turnCount(project, forks[1]!), 1);
    await editor.row(`${SESSION} (fork at turn 1)`).waitFor();
    await editor.clearNotifications();
  },

  async "previews a rewind, and changes nothing if it is cancelled"({ editor, project }) {
    await editor.rowButton(editor.row(FIRST_TURN), "Rewind to Turn");
    await editor.pick("Files and conversation");
    const preview = await editor.dialog.innerText();
    assert.match(preview, /1 turn will be removed/);
    assert.match(preview, /retry\.py \(restore\)/);
    assert.match(preview, /tests\/test_retry\.py \(delete\)/);
    await editor.confirm("Cancel");
    assert.equal(project.read("retry.py"), RETRY_WITH_BACKOFF);
    assert.deepEqual(await project.host.call("session/listUndos", { session: "retries" }), []);
  },

  async "rewinds the session's files, and leaves the user's own"({ editor, project }) {
    project.write("notes.txt", "Mine.");
    await editor.rowButton(editor.row(FIRST_TURN), "Rewind to Turn");
    await editor.pick("Files and conversation");
    await editor.confirm("Rewind");
    await editor.notification("Rewound").waitFor();
    assert.equal(project.read("retry.py"), RETRY);
    assert.equal(project.read("tests/test_retry.py"), undefined);
    assert.equal(project.read("client.py"), CLIENT_WITH_RETRIES);
    assert.equal(project.read("notes.txt"), "Mine.");
    await editor.row(SECOND_TURN).waitFor({ state: "detached" });
  },

  async "undoes the rewind"({ editor, project }) {
    await editor.command("Agent Sessions: Undo Rewind");
    await editor.pick(SESSION, { without: "fork" });
    await editor.pick("before the rewind to the end of turn 1");
    await editor.confirm("Undo");
    await editor.notification("Undone").waitFor();
    assert.equal(project.read("retry.py"), RETRY_WITH_BACKOFF);
    assert.equal(project.read("tests/test_retry.py"), TEST);
    assert.equal(project.read("notes.txt"), "Mine.");
    await editor.row(SECOND_TURN).waitFor();
    await editor.clearNotifications();
  },

  async "goes on after its sidecar is killed"({ editor, project, sidecarPid }) {
    const killed = sidecarPid();
    process.kill(killed, "SIGKILL");
    await project.start("late", "Written during the restart");
    await editor.contextMenu(editor.row("Written during the restart"), "Rename Session");
    await editor.answer("Renamed afterwards");
    await editor.row("Renamed afterwards").waitFor();
    const info = await project.host.call("session/info", { session: "late" });
    assert.equal(info?.title, "Renamed afterwards");
    assert.notEqual(sidecarPid(), killed);
  },

  async "shows markup in a title as text"({ editor, project }) {
    await project.start("markup", MARKUP);
    await project.host.call("session/close", { session: "markup" });
    const row = editor.rows.filter({ hasText: "Bold" });
    await editor.assertLiteral(row.locator(".label-name"), MARKUP);
    await editor.contextMenu(row, "Delete Session");
    await editor.assertLiteral(editor.dialog.locator(".dialog-message-text"), MARKUP);
    await editor.confirm("Delete");
    await editor.assertLiteral(
      editor.notification("Deleted").locator(".notification-list-item-message"),
      MARKUP,
    );
    await row.waitFor({ state: "detached" });
    await editor.clearNotifications();
  },

  async "imports a folder, and says what is not shown"({ editor, project }) {
    const here = transcript("here", project.folder, "Add the wind speed", "It is in knots.");
    const away = transcript("away", dirname(project.folder), "Plan the garden", "Sow parsnips in March.");
    project.write("old/here.jsonl", `${here}{"torn`);
    project.write("old/away.jsonl", away);
    await editor.command("Agent Sessions: Import Sessions");
    await editor.pick("Choose a folder");
    await editor.chooseFolder(join(project.folder, "old"), "Import");
    const report = await editor.notification("Imported 2 sessions").innerText();
    assert.match(report, /1 from other folders/);
    assert.match(report, /1 warning/);
    await editor.row("Add the wind speed").waitFor();
    assert.equal(await editor.row("Plan the garden").count(), 0);
    await editor.clearNotifications();
  },

  async "searches as the user types, and opens a transcript"({ editor }) {
    await editor.command("Agent Sessions: Search Sessions");
    await editor.type("Search the titles", "turnips");
    await editor.quickInput.getByText("No session matches.").waitFor();
    await editor.type("Search the titles", "parsn");
    await editor.pick("Plan the garden");
    await editor.transcript.locator(".found").getByText("Sow parsnips in March.").waitFor();
  },

  async "forks a turn into its own worktree"({ editor, project }) {
    await editor.contextMenu(editor.row(FIRST_TURN), "Fork into Its Own Worktree");
    await editor.notification("Forked").getByRole("button", { name: "Open Folder" }).waitFor();
    const { sessions } = await project.host.call("session/tree", { session: "retries" });
    const folder = sessions.find(({ cwd }) => cwd !== project.folder)!.cwd!;
    assert.equal(readFileSync(join(folder, "retry.py"), "utf8"), RETRY);
    assert.equal(project.read("retry.py"), RETRY_WITH_BACKOFF);
    await editor.clearNotifications();
  },

  async "exports a snapshot, and asks for its secret to import a copy"({ editor, project }) {
    const file = join(project.folder, "old", "breaker.snapshot");
    const destination = join(dirname(project.folder), "copy");
    mkdirSync(destination);
    const environment = { env: { API_KEY: "the old key" } };
    await project.host.call("environment/set", { session: "breaker", environment });
    await editor.command("Agent Sessions: Export Snapshot");
    await editor.pick("Try a circuit breaker");
    await editor.choosePath(file, "OK");
    await editor.notification("1 credential redacted").waitFor();
    assert.ok(existsSync(file));
    await editor.clearNotifications();

    await editor.command("Agent Sessions: Import Snapshot");
    await editor.choosePath(file, "Import");
    await editor.pick("An empty folder");
    await editor.chooseFolder(destination, "Put Them Here");
    await editor.answerSecretly("API_KEY", "the new key");
    await editor.confirm("Import a Copy");
    await editor.notification("Imported 1 session").getByRole("button", { name: "Open Folder" }).waitFor();
    const { sessions } = await project.host.call("session/list", {});
    const copy = sessions.find(({ title }) => title === "Try a circuit breaker (copy)")!;
    await project.host.call("session/open", { session: copy.session });
    const { env } = await project.host.call("environment/get", { session: copy.session });
    assert.deepEqual(env, { API_KEY: "the new key" });
    assert.equal(readFileSync(join(destination, "retry.py"), "utf8"), RETRY_WITH_BACKOFF);
    assert.equal(copy.cwd, destination);
    await editor.row("Try a circuit breaker (copy)").waitFor(); // It moves the rows below it.
    await editor.clearNotifications();
  },

  async "shows progress for slow work, and cancels it"({ editor, project, sidecarPid }) {
    await editor.rowButton(editor.row(FIRST_TURN), "Rewind to Turn");
    await editor.quickInput.waitFor();
    process.kill(sidecarPid(), "SIGSTOP");
    try {
      await editor.pick("Files only");
      await editor.notification("Working out").getByRole("button", { name: "Cancel" }).click();
      // Once the log is there, the extension has heard of the earlier click too.
      await editor.command("Agent Sessions: Show Log");
      await editor.output.waitFor();
    } finally {
      process.kill(sidecarPid(), "SIGCONT");
    }
    await project.start("resumed", "Written after the pause");
    await editor.row("Written after the pause").waitFor();
    assert.equal(await editor.dialog.count(), 0);
    assert.equal(await editor.notification("cancel").count(), 0);
  },
});
