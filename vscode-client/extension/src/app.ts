/** What every command is given, and the shape of a command. */

import type * as vscode from "vscode";

import type { Sidecar } from "../../src";
import type { Setup } from "./setup";
import type { Node } from "./view/nodes";
import type { SessionsView } from "./view/sessions";

export interface App {
  sidecar: Sidecar;
  setup: Setup;
  view: SessionsView;
  log: vscode.LogOutputChannel;
}

/** `node` is the row that was clicked. From the palette there is none. */
export type Command = (app: App, node?: Node) => Promise<void> | void;
