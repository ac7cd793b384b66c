/** Turns the settings into the executable and data directory to use. */

import { homedir } from "node:os";
import * as vscode from "vscode";

import { findSidecar, type InstallOptions } from "../../src";
import { findConfigured, resolveSetting } from "./core/settings";

export class NotInstalled extends Error {
  constructor() {
    super('agent-sidecar was not found. Run "Agent Sessions: Install Sidecar".');
  }
}

export class Setup {
  readonly installation: InstallOptions;

  constructor(context: vscode.ExtensionContext) {
    this.installation = { wheel: context.asAbsolutePath("dist"), folder: context.globalStorageUri.fsPath };
  }

  async executable(): Promise<string> {
    const configured = setting("path");
    if (configured) return findConfigured(configured, base());
    const found = await findSidecar(this.installation);
    if (!found) throw new NotInstalled();
    return found;
  }

  dataDir(): string | undefined {
    const configured = setting("dataDir");
    return configured ? resolveSetting(configured, base()) : undefined;
  }
}

/** The manifest restricts both, so the editor withholds an untrusted workspace's values. */
function setting(name: "path" | "dataDir"): string | undefined {
  return vscode.workspace.getConfiguration("agentSidecar").get<string>(name)?.trim();
}

/** Where relative paths start: never in an untrusted workspace. */
function base(): string {
  const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0] : undefined;
  return folder?.uri.fsPath ?? homedir();
}
