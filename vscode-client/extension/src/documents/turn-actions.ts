/** What the buttons on a transcript's turn do: the same as the commands of its rows in the view. */

import * as vscode from "vscode";

import type { App } from "../app";
import { gapsOf } from "../core/preview";
import { withSession } from "../core/session";
import { oneLine } from "../core/text";
import { inform, pick } from "../prompts";
import type { TurnNode } from "../view/nodes";
import type { Action } from "../webview/messages";
import { openDiff } from "./diffs";

export async function actOnTurn(app: App, action: Action, session: string, turnId: string): Promise<void> {
  const info = await app.sidecar.call("session/info", { session });
  const turn = (await app.view.turns.of(session)).find((one) => one.turnId === turnId);
  if (!info || !turn) throw new Error("The turn no longer exists.");
  const node: TurnNode = { kind: "turn", info, turn };
  if (action === "diff") await chooseDiff(app, node);
  if (action === "rewind") await vscode.commands.executeCommand("agentSidecar.rewind", node);
  if (action === "fork") await vscode.commands.executeCommand("agentSidecar.fork", node);
}

async function chooseDiff(app: App, { info, turn }: TurnNode): Promise<void> {
  const { session } = info;
  const diff = await withSession(app.sidecar, session, () =>
    app.sidecar.call("diff/get", { session, turnId: turn.turnId }),
  );
  const items = diff.files.map((file) => ({ label: oneLine(file.path, 200), description: file.kind, file }));
  const [first] = items;
  if (!first) return inform([`Turn ${turn.number} has no changes to show.`, ...gapsOf(diff)].join(" "));
  const { file } = items.length > 1 ? await pick(`Choose a file of turn ${turn.number}`, items) : first;
  await openDiff(app, { kind: "file", info, turn, file });
}
