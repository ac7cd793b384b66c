/** Opens a session's exported page in a tab, one for each session, and brings the tabs back after a reload. */

import * as vscode from "vscode";

import type { wire } from "../../../src";
import type { App, Command } from "../app";
import { chooseSession } from "../prompts";
import { tabTitleOf } from "../view/nodes";
import type { Place, Saved } from "../webview/messages";
import { TranscriptTab } from "./transcript-tab";

const VIEW_TYPE = "agentSidecar.transcript";

const tabs = new Map<string, TranscriptTab>();

export const showTranscript: Command = async (app, node) => {
  const info = await chooseSession(app, node);
  const place = node && "turn" in node ? { turn: node.turn.number } : undefined;
  openTranscript(app, info, { place, preserveFocus: node !== undefined });
};

export function openTranscript(
  app: App,
  info: wire.SessionInfo,
  { place, preserveFocus = false }: { place?: Place; preserveFocus?: boolean },
): void {
  let [tab] = tabsOf([info.session]);
  if (tab) {
    tab.panel.reveal(undefined, preserveFocus);
    tab.retry();
  } else {
    const where = { viewColumn: vscode.ViewColumn.Active, preserveFocus };
    const options = { enableFindWidget: true, retainContextWhenHidden: true };
    tab = adopt(
      app,
      info.session,
      vscode.window.createWebviewPanel(VIEW_TYPE, tabTitleOf(info), where, options),
    );
  }
  if (place) tab.goTo(place);
}

export function retryTranscripts(): void {
  for (const tab of tabs.values()) tab.retry();
}

export function registerTranscripts(app: App): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
      deserializeWebviewPanel(panel, saved?: Saved) {
        // The editor restores a tab when it is first shown, and the session may have a new one by then.
        if (saved) {
          for (const tab of tabsOf([saved.session])) tab.panel.dispose();
          adopt(app, saved.session, panel);
        } else {
          panel.dispose();
        }
        return Promise.resolve();
      },
    }),
    app.sidecar.on("session/listChanged", ({ changed, removed }) => {
      for (const tab of tabsOf([...changed, ...removed])) tab.renew();
    }),
    app.sidecar.onDidRestart(() => tabs.forEach((tab) => tab.renew())),
  );
}

function tabsOf(sessions: string[]): TranscriptTab[] {
  return sessions.flatMap((session) => tabs.get(session) ?? []);
}

function adopt(app: App, session: string, panel: vscode.WebviewPanel): TranscriptTab {
  const tab = new TranscriptTab(app, session, panel);
  tabs.set(session, tab);
  panel.onDidDispose(() => tabs.delete(session));
  return tab;
}
