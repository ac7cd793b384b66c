/** Serves the two sides of a diff as read-only files, so that the editor decodes the bytes. */

import path from "node:path";
import * as vscode from "vscode";

import type { Sidecar } from "../../../src";
import type { Command } from "../app";
import { withSession } from "../core/session";
import { errorLine, oneLine, sideOfPatch } from "../core/text";

const SCHEME = "agent-sidecar-diff";

/** A URI's query. `nonce` gives new content a new URI. */
interface Address {
  session: string;
  turnId: string;
  path: string;
  originalPath?: string | null;
  nonce: string;
  side: "beforeContent" | "afterContent";
}

export const openDiff: Command = async (_app, node) => {
  if (node?.kind !== "file") return;
  const { info, turn, file } = node;
  const uriOf = (side: Address["side"]) => {
    const address: Address = {
      session: info.session,
      turnId: turn.turnId,
      path: file.path,
      originalPath: file.originalPath,
      nonce: file.nonce,
      side,
    };
    const query = JSON.stringify(address);
    return vscode.Uri.from({ scheme: SCHEME, path: path.posix.join("/", file.path), query });
  };
  await vscode.commands.executeCommand(
    "vscode.diff",
    uriOf("beforeContent"),
    uriOf("afterContent"),
    `${oneLine(path.posix.basename(file.path))} (turn ${turn.number})`,
  );
};

export function registerDiffs(sidecar: Sidecar): vscode.Disposable {
  async function readFile(uri: vscode.Uri): Promise<Uint8Array> {
    if (!uri.query) throw vscode.FileSystemError.FileNotFound(uri);
    const { side, ...params } = JSON.parse(uri.query) as Address;
    try {
      const content = await withSession(sidecar, params.session, () => sidecar.call("diff/readFile", params));
      if (!content) throw new Error("The turn no longer changes this file.");
      if (content.patch) return Buffer.from(sideOfPatch(content.patch, side === "beforeContent" ? "-" : "+"));
      return Buffer.from(content[side] ?? "", "base64");
    } catch (error) {
      throw vscode.FileSystemError.Unavailable(errorLine(error));
    }
  }
  const refuse = () => {
    throw vscode.FileSystemError.NoPermissions();
  };
  const provider: vscode.FileSystemProvider = {
    onDidChangeFile: new vscode.EventEmitter<vscode.FileChangeEvent[]>().event,
    watch: () => vscode.Disposable.from(),
    stat: async (uri) => {
      const { length } = await readFile(uri);
      return { type: vscode.FileType.File, ctime: 0, mtime: 0, size: length };
    },
    readFile,
    readDirectory: () => [],
    createDirectory: refuse,
    writeFile: refuse,
    delete: refuse,
    rename: refuse,
  };
  return vscode.workspace.registerFileSystemProvider(SCHEME, provider, {
    isCaseSensitive: true,
    isReadonly: true,
  });
}
