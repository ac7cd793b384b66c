/** Gets a session's HTML page from the sidecar, in parts that can be replaced one by one. */

import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

import type { Sidecar } from "../../../src";
import { withSession } from "./session";

export interface Page {
  style: string;
  header: string;
  sections: string[];
  /** The id of the page's turn 1 is first. */
  turnIds: string[];
}

export function readPage(sidecar: Sidecar, session: string): Promise<Page> {
  const turnIds = async () => (await sidecar.call("turn/list", { session })).map(({ turnId }) => turnId);
  return withSession(sidecar, session, async () => {
    for (;;) {
      const before = await turnIds();
      const html = await exported(sidecar, session);
      const after = await turnIds();
      // After a rewind in between, the page's numbers could stand for other turns.
      if (before.every((id, index) => id === after[index])) return { ...partsOf(html), turnIds: after };
    }
  });
}

async function exported(sidecar: Sidecar, session: string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "agent-sidecar-page-")); // Only its owner can read it.
  try {
    const targetPath = join(folder, "page.html");
    await sidecar.call("session/export", { session, format: "html", targetPath });
    return await readFile(targetPath, "utf8");
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** A session's text is escaped, so each of these tags is the page's own. */
function partsOf(html: string): Omit<Page, "turnIds"> {
  return {
    style: /<style>(.*?)<\/style>/s.exec(html)?.[1] ?? "",
    header: /<header>(.*?)<\/header>/s.exec(html)?.[1] ?? "",
    sections: html.match(/<section\b.*?<\/section>/gs) ?? [],
  };
}
