/** Notifications, progress and pickers. All that they show is made plain text first. */

import * as vscode from "vscode";

import type { CallOptions, wire } from "../../src";
import type { App } from "./app";
import { errorLine, oneLine, plain } from "./core/text";
import type { LabelledTurn } from "./core/turns";
import { type Node, sessionNodes, summaryOf, titleOf } from "./view/nodes";

/** Quick work shows nothing: it would flicker, and the editor hides the last of a burst of notices. */
const PROGRESS_AFTER_MS = 500;

export function inform(message: string): void {
  void vscode.window.showInformationMessage(plain(message));
}

/** A notification with one button. */
export function offer(message: string, button: string, action: () => PromiseLike<unknown>): void {
  Promise.resolve(vscode.window.showInformationMessage(plain(message), button))
    .then((chosen) => chosen && action())
    .catch(showError);
}

/** A notification whose buttons run commands, given by their titles. */
export function offerCommands(message: string, commands: Record<string, string>): void {
  void vscode.window.showInformationMessage(plain(message), ...Object.keys(commands)).then((chosen) => {
    const command = chosen && commands[chosen];
    return command && vscode.commands.executeCommand(command);
  });
}

export function offerFolder(message: string, folder: string): void {
  offer(`${message} The files are in ${oneLine(folder, 200)}`, "Open Folder", () =>
    vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(folder), { forceNewWindow: true }),
  );
}

export function showError(error: unknown): void {
  if (error instanceof vscode.CancellationError) return;
  void vscode.window
    .showErrorMessage(errorLine(error), "Show Log")
    .then((chosen) => chosen && vscode.commands.executeCommand("agentSidecar.showLog"));
}

/** Shows slow work with a Cancel button. Work that finishes regardless still gives its result. */
export async function withProgress<T>(title: string, work: (work: CallOptions) => Promise<T>): Promise<T> {
  const abort = new AbortController();
  let message = "";
  let shown: vscode.Progress<{ message: string }> | undefined;
  const result = work({
    signal: abort.signal,
    onProgress: (progress) => {
      message = oneLine(progress.message ?? "");
      shown?.report({ message });
    },
  });
  const timer = setTimeout(() => {
    const options = {
      location: vscode.ProgressLocation.Notification,
      title: plain(title),
      cancellable: true,
    };
    void vscode.window.withProgress(options, (progress, token) => {
      token.onCancellationRequested(() => abort.abort());
      shown = progress;
      shown.report({ message });
      return Promise.allSettled([result]);
    });
  }, PROGRESS_AFTER_MS);
  try {
    return await result;
  } catch (error) {
    throw abort.signal.aborted ? new vscode.CancellationError() : error;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Dismissing the picker ends the command quietly. Like all our pickers and input boxes, it outlives a loss
 * of focus: the editor hands the focus back to a transcript late, when the next picker may be open.
 */
export async function pick<T extends vscode.QuickPickItem>(prompt: string, items: T[]): Promise<T> {
  const chosen = await vscode.window.showQuickPick(items, {
    placeHolder: prompt,
    matchOnDescription: true,
    ignoreFocusOut: true,
  });
  if (!chosen) throw new vscode.CancellationError();
  return chosen;
}

/** The path of one file or folder. Dismissing the dialog ends the command quietly. */
export async function browse(options: vscode.OpenDialogOptions): Promise<string> {
  const [chosen] = (await vscode.window.showOpenDialog(options)) ?? [];
  if (!chosen) throw new vscode.CancellationError();
  return chosen.fsPath;
}

export async function chooseSession({ view }: App, node?: Node): Promise<wire.SessionInfo> {
  if (node) return node.info;
  // A sidecar that hangs never answers, so cancelling must not wait for it.
  const sessions = await withProgress("Reading the sessions", ({ signal }) =>
    Promise.race([view.sessions(), whenAborted(signal)]),
  );
  const items = sessionNodes(sessions).map((one) => ({
    label: titleOf(one.info),
    description: summaryOf(one),
    info: one.info,
  }));
  if (items.length === 0) throw new Error("This workspace has no sessions.");
  return (await pick("Choose a session", items)).info;
}

function whenAborted(signal?: AbortSignal): Promise<never> {
  return new Promise((_, reject) =>
    signal?.addEventListener("abort", () => reject(new vscode.CancellationError())),
  );
}

/** Gives nothing for a session without turns. */
export async function chooseTurn(
  { view }: App,
  session: string,
  prompt: string,
  node?: Node,
): Promise<LabelledTurn | undefined> {
  if (node && "turn" in node) return node.turn;
  const items = (await view.turns.of(session)).map((turn) => ({
    label: turn.label,
    description: `turn ${turn.number}`,
    turn,
  }));
  return items.length > 0 ? (await pick(prompt, items.reverse())).turn : undefined;
}
