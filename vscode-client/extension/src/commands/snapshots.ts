/** Saves a session with its files as one snapshot file, and loads one. */

import { homedir } from "node:os";
import { join } from "node:path";

import * as vscode from "vscode";

import { SidecarError, type wire } from "../../../src";
import type { App, Command } from "../app";
import { setTitle } from "../core/session";
import { count, messageOf, oneLine } from "../core/text";
import { browse, chooseSession, inform, offerFolder, pick, withProgress } from "../prompts";
import { titleOf } from "../view/nodes";

export const exportSnapshot: Command = async (app, node) => {
  const info = await chooseSession(app, node);
  const target = await vscode.window.showSaveDialog({
    defaultUri: vscode.Uri.file(join(homedir(), "session.snapshot")),
    title: "Export Snapshot",
  });
  if (!target) return;
  // The dialog has already asked before it names a file that exists.
  const params = { session: info.session, target: target.fsPath, overwrite: true };
  const { redacted, warnings } = await withProgress(`Exporting "${titleOf(info)}"`, (work) =>
    app.sidecar.call("snapshot/export", params, work),
  );
  inform(
    `Exported "${titleOf(info)}", with ${count(redacted.length, "credential")} redacted. ` +
      `Events, metadata and files are not redacted: keep it private.${logged(app, warnings)}`,
  );
};

export const importSnapshot: Command = async (app) => {
  const source = await browse({ canSelectFiles: true, openLabel: "Import" });
  const { choose } = await pick("Choose where its files go", [
    { label: "An empty folder...", description: "the session goes on there", choose: true },
    { label: "The data directory", description: "the session keeps its old paths", choose: false },
  ]);
  const destination = choose
    ? await browse({ canSelectFiles: false, canSelectFolders: true, openLabel: "Put Them Here" })
    : undefined;
  const { sessions, workspace, warnings, unverified } = await load(app, { source, destination });
  const notes = [...warnings, ...unverified.map((mount) => `the content of ${mount} was not checked`)];
  const report = `Imported ${count(Object.keys(sessions).length, "session")}.${logged(app, notes)}`;
  if (workspace) offerFolder(report, workspace);
  else inform(report);
};

/** A refusal changes nothing, so one that the user can answer is followed by another try. */
async function load(app: App, params: wire.ImportSnapshot): Promise<wire.Landed> {
  try {
    return await withProgress("Importing the snapshot", (work) =>
      app.sidecar.call("snapshot/import", params, work),
    );
  } catch (error) {
    if (!(error instanceof SidecarError)) throw error;
    if (error.kind === "overridesRequired" && !params.overrides) {
      return load(app, { ...params, overrides: await askFor(error.data.locations as string[]) });
    }
    if (error.kind !== "alreadyExists" || params.freshIds) throw error;
    const question = "A session of this snapshot is already here.";
    if (!(await vscode.window.showWarningMessage(question, { modal: true }, "Import a Copy"))) {
      throw new vscode.CancellationError();
    }
    const copy = await load(app, { ...params, freshIds: true });
    await nameAsCopy(app, copy.session).catch((error: unknown) => app.log.warn(messageOf(error)));
    return copy;
  }
}

async function nameAsCopy({ sidecar }: App, session: string): Promise<void> {
  const info = await sidecar.call("session/info", { session });
  if (info?.title) await setTitle(sidecar, session, `${info.title} (copy)`);
}

async function askFor(locations: string[]): Promise<Record<string, string>> {
  const values = new Map<string, string>();
  for (const location of locations) {
    const value = await vscode.window.showInputBox({
      prompt: `The snapshot has no value for ${oneLine(location, 200)}`,
      password: true,
      ignoreFocusOut: true, // the value may be in another window
    });
    if (value === undefined) throw new vscode.CancellationError();
    values.set(location, value);
  }
  return Object.fromEntries(values);
}

/** Logs the warnings, and gives the sentence that says so. */
function logged({ log }: App, warnings: string[]): string {
  for (const warning of warnings) log.warn(warning);
  return warnings.length > 0 ? ` The log has ${count(warnings.length, "warning")}.` : "";
}
