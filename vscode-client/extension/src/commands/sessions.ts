/** Forks, renames and deletes sessions, and copies their resume context. */

import * as vscode from "vscode";

import type { App, Command } from "../app";
import { gapsOf } from "../core/preview";
import { withSession } from "../core/session";
import { chooseSession, chooseTurn, inform, offer, offerFolder, withProgress } from "../prompts";
import { type Node, titleOf } from "../view/nodes";

async function chooseFork(app: App, node?: Node) {
  const info = await chooseSession(app, node);
  const turn = await chooseTurn(app, info.session, "Choose the last turn to keep", node);
  return { info, params: { session: info.session, throughTurnId: turn?.turnId } };
}

export const fork: Command = async (app, node) => {
  const { info, params } = await chooseFork(app, node);
  await withProgress(`Forking "${titleOf(info)}"`, (work) => app.sidecar.call("session/fork", params, work));
  inform(`Forked "${titleOf(info)}". The fork is listed under it.`);
};

export const forkWorktree: Command = async (app, node) => {
  const { info, params } = await chooseFork(app, node);
  const fork = await withProgress(`Forking "${titleOf(info)}"`, (work) =>
    app.sidecar.call("session/forkWorktree", params, work),
  );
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
    validateInput: (value) => (value.trim() ? undefined : "Type a title."),
  });
  if (typed === undefined) return;
  await withSession(app.sidecar, session, () =>
    app.sidecar.call("session/update", { session, title: typed.trim() }),
  );
};

export const deleteSession: Command = async (app, node) => {
  const info = await chooseSession(app, node);
  const { session } = info;
  const chosen = await vscode.window.showWarningMessage(
    `Delete "${titleOf(info)}"?`,
    { modal: true, detail: "It stays in the trash for seven days. Your files are not touched." },
    "Delete",
  );
  if (!chosen) return;
  await app.sidecar.call("session/delete", { session });
  offer(`Deleted "${titleOf(info)}".`, "Undo", () => app.sidecar.call("session/undelete", { session }));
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
