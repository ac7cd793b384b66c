/** Searches every session while the user types, and opens the chosen one's transcript. */

import * as vscode from "vscode";

import type { Sidecar, wire } from "../../../src";
import type { Command } from "../app";
import { messageOf, oneLine } from "../core/text";
import { showTranscript } from "../documents/transcripts";

/** `alwaysShow` keeps the editor's own filter from hiding what the sidecar matched. */
type Item = vscode.QuickPickItem & { alwaysShow: true; session?: string };

export const search: Command = async (app) => {
  const session = await chooseHit(app.sidecar);
  if (session === undefined) return;
  const info = await app.sidecar.call("session/info", { session });
  if (!info) throw new Error("The session no longer exists.");
  await showTranscript(app, { kind: "session", info });
};

function chooseHit(sidecar: Sidecar): Promise<string | undefined> {
  const picker = vscode.window.createQuickPick<Item>();
  picker.placeholder = "Search the titles, messages and edited paths of all sessions";
  let latest = new AbortController();
  picker.onDidChangeValue(async (query) => {
    latest.abort();
    const { signal } = (latest = new AbortController());
    picker.busy = true;
    const items = await itemsFor(sidecar, query, signal).catch((error: unknown) => [note(messageOf(error))]);
    if (signal.aborted) return;
    picker.items = items;
    picker.busy = false;
  });
  return new Promise((resolve) => {
    picker.onDidAccept(() => {
      const session = picker.selectedItems[0]?.session;
      if (session === undefined) return;
      resolve(session);
      picker.hide();
    });
    picker.onDidHide(() => {
      latest.abort();
      picker.dispose();
      resolve(undefined);
    });
    picker.show();
  });
}

async function itemsFor(sidecar: Sidecar, query: string, signal: AbortSignal): Promise<Item[]> {
  if (!query.trim()) return [];
  const { hits } = await sidecar.call("session/search", { query }, { signal });
  return hits.length > 0 ? hits.map(itemOf) : [note("No session matches.")];
}

function itemOf({ session, title, cwd, snippet }: wire.Hit): Item {
  return {
    label: oneLine(title || session),
    description: oneLine(cwd ?? ""),
    detail: oneLine(snippet, 200),
    alwaysShow: true,
    session,
  };
}

function note(text: string): Item {
  return { label: oneLine(text, 200), alwaysShow: true };
}
