/** Real sidecars, from PATH, on data directories of their own. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { SessionDataService, type SidecarOptions } from "../src";

export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "agent-sidecar-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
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
