/** The entry point: joins the sidecar, the view, the documents and the commands. */

import * as vscode from "vscode";

import { SessionDataService, Sidecar } from "../../src";
import { registerCommands } from "./commands";
import { registerDiffs } from "./documents/diffs";
import { registerTranscripts } from "./documents/transcripts";
import { offer } from "./prompts";
import { Setup } from "./setup";
import { SessionsView } from "./view/sessions";

let service: SessionDataService | undefined;

/** What it returns is the API that other extensions get. */
export function activate(context: vscode.ExtensionContext): SessionDataService {
  const log = vscode.window.createOutputChannel("Agent Sidecar", { log: true });
  const setup = new Setup(context);
  const sidecar = new Sidecar({
    command: () => setup.executable(),
    dataDir: setup.dataDir(),
    name: "agent-sidecar-vscode",
    log: (line) => log.info(line),
  });
  const view = new SessionsView(sidecar, setup, log);
  const app = { sidecar, setup, view, log };
  context.subscriptions.push(
    view,
    registerDiffs(sidecar),
    registerTranscripts(app),
    registerCommands(app),
    vscode.workspace.onDidChangeConfiguration((change) => {
      // A sidecar that has yet to start will read the new path by itself.
      const pathChanged = change.affectsConfiguration("agentSidecar.path");
      if (change.affectsConfiguration("agentSidecar.dataDir") || (pathChanged && sidecar.pid)) {
        offer("The new setting takes effect after a reload.", "Reload Window", () =>
          vscode.commands.executeCommand("workbench.action.reloadWindow"),
        );
      } else if (pathChanged) {
        void view.reload();
      }
    }),
  );
  void view.reload();
  setup.addToTerminals().catch((error: unknown) => log.warn(`Not added to PATH: ${String(error)}`));
  service = new SessionDataService(sidecar);
  // All extensions share the sidecar, so none of them may end it.
  return Object.assign(service, { dispose: () => Promise.resolve() });
}

export async function deactivate(): Promise<void> {
  await service?.sidecar.dispose();
}
