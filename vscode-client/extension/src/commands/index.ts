/** The table of commands. Each name here is declared in the manifest as `agentSidecar.<name>`. */

import * as vscode from "vscode";

import type { App, Command } from "../app";
import { messageOf } from "../core/text";
import { openDiff } from "../documents/diffs";
import { retryTranscripts, showTranscript } from "../documents/transcripts";
import { showError } from "../prompts";
import type { Node } from "../view/nodes";
import { enableCapture } from "./capture";
import { importSessions } from "./import";
import { install } from "./install";
import { markReviewed } from "./review";
import { rewind, takeBack, undoRewind } from "./rewind";
import { search } from "./search";
import { copyResumeContext, deleteSession, fork, forkWorktree, rename, undelete } from "./sessions";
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
  refresh: ({ view }) => view.reload().finally(retryTranscripts),
  rename,
  rewind,
  search,
  showAll: ({ view }) => view.showAll(true),
  showLog: ({ log }) => log.show(),
  showTranscript,
  showWorkspace: ({ view }) => view.showAll(false),
  takeBack,
  undelete,
  undoRewind,
};

/** Those that a row offers. The editor hands them `undefined` for a row that it is redrawing. */
const ON_ROWS = new Set([
  "copyResumeContext",
  "delete",
  "exportSnapshot",
  "fork",
  "forkWorktree",
  "markReviewed",
  "rename",
  "rewind",
  "showTranscript",
  "undoRewind",
]);

export function registerCommands(app: App): vscode.Disposable {
  const registered = Object.entries(COMMANDS).map(([name, command]) =>
    vscode.commands.registerCommand(`agentSidecar.${name}`, async (...given: (Node | undefined)[]) => {
      const [node] = given;
      try {
        if (given.length > 0 && !node && ON_ROWS.has(name)) {
          throw new Error("The list changed just as you clicked, so nothing was done. Try again.");
        }
        await command(app, node);
      } catch (error) {
        app.log.warn(`${name}: ${messageOf(error)}`);
        showError(error);
      }
    }),
  );
  return vscode.Disposable.from(...registered);
}
