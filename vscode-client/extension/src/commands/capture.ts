/** Has the turns of the user's agents captured, and shows what that changed. */

import * as vscode from "vscode";

import type { Command } from "../app";
import { describeEnabled, enable } from "../core/enabling";
import { oneLine } from "../core/text";

export const enableCapture: Command = async ({ setup, log }) => {
  const executable = await setup.executable();
  // It cannot be cancelled, since the user would not learn which files had changed by then.
  const tools = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: "Enabling capture" },
    () => enable(executable, setup.dataDir()),
  );
  const { headline, detail } = describeEnabled(tools);
  log.info(`${headline}\n${detail}`);
  // The extension's own installation is not on PATH.
  const wayBack = `To turn it off, run: ${oneLine(executable, 500)} disable`;
  const options = { modal: true, detail: `${detail}\n\n${wayBack}` };
  const close = { title: "OK", isCloseAffordance: true };
  if (tools.some(({ error }) => error)) await vscode.window.showWarningMessage(headline, options, close);
  else await vscode.window.showInformationMessage(headline, options, close);
};
