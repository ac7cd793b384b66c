/** Turns the settings into the executable and data directory to use. */

import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import * as vscode from "vscode";

import { PROGRAM, findConfigured, findOnPath, resolveSetting } from "./core/executable";
import { Installation } from "./core/installation";

export class NotInstalled extends Error {
  constructor() {
    super(`${PROGRAM} was not found. Run "Agent Sessions: Install Sidecar".`);
  }
}

export class Setup {
  readonly installation: Installation;

  constructor(context: vscode.ExtensionContext) {
    const folder = context.asAbsolutePath("dist");
    const wheel = readdirSync(folder).find((name) => name.endsWith(".whl"));
    if (!wheel) throw new Error("The extension was packaged without its wheel.");
    this.installation = new Installation(path.join(folder, wheel), context.globalStorageUri.fsPath);
  }

  async executable(): Promise<string> {
    const configured = setting("path");
    if (configured) return findConfigured(configured, base());
    const found = (await findOnPath(PROGRAM)) ?? (await this.installation.find());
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
