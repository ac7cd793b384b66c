/** Takes back the last turn, rewinds a session and undoes either, each after a preview. */

import { isDeepStrictEqual } from "node:util";

import * as vscode from "vscode";

import { type CallOptions, SidecarError, type wire } from "../../../src";
import type { App, Command } from "../app";
import { isCaptured } from "../core/capture";
import { Catalog } from "../core/catalog";
import { conversationStays, describeRewind, describeUnsaved } from "../core/preview";
import { withSession } from "../core/session";
import { count, oneLine } from "../core/text";
import { chooseSession, chooseTurn, inform, offer, pick, withProgress } from "../prompts";
import { titleOf } from "../view/nodes";
import { unsavedAmong } from "./unsaved";

const PARTS = [
  { label: "Files and conversation", files: true, conversation: true },
  { label: "Files only", files: true, conversation: false },
  { label: "Conversation only", files: false, conversation: true },
];

interface Wording {
  question: string;
  done: string;
  note?: string;
}

interface Step {
  verb: string;
  /** Throws to refuse the plan. */
  word: (plan: wire.Rewound) => Wording | Promise<Wording>;
  call: (flags: { dryRun?: boolean; force?: boolean }, work: CallOptions) => Promise<wire.Rewound>;
}

export const takeBack: Command = async (app) => {
  // The view may be a moment behind, and that could mean another session's files.
  const catalog = new Catalog(app.sidecar);
  await catalog.load((vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath));
  const info = catalog.latest();
  if (!info) {
    return offer("No session has run in this workspace.", "Enable Capture", () =>
      vscode.commands.executeCommand("agentSidecar.enableCapture"),
    );
  }
  try {
    await previewAndApply(app, info, {
      verb: "Take Back",
      word: (plan) => wordTakingBack(app, info, plan),
      call: (flags, work) => app.sidecar.call("session/rewind", { session: info.session, ...flags }, work),
    });
  } catch (error) {
    if (!(error instanceof SidecarError && error.kind === "turnNotFound")) throw error;
    inform(`No turn of "${titleOf(info)}" has files to take back.`);
  }
};

async function wordTakingBack(app: App, info: wire.SessionInfo, plan: wire.Rewound): Promise<Wording> {
  if (plan.busy) {
    throw new Error(`"${titleOf(info)}" is still at work, so nothing was changed. Stop its agent first.`);
  }
  const turn = (await app.view.turns.of(info.session)).find(({ turnId }) => turnId === plan.turnId);
  if (!turn) throw new Error("The session has just changed, so nothing was taken back. Try again.");
  const named = turn.label === `Turn ${turn.number}` ? "" : `, "${turn.label}",`;
  return {
    question: `Take back turn ${turn.number}${named} of "${titleOf(info)}"?`,
    done: `Took back turn ${turn.number}`,
    note: (await belongsToAgent(app, info))
      ? conversationStays(info.session, turn.number, "start")
      : "The conversation stays.",
  };
}

function belongsToAgent({ sidecar }: App, { session }: wire.SessionInfo): Promise<boolean> {
  return withSession(sidecar, session, () => isCaptured(sidecar, session));
}

export const rewind: Command = async (app, node) => {
  const info = await chooseSession(app, node);
  const { session } = info;
  const turn = await chooseTurn(app, session, "Choose the turn to go back to", node);
  if (!turn) return inform("This session has no turns.");
  const captured = await belongsToAgent(app, info);
  const parts = PARTS.filter(({ conversation }) => !(captured && conversation));
  const choices = (["end", "start"] as const).flatMap((at) =>
    parts.map((part) => ({ ...part, at, description: `to the ${at} of turn ${turn.number}` })),
  );
  const { at, files, conversation, description } = await pick("Choose what to rewind", choices);
  const params = { session, turnId: turn.turnId, at, files, conversation };
  await previewAndApply(app, info, {
    verb: "Rewind",
    word: () => ({
      question: `Rewind ${conversation ? "" : "the files of "}"${titleOf(info)}" ${description}?`,
      done: `Rewound ${conversation ? "" : "the files "}${description}`,
      note: captured ? conversationStays(session, turn.number, at) : undefined,
    }),
    call: (flags, work) => app.sidecar.call("session/rewind", { ...params, ...flags }, work),
  });
};

export const undoRewind: Command = async (app, node) => {
  const info = await chooseSession(app, node);
  const { session } = info;
  const undos = await withSession(app.sidecar, session, () =>
    app.sidecar.call("session/listUndos", { session }),
  );
  if (undos.length === 0) return inform("This session has no rewind to undo.");
  const items = undos.map(({ undoId, at, description }) => ({
    label: oneLine(description),
    description: new Date(at).toLocaleString(),
    undoId,
  }));
  await undo(app, info, (await pick("Choose what to undo", items)).undoId);
};

function undo(app: App, info: wire.SessionInfo, undoId: string): Promise<void> {
  const params = { session: info.session, undoId };
  return previewAndApply(app, info, {
    verb: "Undo",
    word: () => ({ question: `Bring back "${titleOf(info)}" as it was before?`, done: "Undone" }),
    call: (flags, work) => app.sidecar.call("session/undoRewind", { ...params, ...flags }, work),
  });
}

async function previewAndApply(app: App, info: wire.SessionInfo, step: Step): Promise<void> {
  const run = (title: string, flags: Parameters<Step["call"]>[0]) =>
    withProgress(title, (work) => withSession(app.sidecar, info.session, () => step.call(flags, work)));
  const plan = await run("Working out what would change", { dryRun: true });
  const { question, done, note } = await step.word(plan);
  const unsaved = await unsavedAmong(plan);
  if (unsaved.length > 0) {
    const options = { modal: true, detail: `${describeRewind(plan)}\n\n${describeUnsaved(unsaved)}` };
    if (!(await vscode.window.showWarningMessage(question, options, "Save and Continue"))) return;
    for (const { path, save } of unsaved) {
      if (!(await save())) throw new Error(`${path} could not be saved, so nothing was put back.`);
    }
    return previewAndApply(app, info, step);
  }
  const { sessions } = await app.sidecar.call("session/tree", { session: info.session });
  const isRunning = sessions.some((one) => one.running && (one === sessions[0] || one.kind === "child"));
  const force = plan.conflicts.length > 0 || !!plan.busy || isRunning;
  const chosen = await vscode.window.showWarningMessage(
    question,
    { modal: true, detail: [describeRewind(plan), note, "You can undo this."].filter(Boolean).join("\n\n") },
    force ? `${step.verb} Anyway` : step.verb,
  );
  if (!chosen) return;
  // While the dialog was open, another turn may have become the last one, or a conflict arisen that
  // force would override.
  if ((force || plan.turnId) && !isDeepStrictEqual(plan, await run("Checking again", { dryRun: true }))) {
    return previewAndApply(app, info, step);
  }
  const { changes, undoId } = await run("Applying the changes", { force });
  const message =
    plan.turnId && changes.length === 0
      ? "Nothing of that turn could be put back. Run the command again for the turn before."
      : `${done}: ${count(changes.length, "file")} changed.`;
  if (undoId) offer(message, "Undo", () => undo(app, info, undoId));
  else inform(message);
}
