/** Turns the settings into the executable and data directory to use. */

import { homedir } from "node:os";
import path from "node:path";
import * as vscode from "vscode";

import { findSidecar, type InstallOptions } from "../../src";
import { linkCommand } from "./core/command";
import { findConfigured, resolveSetting } from "./core/settings";

export class NotInstalled extends Error {
  constructor() {
    super('agent-sidecar was not found. Run "Agent Sessions: Install Sidecar".');
  }
}

export class Setup {
  readonly installation: InstallOptions;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.installation = { wheel: context.asAbsolutePath("dist"), folder: context.globalStorageUri.fsPath };
  }

  async executable(): Promise<string> {
    const configured = setting("path");
    if (configured) return findConfigured(configured, base());
    const found = await findSidecar(this.installation);
    if (!found) throw new NotInstalled();
    return found;
  }

  /** Puts the extension's own installation, if there is one, last on the PATH of new terminals. */
  async addToTerminals(): Promise<void> {
    const variables = this.context.environmentVariableCollection;
    const own = await findSidecar({ ...this.installation, searchPath: "" });
    if (!own) return variables.clear();
    const folder = path.join(this.context.globalStorageUri.fsPath, "bin");
    await linkCommand(own, folder);
    variables.description = "Adds the agent-sidecar command";
    // A login shell may set PATH anew, so it is added after the shell's start too.
    variables.append("PATH", path.delimiter + folder, {
      applyAtProcessCreation: true,
      applyAtShellIntegration: true,
    });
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
