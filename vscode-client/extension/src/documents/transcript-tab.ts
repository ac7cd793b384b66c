/** One session's tab. While it is in view, it sends its webview the parts of the page that change. */

import { setTimeout as rest } from "node:timers/promises";
import type * as vscode from "vscode";

import { SidecarError } from "../../../src";
import type { App } from "../app";
import { type Page, readPage } from "../core/page";
import { messageOf } from "../core/text";
import { showError } from "../prompts";
import { tabTitleOf } from "../view/nodes";
import type { FromWebview, Place, ToWebview } from "../webview/messages";
import { shellOf } from "./shell";
import { actOnTurn } from "./turn-actions";

const SHORTEST_REST_MS = 200;
/** Resting twice as long as a reading took leaves the sidecar free for other work. */
const REST_PER_READING = 2;
const NOTHING: Page = { style: "", header: "", sections: [], turnIds: [] };

export class TranscriptTab {
  private sent = NOTHING;
  private place?: Place;
  private isListening = false;
  private isStale = true;
  private hasFailed = false;
  private isReading = false;
  private isResting = false;

  constructor(
    private readonly app: App,
    private readonly session: string,
    readonly panel: vscode.WebviewPanel,
  ) {
    panel.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [] };
    panel.webview.onDidReceiveMessage((message: FromWebview) => this.receive(message));
    panel.onDidChangeViewState(() => this.retry());
    panel.onDidDispose(() => (this.isListening = false));
    panel.webview.html = shellOf(session);
  }

  /** The session has changed. A hidden tab takes only its new title. */
  renew(): void {
    this.isStale = true;
    if (this.isListening && this.panel.visible) void this.catchUp();
    else this.retitle().catch((error: unknown) => this.app.log.warn(messageOf(error)));
  }

  /** Reads what is outstanding. A reading that failed waits for this or for a change, so it cannot loop. */
  retry(): void {
    this.isStale ||= this.hasFailed;
    void this.catchUp();
  }

  goTo(place: Place): void {
    this.place = place;
    if (!this.isStale && !this.isReading) this.sendPlace();
    this.retry();
  }

  private receive(message: FromWebview): void {
    if (message.kind !== "ready") {
      actOnTurn(this.app, message.kind, this.session, message.turnId).catch(showError);
      return;
    }
    // A webview also starts anew when its tab is moved to another window.
    this.sent = NOTHING;
    this.isListening = true;
    this.renew();
  }

  private async catchUp(): Promise<void> {
    if (this.isReading || this.isResting) return;
    while (this.isStale && this.isListening && this.panel.visible) {
      const [started, place] = [performance.now(), this.place];
      [this.isStale, this.hasFailed, this.isReading] = [false, false, true];
      await this.read().catch((error: unknown) => this.report(error));
      // A place that was asked for meanwhile may be newer than this page.
      if (this.place === place || !this.isStale) this.sendPlace();
      [this.isReading, this.isResting] = [false, true];
      await rest(Math.max(SHORTEST_REST_MS, (performance.now() - started) * REST_PER_READING));
      this.isResting = false;
    }
  }

  private async read(): Promise<void> {
    await this.app.sidecar.call("session/subscribe", {});
    if (await this.retitle()) return this.sendPage(await readPage(this.app.sidecar, this.session));
    this.sendPage({ ...NOTHING, style: this.sent.style });
    this.send({ kind: "problem", text: "The session no longer exists." });
  }

  /** Tells whether the session exists. */
  private async retitle(): Promise<boolean> {
    const info = await this.app.sidecar.call("session/info", { session: this.session });
    if (info) this.panel.title = tabTitleOf(info);
    return Boolean(info);
  }

  private report(error: unknown): void {
    this.hasFailed = true;
    const isRefused = error instanceof SidecarError && error.kind === "invalidParams";
    const advice = isRefused ? " The sidecar may be older than this extension." : "";
    const text = `The session could not be read: ${messageOf(error)}${advice}`;
    this.app.log.warn(text);
    this.send({ kind: "problem", text });
  }

  private sendPage(page: Page): void {
    const sections = page.sections.map((html, index) => (html === this.sent.sections[index] ? null : html));
    this.sent = page;
    this.send({ kind: "page", ...page, sections });
  }

  private sendPlace(): void {
    if (!this.place || this.hasFailed || this.sent === NOTHING) return;
    this.send({ kind: "reveal", place: this.place });
    this.place = undefined;
  }

  private send(message: ToWebview): void {
    if (this.isListening) void this.panel.webview.postMessage(message);
  }
}
