/** The Sessions view: sessions, then turns, then files, following the sidecar's changes. */

import * as vscode from "vscode";

import type { Sidecar, wire } from "../../../src";
import { Catalog } from "../core/catalog";
import { Rows } from "../core/rows";
import { withSession } from "../core/session";
import { gapsOf } from "../core/preview";
import { count, errorLine, messageOf } from "../core/text";
import { Turns } from "../core/turns";
import { NotInstalled, type Setup } from "../setup";
import { type Node, type TurnNode, itemOf, keyOf, lookOf, sessionNodes, tooltipOf } from "./nodes";

/** The manifest has a welcome text for each state but `listed`. */
type State = "listed" | "empty" | "missing" | "failed";

/** Writes that come this close together are read as one. */
const GATHER_MS = 200;
/** The order of the sessions, their times and the mark "interrupted" wait for such a pause in the writes. */
const PAUSE_MS = 3000;

export class SessionsView implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<Node[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly turns: Turns;
  private readonly catalog: Catalog;
  private readonly tree: vscode.TreeView<Node>;
  private readonly resources: vscode.Disposable;
  /** Updates run one at a time, so that an old answer never replaces a newer one. */
  private updates = Promise.resolve();
  private readonly rows = new Rows<Node>(keyOf);
  /** Each row as it was when the editor last drew it. */
  private readonly drawn = new WeakMap<Node, Node>();
  private readonly written = new Set<string>();
  private gathering?: NodeJS.Timeout;
  private pausing?: NodeJS.Timeout;
  private state?: State;
  /** Why nothing is listed. */
  private failure?: Error;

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
      this.tree.onDidCollapseElement(({ element }) => this.rows.collapsed.add(element)),
      this.tree.onDidExpandElement(({ element }) => {
        if (this.rows.collapsed.delete(element)) this.enqueue(() => this.redraw(() => true, false, element));
      }),
    );
  }

  /** Reads everything again. A failure is shown in the view, not thrown. */
  reload(): Promise<void> {
    this.updates = this.updates.then(() => this.load());
    return this.updates;
  }

  /** The listed sessions. Throws if they could not be read. */
  async sessions(): Promise<wire.SessionInfo[]> {
    await this.updates;
    if (this.failure) throw this.failure;
    return this.catalog.all();
  }

  /** Lists every session, or only this workspace's. */
  showAll(everything: boolean): Promise<void> {
    this.catalog.showsAll = everything;
    void vscode.commands.executeCommand("setContext", "agentSidecar.showsAll", everything);
    this.tree.title = everything ? "All" : "Agent Sessions";
    return this.reload();
  }

  getTreeItem(node: Node): vscode.TreeItem {
    this.drawn.set(node, { ...node });
    return itemOf(node);
  }

  resolveTreeItem(item: vscode.TreeItem, node: Node): vscode.TreeItem {
    return node.kind === "session" ? { ...item, tooltip: tooltipOf(node.info) } : item;
  }

  getChildren(node?: Node): Node[] | Promise<Node[]> {
    const known = this.rows.under(node);
    if (known) return known;
    const rows = this.updates.then(
      async () => this.rows.under(node) ?? this.rows.keep(node, await this.read(node)),
    );
    this.updates = rows.then(() => undefined);
    return rows;
  }

  dispose(): void {
    clearTimeout(this.gathering);
    clearTimeout(this.pausing);
    this.resources.dispose();
  }

  /** `unchanged` holds the earlier rows, if their session has not been written since. */
  private async read(node?: Node, unchanged?: Node[]): Promise<Node[]> {
    if (!node) return sessionNodes(this.catalog.under());
    try {
      if (node.kind !== "session")
        return node.kind === "turn" ? (unchanged ?? (await this.filesOf(node))) : [];
      const { info } = node;
      const turns =
        unchanged?.filter(({ kind }) => kind === "turn") ??
        (await this.turns.of(info.session)).map((turn): Node => ({ kind: "turn", info, turn }));
      return [...sessionNodes(this.catalog.under(info.session)), ...turns];
    } catch (error) {
      // A thrown error would become a notification, with any links in its text made live.
      this.log.error(messageOf(error));
      return [{ kind: "gap", info: node.info, text: errorLine(error) }];
    }
  }

  private async filesOf({ info, turn }: TurnNode): Promise<Node[]> {
    const { session } = info;
    const diff = await withSession(this.sidecar, session, () =>
      this.sidecar.call("diff/get", { session, turnId: turn.turnId }),
    );
    return [
      ...diff.files.map((file): Node => ({ kind: "file", info, turn, file })),
      ...gapsOf(diff).map((text): Node => ({ kind: "gap", info, text })),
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
      this.failure = undefined;
    } catch (error) {
      this.catalog.clear();
      this.failure = error instanceof Error ? error : new Error(String(error));
      if (!(error instanceof NotInstalled)) this.log.error(messageOf(error));
    }
    this.showState();
    this.rows.forget();
    this.changed.fire(undefined);
  }

  /** After repeated failures only a call starts a sidecar, and without one no change is reported. */
  private revive(): void {
    this.updates = this.updates.then(() => (this.sidecar.pid ? undefined : this.load()));
  }

  private enqueue(update: () => Promise<void>): void {
    this.updates = this.updates.then(update).catch(() => this.load());
  }

  private follow(sessions: string[]): void {
    for (const session of sessions) this.written.add(session);
    this.gathering ??= setTimeout(() => this.enqueue(() => this.catchUp()), GATHER_MS);
    clearTimeout(this.pausing);
    this.pausing = setTimeout(() => this.enqueue(() => this.redraw(() => false, true)), PAUSE_MS);
  }

  private async catchUp(): Promise<void> {
    const written = new Set(this.written);
    this.written.clear();
    this.gathering = undefined;
    if (this.failure) return this.load();
    await this.catalog.update([...written]);
    this.showState();
    await this.redraw((session) => written.has(session), false);
  }

  private async redraw(
    wasWritten: (session: string) => boolean,
    paused: boolean,
    from?: Node,
  ): Promise<void> {
    const outdated = await this.rows.compare(
      {
        read: (node, earlier) =>
          this.read(node, node && !wasWritten(node.info.session) ? earlier : undefined),
        looksOutdated: (node) => {
          const drawn = this.drawn.get(node);
          return !!drawn && lookOf(drawn, paused) !== lookOf(node, paused);
        },
        reorder: paused,
      },
      from,
    );
    if (outdated.includes(undefined)) this.changed.fire(undefined);
    else if (outdated.length > 0) this.changed.fire(outdated.filter((node) => node !== undefined));
  }

  private showState(): void {
    let state: State = this.catalog.under().length > 0 ? "listed" : "empty";
    if (this.failure) state = this.failure instanceof NotInstalled ? "missing" : "failed";
    if (state !== this.state) void vscode.commands.executeCommand("setContext", "agentSidecar.state", state);
    this.state = state;
    // A message takes the place of the welcome text and its buttons, so a failure has none.
    const unreadable = this.failure ? 0 : this.catalog.unreadable.length;
    const message = unreadable > 0 ? `${count(unreadable, "session")} cannot be read: see the log.` : "";
    if (message !== (this.tree.message ?? "")) this.tree.message = message || undefined;
  }
}
