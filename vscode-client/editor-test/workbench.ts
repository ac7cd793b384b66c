/** What a user does and sees in VS Code. Only this module knows the workbench's markup. */

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import type { FrameLocator, Locator, Page } from "playwright-core";
import type { wire } from "../src";
import { PATIENCE_MS } from "./code-server";

interface SessionRow {
  level: number;
  title: string;
  summary: string;
}

export class Workbench {
  /** The titles of the views, commands and buttons that were used, in order. */
  readonly used: string[] = [];

  constructor(
    readonly page: Page,
    /** The sessions as they are stored, which the view may have yet to show. */
    private readonly stored: () => Promise<wire.SessionInfo[]>,
  ) {}

  async openView(title: string): Promise<void> {
    await this.page.locator(`.activitybar a[aria-label^="${title}"]`).click();
    this.used.push(title);
  }

  /** Clicks a button of a dialog, a notification or a view. */
  async press(within: Locator, title: string): Promise<void> {
    await within.getByRole("button", { name: title, exact: true }).click();
    this.used.push(title);
  }

  /** What a view shows while it has no rows. */
  get welcome(): Locator {
    return this.page.locator(".sidebar .welcome-view");
  }

  welcomeButton(title: string): Locator {
    return this.welcome.getByRole("button", { name: title });
  }

  get rows(): Locator {
    return this.page.locator(".sidebar").getByRole("treeitem");
  }

  /** The rows that have exactly this label. */
  row(label: string): Locator {
    const name = this.page.locator(".label-name").getByText(label, { exact: true });
    return this.rows.filter({ has: name });
  }

