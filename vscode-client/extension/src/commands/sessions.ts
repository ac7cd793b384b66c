/** Forks, renames, deletes and restores sessions, and copies their resume context. */

import * as vscode from "vscode";

import type { App, Command } from "../app";
import { gapsOf } from "../core/preview";
import { setTitle, withSession } from "../core/session";
import { count, messageOf, oneLine } from "../core/text";
import { chooseSession, chooseTurn, inform, offer, offerFolder, pick, withProgress } from "../prompts";
import { type Node, titleOf } from "../view/nodes";

async function chooseFork(app: App, node?: Node) {
  const info = await chooseSession(app, node);
  const turn = await chooseTurn(app, info.session, "Choose the last turn to keep", node);
  const name = async (fork: string, kind: string) => {
    if (!turn) return;
    const title = `${info.title || titleOf(info)} (${kind} at turn ${turn.number})`;
    // The fork is there, whatever becomes of its title.
    await setTitle(app.sidecar, fork, title).catch((error: unknown) => app.log.warn(messageOf(error)));
  };
  return { info, name, params: { session: info.session, throughTurnId: turn?.turnId } };
}

export const fork: Command = async (app, node) => {
  const { info, name, params } = await chooseFork(app, node);
  const { session } = await withProgress(`Forking "${titleOf(info)}"`, (work) =>
    app.sidecar.call("session/fork", params, work),
  );
  await name(session, "fork");
  inform(`Forked "${titleOf(info)}". The fork is listed under it.`);
};

export const forkWorktree: Command = async (app, node) => {
  const { info, name, params } = await chooseFork(app, node);
  const fork = await withProgress(`Forking "${titleOf(info)}"`, (work) =>
    app.sidecar.call("session/forkWorktree", params, work),
  );
  await name(fork.session, "worktree fork");
  const gaps = gapsOf(fork);
  for (const gap of gaps) app.log.warn(gap);
  const missed = gaps.length > 0 ? " The log lists what was not put back." : "";
  offerFolder(`Forked "${titleOf(info)}".${missed}`, fork.folder);
};

export const rename: Command = async (app, node) => {
  const { session, title } = await chooseSession(app, node);
  const typed = await vscode.window.showInputBox({
    prompt: "The session's new title",
    value: title ?? "",
    ignoreFocusOut: true,
    validateInput: (value) => (value.trim() ? undefined : "Type a title."),
  });
  if (typed === undefined) return;
  await setTitle(app.sidecar, session, typed.trim());
};

export const deleteSession: Command = async (app, node) => {
  const info = await chooseSession(app, node);
  const { session } = info;
  const { sessions } = await app.sidecar.call("session/tree", { session });
  const own = sessions.filter(({ parent }) => parent === session);
  const forks = own.filter(({ kind }) => kind === "fork");
  const away = forks.filter(({ cwd }) => cwd !== info.cwd);
  const detail = [
    "It stays in the trash for seven days, where Restore Deleted Session finds it. Your files are not touched.",
    own.length > forks.length && "Its subagents go with it.",
    forks.length > 0 && `This keeps its ${count(forks.length, "fork")}.`,
    away.length > 0 &&
      `Show All Sessions will list those that have a folder of their own: ${oneLine(away.map(titleOf).join(", "), 300)}`,
  ];
  const chosen = await vscode.window.showWarningMessage(
    `Delete "${titleOf(info)}"?`,
    { modal: true, detail: detail.filter(Boolean).join("\n\n") },
    "Delete",
  );
  if (!chosen) return;
  const params = { session, subagents: true };
  await app.sidecar.call("session/delete", params);
  offer(`Deleted "${titleOf(info)}".`, "Undo", () => app.sidecar.call("session/undelete", params));
};

export const undelete: Command = async ({ sidecar }) => {
  const trash = await sidecar.call("session/listTrash", {});
  // Of several with one id, only the last deleted can come back.
  const items = trash
    .filter((one) => one === trash.find(({ session }) => session === one.session))
    .map(({ session, title, deletedAt }) => ({
      label: oneLine(title || session),
      description: `deleted ${new Date(deletedAt).toLocaleString()}`,
      session,
    }));
  if (items.length === 0) return inform("The trash is empty.");
  const { session, label } = await pick("Choose a session to restore", items);
  await sidecar.call("session/undelete", { session, subagents: true });
  inform(`Restored "${label}".`);
};

export const copyResumeContext: Command = async (app, node) => {
  const { session } = await chooseSession(app, node);
  const { text } = await withSession(app.sidecar, session, () =>
    app.sidecar.call("session/resumeContext", { session }),
  );
  if (!text) return inform("This session has no history to copy.");
  await vscode.env.clipboard.writeText(text);
  inform("Copied the resume context.");
};
