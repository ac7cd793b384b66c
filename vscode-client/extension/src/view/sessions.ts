/** The Sessions view: sessions, then turns, then files, following the sidecar's changes. */

import * as vscode from "vscode";

import type { Sidecar, wire } from "../../../src";
import { Catalog } from "../core/catalog";
import { withSession } from "../core/session";
import { gapsOf } from "../core/preview";
import { count, errorLine, messageOf } from "../core/text";
import { Turns } from "../core/turns";
import { NotInstalled, type Setup } from "../setup";
import { type Node, type SessionNode, type TurnNode, itemOf } from "./nodes";

/** The manifest has a welcome text for each state but `listed`. */
type State = "listed" | "empty" | "missing" | "failed";

export class SessionsView implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly turns: Turns;
  private readonly catalog: Catalog;
  private readonly tree: vscode.TreeView<Node>;
  private readonly resources: vscode.Disposable;
  /** Updates run one at a time, so that an old answer never replaces a newer one. */
  private updates = Promise.resolve();

  constructor(
    private readonly sidecar: Sidecar,
    private readonly setup: Setup,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.turns = new Turns(sidecar);
    this.catalog = new Catalog(sidecar);
    this.tree = vscode.window.createTreeView("agentSidecar.sessions", {
      treeDataProvider: this,
      showCollapseAll: true,
    });
    this.resources = vscode.Disposable.from(
      this.tree,
      this.changed,
      sidecar.on("session/listChanged", ({ changed, removed }) => this.follow([...changed, ...removed])),
      sidecar.onDidRestart(() => void this.reload()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.reload()),
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.revive()),
      this.tree.onDidChangeVisibility(({ visible }) => visible && this.revive()),
    );
  }

  /** Reads everything again. A failure is shown in the view, not thrown. */
  reload(): Promise<void> {
    this.updates = this.updates.then(() => this.load());
    return this.updates;
  }

  async sessions(): Promise<wire.SessionInfo[]> {
    await this.updates;
    return this.catalog.all();
  }

  getTreeItem(node: Node): vscode.TreeItem {
    return itemOf(node);
  }

  async getChildren(node?: Node): Promise<Node[]> {
    await this.updates;
    if (!node) return this.sessionsUnder();
    try {
      if (node.kind === "session") return await this.contentsOf(node);
      return node.kind === "turn" ? await this.filesOf(node) : [];
    } catch (error) {
      // A thrown error would become a notification, with any links in its text made live.
      this.report(error);
      return [];
    }
  }

  dispose(): void {
    this.resources.dispose();
  }

  private sessionsUnder(parent?: string): Node[] {
    return this.catalog.under(parent).map((info) => ({ kind: "session", info }));
  }

  private async contentsOf({ info }: SessionNode): Promise<Node[]> {
    const turns = await this.turns.of(info.session);
    return [
      ...this.sessionsUnder(info.session),
      ...turns.map((turn): Node => ({ kind: "turn", info, turn })),
    ];
  }

  private async filesOf({ info, turn }: TurnNode): Promise<Node[]> {
    const { session } = info;
    const diff = await withSession(this.sidecar, session, () =>
      this.sidecar.call("diff/get", { session, turnId: turn.turnId }),
    );
    return [
      ...diff.files.map((file): Node => ({ kind: "file", info, turn, file })),
      ...gapsOf(diff).map((text): Node => ({ kind: "gap", info, turn, text })),
    ];
  }

  private async load(): Promise<void> {
    try {
      await this.setup.executable();
      await this.sidecar.call("session/subscribe", {});
      const folders = vscode.workspace.workspaceFolders ?? [];
      await this.catalog.load(folders.map(({ uri }) => uri.fsPath));
      this.turns.forget();
      for (const { folder, kind } of this.catalog.unreadable) {
        this.log.warn(`Cannot read ${folder}: ${kind}`);
      }
      this.showCatalog();
    } catch (error) {
      this.catalog.clear();
      this.show(error instanceof NotInstalled ? "missing" : "failed");
      if (!(error instanceof NotInstalled)) this.report(error);
    }
  }

  /** After repeated failures only a call starts a sidecar, and without one no change is reported. */
  private revive(): void {
    this.updates = this.updates.then(() => (this.sidecar.pid ? undefined : this.load()));
  }

  private follow(sessions: string[]): void {
    this.updates = this.updates
      .then(async () => {
        if (await this.catalog.update(sessions)) this.showCatalog();
      })
      .catch(() => this.load());
  }

  private showCatalog(): void {
    const { length } = this.catalog.unreadable;
    this.show(this.catalog.under().length > 0 ? "listed" : "empty");
    if (length > 0) this.tree.message = `${count(length, "session")} cannot be read: see the log.`;
  }

  private show(state: State): void {
    void vscode.commands.executeCommand("setContext", "agentSidecar.state", state);
    this.tree.message = undefined;
    this.changed.fire();
  }

  private report(error: unknown): void {
    this.log.error(messageOf(error));
    this.tree.message = errorLine(error);
  }
}