  /**
   * Waits until the view shows the sessions' order, times and marks as they are stored. It puts those off
   * until the writes pause, and a click that meets that redraw is lost.
   */
  private async caughtUp(row: Locator): Promise<void> {
    await row.waitFor();
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      const behind = firstBehind(await this.stored(), await this.sessionRows());
      if (!behind) return;
      assert.ok(Date.now() < deadline, `the view did not catch up: ${JSON.stringify(behind)}`);
      await this.page.evaluate(() => new Promise(requestAnimationFrame));
    }
  }

  private async sessionRows(): Promise<SessionRow[]> {
    const sessions = this.rows.filter({ hasNot: this.page.locator(".codicon-comment") });
    const rows = await sessions.evaluateAll((all) =>
      all.map((row) => ({
        index: Number(row.getAttribute("data-index")),
        level: Number(row.getAttribute("aria-level")),
        title: row.querySelector(".label-name")?.textContent ?? "",
        summary: row.querySelector(".label-description")?.textContent ?? "",
      })),
    );
    return rows.sort((one, other) => one.index - other.index);
  }

  async open(row: Locator): Promise<void> {
    await this.caughtUp(row);
    await row.click();
  }

  async expand(row: Locator): Promise<void> {
    await this.caughtUp(row);
    // A command's own refresh can still swallow a click. A turn below may have its session's name.
    const first = row.first();
    while ((await first.getAttribute("aria-expanded")) === "false")
      await first.locator(".monaco-tl-twistie").click();
  }

  /** Clicks one of the buttons that a row shows under the pointer. */
  async rowButton(row: Locator, title: string): Promise<void> {
    await this.caughtUp(row);
    await this.rowButtonAtOnce(row, title);
  }

  /** The same, while a host keeps writing. */
  async rowButtonAtOnce(row: Locator, title: string): Promise<void> {
    await row.hover();
    await row.getByRole("button", { name: title }).click();
    this.used.push(title);
  }

  async contextMenu(row: Locator, title: string): Promise<void> {
    await this.caughtUp(row);
    await this.takeFocus();
    await row.click({ button: "right" });
    // A menu ignores clicks for a moment after it opens, but takes keys at once.
    await this.page.getByRole("menuitem", { name: title }).hover();
    await this.page.keyboard.press("Enter");
  }

  /**
   * Moves the focus to the status bar, which every picker then returns it to. A webview takes it by a
   * message that comes later, and would close whichever menu or palette is open by then.
   */
  private async takeFocus(): Promise<void> {
    await this.quickInput.waitFor({ state: "hidden" });
    await this.page.evaluate(async () => {
      const bar = document.querySelector<HTMLElement>(".part.statusbar")!;
      bar.focus();
      // A message that was already on its way arrives before this one.
      const { port1, port2 } = new MessageChannel();
      await new Promise((resolve) => {
        port1.onmessage = resolve;
        port2.postMessage(null);
      });
      bar.focus();
    });
  }

  get quickInput(): Locator {
    return this.page.locator(".quick-input-widget");
  }

  async pick(text: string, { without }: { without?: string } = {}): Promise<void> {
    await this.quickInput.getByRole("option").filter({ hasText: text, hasNotText: without }).first().click();
  }

  /** Waits for the picker that has this placeholder, and types in it. */
  async type(picker: string, text: string): Promise<void> {
    await this.quickInput.locator(`input[placeholder^="${picker}"]`).fill(text);
  }

  async answer(text: string): Promise<void> {
    await submit(this.quickInput.locator("input[type=text]"), text);
  }

  async answerSecretly(prompt: string, text: string): Promise<void> {
    await this.quickInput.getByText(prompt).waitFor();
    await submit(this.quickInput.locator("input[type=password]"), text);
  }

  chooseFolder(path: string, button: string): Promise<void> {
    return this.choosePath(`${path}/`, button);
  }

  async choosePath(path: string, button: string): Promise<void> {
    await this.quickInput.getByRole("option", { name: ".." }).first().waitFor();
    await this.quickInput.locator("input[type=text]").fill(path);
    // Until the dialog has listed the folder that was typed, it can drop a click on its button.
    const names = ["..", ...readdirSync(path.slice(0, path.lastIndexOf("/")))];
    const stale = names.reduce(
      (options, name) => options.filter({ hasNot: this.page.getByText(name, { exact: true }) }),
      this.quickInput.getByRole("option"),
    );
    await stale.first().waitFor({ state: "detached" });
    await this.quickInput.getByRole("button", { name: button, exact: true }).click();
  }

  async command(title: string): Promise<void> {
    await this.takeFocus();
    await this.page.keyboard.press("F1");
    await this.quickInput.locator("input[type=text]").fill(`>${title}`);
    // Until the list is filtered, the command may be in a row that is about to hold another.
    const matches = this.quickInput.getByRole("option").filter({ has: this.page.locator(".highlight") });
    await matches.filter({ hasText: title }).first().click();
    this.used.push(title.replace(/^.*: /, ""));
  }

  async openFile(path: string): Promise<void> {
    await this.takeFocus();
    await this.page.keyboard.press("Control+P");
    await this.quickInput.locator("input[type=text]").fill(path);
    // The list is drawn again as results come in, which a key does not mind.
    await this.quickInput
      .locator(".monaco-list-row.focused")
      .filter({ has: this.page.getByText(basename(path), { exact: true }) })
      .waitFor();
    await this.page.keyboard.press("Enter");
  }

  /** The page of the transcript that is in view. */
  get transcript(): FrameLocator {
    return this.page.frameLocator("iframe.webview:visible").frameLocator("#active-frame");
  }

  get output(): Locator {
    return this.page.locator(".panel .output-view");
  }

  get dialog(): Locator {
    return this.page.locator(".monaco-dialog-box");
  }

  async confirm(button: string): Promise<void> {
    await this.press(this.dialog, button);
    await this.dialog.waitFor({ state: "detached" });
  }

  async clearNotifications(): Promise<void> {
    await this.command("Notifications: Clear All Notifications");
  }

  notification(text: string): Locator {
    return this.page.locator(".notification-toast").filter({ hasText: text });
  }

  /** The lines on screen that hold this text: in any editor, or on one side of a diff. */
  line(text: string, side?: "original" | "modified"): Locator {
    const editor = side ? `.monaco-diff-editor .editor.${side}` : ".editor-instance";
    return this.page.locator(`${editor} .view-line`).filter({ hasText: text });
  }

  /** Every character of `text` is on screen, and none became a link, an icon or a style. */
  async assertLiteral(element: Locator, text: string): Promise<void> {
    const visible = (await element.innerText()).replaceAll("\u200b", "");
    assert.ok(visible.includes(text), `the editor shows: ${visible}`);
    assert.equal(await element.locator("a, b, .codicon").count(), 0);
  }

  /** Saves the window, once the diff has its colours and no tooltip covers it. */
  async photograph(path: string): Promise<void> {
    await this.page.mouse.move(800, 420);
    await this.page.locator(".monaco-diff-editor .char-insert").first().waitFor();
    await this.page.locator(".monaco-diff-editor .view-line span[class^=mtk]:not(.mtk1)").first().waitFor();
    await this.page.screenshot({ path, animations: "disabled" });
  }
}

async function submit(input: Locator, text: string): Promise<void> {
  await input.fill(text);
  await input.press("Enter");
}

/** The first row whose place, time or mark is not that of the stored session with its title. */
function firstBehind(stored: wire.SessionInfo[], rows: SessionRow[]): SessionRow | undefined {
  /** When the session above was written, at each level. */
  const above: number[] = [];
  return rows.find(({ level, title, summary }) => {
    const info = stored.find((one) => one.title === title.replaceAll("\u200b", ""));
    if (!info) return false;
    const isInOrder = info.updatedAt <= (above[level] ?? Infinity);
    above.length = level;
    above.push(info.updatedAt);
    const minute = /\d:(\d\d)/.exec(summary)?.[1];
    const isOnTime = !minute || Number(minute) === new Date(info.updatedAt).getMinutes();
    return !isInOrder || !isOnTime || summary.includes("interrupted") !== !!info.interrupted;
  });
}
