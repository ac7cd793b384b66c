/** Finds the prompt in an event, to label its turn. Payloads are any JSON, so no shape is taken for granted. */

import type { wire } from "../../../src";

/** The text of a user's message, and "" for any other event. */
export function promptOf({ type, payload }: wire.Event): string {
  const { role, content } = fieldsOf(payload);
  return type === "message" && role === "user" ? textOf(content).trim() : "";
}

/** A string, a list of content blocks, or else JSON. */
function textOf(value: unknown): string {
  if (value === null || value === undefined) return "";
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(blockText).join("\n");
  return JSON.stringify(value);
}

function blockText(block: unknown): string {
  const { text, type } = fieldsOf(block);
  if (typeof text === "string") return text;
  return typeof type === "string" ? `[${type}]` : textOf(block);
}

function fieldsOf(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};
}
