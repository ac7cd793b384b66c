/** Real sidecars, from PATH, on data directories of their own. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { SessionDataService, type SidecarOptions } from "../src";

const made: string[] = [];
process.once("exit", () => made.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "agent-sidecar-"));
  made.push(folder);
  return folder;
}

export function start(context: TestContext, options: SidecarOptions = {}, adopt = false): SessionDataService {
  const service = new SessionDataService(
    { dataDir: scratch(), name: "test", log: () => {}, ...options },
    { adopt },
  );
  context.after(() => service.dispose());
  return service;
}
