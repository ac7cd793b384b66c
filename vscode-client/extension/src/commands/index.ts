/** The table of commands. Each name here is declared in the manifest as `agentSidecar.<name>`. */

import * as vscode from "vscode";

import type { App, Command } from "../app";
import { messageOf } from "../core/text";
import { openDiff } from "../documents/diffs";
import { showTranscript } from "../documents/transcripts";
import { showError } from "../prompts";
import type { Node } from "../view/nodes";
import { enableCapture } from "./capture";
import { importSessions } from "./import";
import { install } from "./install";
import { markReviewed } from "./review";
import { rewind, takeBack, undoRewind } from "./rewind";
import { search } from "./search";
import { copyResumeContext, deleteSession, fork, forkWorktree, rename } from "./sessions";
import { exportSnapshot, importSnapshot } from "./snapshots";

const COMMANDS: Record<string, Command> = {
  copyResumeContext,
  delete: deleteSession,
  enableCapture,
  exportSnapshot,
  fork,
  forkWorktree,
  import: importSessions,
  importSnapshot,
  install,
  markReviewed,
  openDiff,
  refresh: ({ view }) => view.reload(),
  rename,
  rewind,
  search,
  showLog: ({ log }) => log.show(),
  showTranscript,
  takeBack,
  undoRewind,
};

export function registerCommands(app: App): vscode.Disposable {
  const registered = Object.entries(COMMANDS).map(([name, command]) =>
    vscode.commands.registerCommand(`agentSidecar.${name}`, async (node?: Node) => {
      try {
        await command(app, node);
      } catch (error) {
        app.log.warn(`${name}: ${messageOf(error)}`);
        showError(error);
      }
    }),
  );
  return vscode.Disposable.from(...registered);
}
