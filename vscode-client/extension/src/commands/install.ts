/** Installs the sidecar that the extension carries. */

import { installSidecar } from "../../../src";
import type { Command } from "../app";
import { inform, withProgress } from "../prompts";

export const install: Command = async ({ setup, view, log }) => {
  await withProgress("Installing agent-sidecar", (work) =>
    installSidecar({ ...setup.installation, ...work, log: (line) => log.info(line) }),
  );
  await view.reload();
  inform("agent-sidecar is installed.");
};
