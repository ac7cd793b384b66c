/** What hooks have noted of a session that an agent runs. The session must be open. */

import type { Sidecar } from "../../../src";

const KEY = "agentSidecar.capture";

/** A fork copies the note, but is no agent's session: so the note names the one that it is about. */
export async function isCaptured(sidecar: Sidecar, session: string): Promise<boolean> {
  return fieldOf(await sidecar.call("metadata/get", { session, key: KEY }), "session") === session;
}

/** The prompt as its hook saw it, which is known before the agent's transcript has it. */
export async function hookedPrompt(sidecar: Sidecar, session: string, turnId: string): Promise<string> {
  return fieldOf(await sidecar.call("turn/getData", { session, turnId, key: KEY }), "prompt");
}

function fieldOf(note: string | null, name: string): string {
  try {
    const value = (JSON.parse(note ?? "{}") as Record<string, unknown>)[name];
    return typeof value === "string" ? value : "";
  } catch {
    return "";
  }
}
