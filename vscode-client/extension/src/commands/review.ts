/** Marks a file's version as reviewed, or takes the mark away. */

import type { Command } from "../app";
import { withSession } from "../core/session";

export const markReviewed: Command = async ({ sidecar }, node) => {
  if (node?.kind !== "file") throw new Error("Choose a file in the Agent Sessions view.");
  const { session } = node.info;
  const { uri, nonce, reviewed } = node.file;
  await withSession(sidecar, session, () =>
    sidecar.call(reviewed ? "review/unmark" : "review/mark", { session, uri, nonce }),
  );
};
