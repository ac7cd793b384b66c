/** Runs a private code-server on loopback, with an extension installed, and opens it in Chromium. */

import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { chromium, type Page } from "playwright-core";
import { findProgram } from "./programs";

/** How long any one wait may take. It is far more than is needed, for the sake of a busy machine. */
export const PATIENCE_MS = 120_000;

const QUIET_SETTINGS = {
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "files.autoSave": "off",
  "remote.autoForwardPorts": false,
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "workbench.hover.delay": 3_600_000, // A tooltip would cover the next thing to click.
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

const OFFLINE_BROWSER = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-gpu",
  "--disable-quic",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export interface EditorOptions {
  /** Gets all that the editor writes. No spaces: conda's code-server splits its arguments. */
  home: string;
  vsix: string;
  workspace: string;
  settings: Record<string, unknown>;
}

/** Each thing that is started is handed to `onEnd`, so that a failed start leaves nothing behind. */
export async function openEditor(
  { home, vsix, workspace, settings }: EditorOptions,
  onEnd: (stop: () => unknown) => void,
): Promise<Page> {
  const program = findProgram("code-server");
  const password = randomUUID();
  const env = {
    // The Node that code-server was built for lies beside it.
    PATH: [dirname(program), process.env.PATH].join(delimiter),
    HOME: home,
    TZ: process.env.TZ,
    EXTENSIONS_GALLERY: "{}",
    PASSWORD: password,
  };
  const userData = join(home, "user-data");
  // A served editor takes machine settings, such as paths, only from the second of these.
  for (const scope of ["User", "Machine"]) {
    mkdirSync(join(userData, scope), { recursive: true });
    writeFileSync(join(userData, scope, "settings.json"), JSON.stringify({ ...QUIET_SETTINGS, ...settings }));
  }

  const flags = [
    `--user-data-dir=${userData}`,
    `--extensions-dir=${join(home, "extensions")}`,
    "--disable-telemetry",
    "--disable-update-check",
  ];
  execFileSync(program, [...flags, `--install-extension=${vsix}`], { env, stdio: "pipe" });

  const serve = ["--bind-addr=127.0.0.1:0", "--disable-proxy", "--disable-workspace-trust"];
  const server = spawn(program, [...flags, ...serve], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  await once(server, "spawn");
  const closed = once(server, "close");
  onEnd(async () => {
    // The extension host outlives its browser, so the whole process group has to go.
    if (server.pid && server.exitCode === null) process.kill(-server.pid, "SIGKILL");
    await closed;
  });
  const address = await listeningAddress(server.stdout);

  const browser = await chromium.launch({
    executablePath: findProgram("chromium"),
    args: OFFLINE_BROWSER,
  });
  onEnd(() => browser.close());
  // In a lower window, the activity bar folds the extension's icon into a menu.
  const page = await browser.newPage({ viewport: { width: 1280, height: 560 } });
  page.setDefaultTimeout(PATIENCE_MS);
  await page.request.post(`${address}login`, { form: { password } });
  await page.goto(`${address}?${new URLSearchParams({ folder: workspace }).toString()}`);
  return page;
}

/** What the extension and its host have logged. */
export function extensionLogs(home: string): string {
  return readdirSync(home, { recursive: true, encoding: "utf8" })
    .filter((path) => /(Agent Sidecar|remoteexthost)\.log$/.test(path))
    .map((path) => readFileSync(join(home, path), "utf8"))
    .join("\n");
}

async function listeningAddress(log: Readable): Promise<string> {
  let address: string | undefined;
  for await (const line of createInterface({ input: log })) {
    address = /listening on (http:\S+)/.exec(line)?.[1];
    if (address) break;
  }
  if (!address) throw new Error("code-server ended before it listened");
  log.resume(); // A full pipe would stall the server.
  return address;
}
