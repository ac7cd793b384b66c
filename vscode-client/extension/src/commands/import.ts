/** Imports other tools' sessions: from where they keep them, or from a chosen file or folder. */

import type * as vscode from "vscode";

import type { App, Command } from "../app";
import { count, oneLine } from "../core/text";
import { browse, offerCommands, pick, withProgress } from "../prompts";

export const importSessions: Command = async (app) => {
  const paths = await choosePaths(app);
  const sessions = new Set<string>();
  let warnings = 0;
  await withProgress("Importing sessions", async (work) => {
    for (const path of paths) {
      const imported = await app.sidecar.call("session/import", { path }, work);
      for (const session of imported.sessions) sessions.add(session);
      for (const warning of imported.warnings) app.log.warn(warning);
      warnings += imported.warnings.length;
    }
  });

  await app.view.reload();
  const shown = (await app.view.sessions()).filter(({ session }) => sessions.has(session));
  const hidden = sessions.size - shown.length;
  let report = `Imported ${count(sessions.size, "session")}.`;
  if (hidden > 0)
    report += ` Not shown here: ${hidden} from other folders, or with no conversation or parent.`;
  if (warnings > 0) report += ` The log has ${count(warnings, "warning")}.`;
  offerCommands(report, {
    ...(hidden > 0 && { "Show All Sessions": "agentSidecar.showAll" }),
    ...(warnings > 0 && { "Show Log": "agentSidecar.showLog" }),
  });
};

async function choosePaths({ sidecar }: App): Promise<string[]> {
  const sources = await sidecar.call("session/findSources", {});
  const found = sources.map(({ tool, path, files }) => ({
    label: oneLine(tool),
    description: `${count(files, "file")} in ${oneLine(path, 200)}`,
    paths: () => [path],
  }));
  const all = { label: "All that were found", paths: () => sources.map(({ path }) => path) };
  // On Windows and Linux, one dialog cannot offer both files and folders.
  const chosen = await pick("Choose what to import", [
    ...(found.length > 1 ? [all] : []),
    ...found,
    { label: "Choose a file...", paths: () => choose({ canSelectFiles: true }) },
    { label: "Choose a folder...", paths: () => choose({ canSelectFiles: false, canSelectFolders: true }) },
  ]);
  return chosen.paths();
}

async function choose(options: vscode.OpenDialogOptions): Promise<string[]> {
  return [await browse({ ...options, openLabel: "Import" })];
}
