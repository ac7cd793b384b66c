/** Searches every session while the user types, and opens the transcript at the chosen hit. */

import * as vscode from "vscode";

import type { Sidecar, wire } from "../../../src";
import type { Command } from "../app";
import { messageOf, oneLine } from "../core/text";
import { openTranscript } from "../documents/transcripts";

/** `alwaysShow` keeps the editor's own filter from hiding what the sidecar matched. */
type Item = vscode.QuickPickItem & { alwaysShow: true; hit?: wire.Hit };

const HITS_PER_SESSION = 3;

export const search: Command = async (app) => {
  const chosen = await chooseHit(app.sidecar);
  if (!chosen) return;
  const { hit, query } = chosen;
  const info = await app.sidecar.call("session/info", { session: hit.session });
  if (!info) throw new Error("The session no longer exists.");
  openTranscript(app, info, { place: { turn: hit.turnNumber, event: hit.sequence, query } });
};

function chooseHit(sidecar: Sidecar): Promise<{ hit: wire.Hit; query: string } | undefined> {
  const picker = vscode.window.createQuickPick<Item>();
  picker.placeholder = "Search the titles, messages, tool calls and edited paths of all sessions";
  picker.ignoreFocusOut = true;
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
      const hit = picker.selectedItems[0]?.hit;
      if (!hit || picker.busy) return; // While it is busy, the items are an earlier query's.
      resolve({ hit, query: picker.value });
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
  const params = { query, hitsPerSession: HITS_PER_SESSION, includeToolUse: true };
  const { hits } = await sidecar.call("session/search", params, { signal });
  return hits.length > 0 ? hits.map(itemOf) : [note("No session matches.")];
}

function itemOf(hit: wire.Hit): Item {
  const { session, title, cwd, snippet, turnNumber } = hit;
  return {
    label: oneLine(title || session, 50), // A longer one would hide the turn.
    description: oneLine([turnNumber && `turn ${turnNumber}`, cwd].filter(Boolean).join(" · ")),
    detail: oneLine(snippet, 200),
    alwaysShow: true,
    hit,
  };
}

function note(text: string): Item {
  return { label: oneLine(text, 200), alwaysShow: true };
}
