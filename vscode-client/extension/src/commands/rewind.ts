/** Rewinds a session and undoes a rewind, each after a preview. */

import { isDeepStrictEqual } from "node:util";

import * as vscode from "vscode";

import type { CallOptions, wire } from "../../../src";
import type { App, Command } from "../app";
import { describeRewind } from "../core/preview";
import { withSession } from "../core/session";
import { count, oneLine } from "../core/text";
import { chooseSession, chooseTurn, inform, offer, pick, withProgress } from "../prompts";
import { titleOf } from "../view/nodes";

const PARTS = [
  { label: "Files and conversation", files: true, conversation: true },
  { label: "Files only", files: true, conversation: false },
  { label: "Conversation only", files: false, conversation: true },
];

interface Step {
  verb: string;
  question: string;
  done: string;
  call: (flags: { dryRun?: boolean; force?: boolean }, work: CallOptions) => Promise<wire.Rewound>;
}

export const rewind: Command = async (app, node) => {
  const info = await chooseSession(app, node);
  const { session } = info;
  const turn = await chooseTurn(app, session, "Choose the turn to go back to", node);
  if (!turn) return inform("This session has no turns.");
  const choices = (["end", "start"] as const).flatMap((at) =>
    PARTS.map((part) => ({ ...part, at, description: `to the ${at} of turn ${turn.number}` })),
  );
  const { at, files, conversation, description } = await pick("Choose what to rewind", choices);
  const params = { session, turnId: turn.turnId, at, files, conversation };
  await previewAndApply(app, info, {
    verb: "Rewind",
    question: `Rewind "${titleOf(info)}" ${description}?`,
    done: `Rewound ${description}`,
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
    question: `Bring back "${titleOf(info)}" as it was before?`,
    done: "Undone",
    call: (flags, work) => app.sidecar.call("session/undoRewind", { ...params, ...flags }, work),
  });
}

async function previewAndApply(app: App, info: wire.SessionInfo, step: Step): Promise<void> {
  const run = (title: string, flags: Parameters<Step["call"]>[0]) =>
    withProgress(title, (work) => withSession(app.sidecar, info.session, () => step.call(flags, work)));
  const plan = await run("Working out what would change", { dryRun: true });
  const { sessions } = await app.sidecar.call("session/tree", { session: info.session });
  const isRunning = sessions.some((one) => one.running && (one === sessions[0] || one.kind === "child"));
  const force = plan.conflicts.length > 0 || isRunning;
  const chosen = await vscode.window.showWarningMessage(
    step.question,
    { modal: true, detail: `${describeRewind(plan)}\n\nYou can undo this.` },
    force ? `${step.verb} Anyway` : step.verb,
  );
  if (!chosen) return;
  // Force overrides every conflict, so those that arose while the dialog was open are shown first.
  if (force && !isDeepStrictEqual(plan, await run("Checking again", { dryRun: true }))) {
    return previewAndApply(app, info, step);
  }
  const { changes, undoId } = await run("Applying the changes", { force });
  const message = `${step.done}: ${count(changes.length, "file")} changed.`;
  if (undoId) offer(message, "Undo", () => undo(app, info, undoId));
  else inform(message);
}
