/** What a user does and sees in VS Code. Only this module knows the workbench's markup. */

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import type { FrameLocator, Locator, Page } from "playwright-core";

export class Workbench {
  constructor(readonly page: Page) {}

  async openView(title: string): Promise<void> {
    await this.page.locator(`.activitybar a[aria-label^="${title}"]`).click({ timeout: 120_000 });
  }

  /** A button of a view that has no rows. */
  welcomeButton(title: string): Locator {
    return this.page.locator(".sidebar .welcome-view").getByRole("button", { name: title });
  }

  get rows(): Locator {
    return this.page.locator(".sidebar").getByRole("treeitem");
  }

  /** The rows that have exactly this label. */
  row(label: string): Locator {
    const name = this.page.locator(".label-name").getByText(label, { exact: true });
    return this.rows.filter({ has: name });
  }

  async expand(row: Locator): Promise<void> {
    if ((await row.getAttribute("aria-expanded")) === "false")
      await row.locator(".monaco-tl-twistie").click();
  }

  /** Clicks one of the buttons that a row shows under the pointer. */
  async rowButton(row: Locator, title: string): Promise<void> {
    await row.hover();
    await row.getByRole("button", { name: title }).click();
  }

  async contextMenu(row: Locator, title: string): Promise<void> {
    await row.click({ button: "right" });
    // A menu ignores clicks for a moment after it opens, but takes keys at once.
    await this.page.getByRole("menuitem", { name: title }).hover();
    await this.page.keyboard.press("Enter");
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
    await this.quickInput.locator("input[type=text]").fill(text);
    await this.page.keyboard.press("Enter");
  }

  async answerSecretly(prompt: string, text: string): Promise<void> {
    await this.quickInput.getByText(prompt).waitFor();
    await this.quickInput.locator("input[type=password]").fill(text);
    await this.page.keyboard.press("Enter");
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
    await this.page.keyboard.press("F1");
    await this.quickInput.locator("input[type=text]").fill(`>${title}`);
    await this.pick(title);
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
    await this.dialog.getByRole("button", { name: button, exact: true }).click();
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
