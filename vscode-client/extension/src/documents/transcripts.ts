/** Serves a session's transcript as a plain-text document that follows the session. */

import * as vscode from "vscode";

import type { Sidecar, wire } from "../../../src";
import type { Command } from "../app";
import { eventsOf, withSession } from "../core/session";
import { messageOf } from "../core/text";
import { renderTranscript } from "../core/transcript";
import { chooseSession } from "../prompts";
import { titleOf } from "../view/nodes";

const SCHEME = "agent-sidecar-transcript";

export const showTranscript: Command = async (app, node) => {
  const info = await chooseSession(app, node);
  const path = `/${titleOf(info).replace(/[\\/]/g, " ")}.txt`;
  const uri = vscode.Uri.from({ scheme: SCHEME, path, query: info.session });
  await vscode.window.showTextDocument(uri, { preserveFocus: node !== undefined });
};

export function registerTranscripts(sidecar: Sidecar): vscode.Disposable {
  const stale = new vscode.EventEmitter<vscode.Uri>();
  const renew = (isStale: (session: string) => boolean) => {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === SCHEME && isStale(uri.query)) stale.fire(uri);
    }
  };
  return vscode.Disposable.from(
    stale,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: stale.event,
      provideTextDocumentContent: ({ query }) => read(sidecar, query).catch(messageOf),
    }),
    sidecar.on("session/listChanged", ({ changed, removed }) =>
      renew((session) => changed.includes(session) || removed.includes(session)),
    ),
    sidecar.onDidRestart(() => renew(() => true)),
  );
}

function read(sidecar: Sidecar, session: string): Promise<string> {
  return withSession(sidecar, session, async () => {
    const info = await sidecar.call("session/info", { session });
    const turns = await sidecar.call("turn/list", { session });
    const localTurns = await sidecar.call("localTurn/list", { session });
    const events: wire.Event[] = [];
    for await (const event of eventsOf(sidecar, session)) events.push(event);
    return renderTranscript(info?.title ?? session, turns, events, localTurns);
  });
}
