/** Finds the editors whose unsaved text a rewind would leave behind. */

import { realpath } from "node:fs/promises";
import path from "node:path";

import * as vscode from "vscode";

import type { wire } from "../../../src";

export interface Unsaved {
  path: string;
  save: () => Thenable<boolean>;
}

export async function unsavedAmong({ changes, workspace }: wire.Rewound): Promise<Unsaved[]> {
  const { textDocuments, notebookDocuments } = vscode.workspace;
  const dirty = [...textDocuments, ...notebookDocuments].filter(
    ({ isDirty, uri }) => isDirty && uri.scheme === "file",
  );
  if (dirty.length === 0) return [];
  const byFile = new Map<string, (typeof dirty)[number]>();
  for (const document of dirty) byFile.set(await real(document.uri.fsPath), document);
  const unsaved: Unsaved[] = [];
  for (const change of changes) {
    const document = byFile.get(await real(path.resolve(workspace ?? "", change.path)));
    if (document) unsaved.push({ path: change.path, save: () => document.save() });
  }
  return unsaved;
}

function real(file: string): Promise<string> {
  return realpath(file).catch(() => file);
}
