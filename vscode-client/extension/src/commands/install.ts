/** Installs the sidecar that the extension carries. */

import { installSidecar } from "../../../src";
import type { Command } from "../app";
import { inform, withProgress } from "../prompts";

export const install: Command = async ({ setup, view, log }) => {
  await withProgress("Installing agent-sidecar", (work) =>
    installSidecar({ ...setup.installation, ...work, log: (line) => log.info(line) }),
  );
  await view.reload();
  await setup.addToTerminals();
  inform("agent-sidecar is installed, and is on the PATH of this editor's new terminals.");
};
