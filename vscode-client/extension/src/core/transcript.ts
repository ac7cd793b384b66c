/** Renders events as plain text. Payloads are any JSON, so no shape is taken for granted. */

import type { wire } from "../../../src";
import { count } from "./text";

const TOOL_LINES = 20;
const TOOL_LINE_WIDTH = 400;

type Fields = Record<string, unknown>;

/** The text of a user's message, and "" for any other event. */
export function promptOf({ type, payload }: wire.Event): string {
  const { role, content } = fieldsOf(payload);
  return type === "message" && role === "user" ? textOf(content).trim() : "";
}

export function renderTranscript(title: string, turns: wire.Turn[], events: wire.Event[]): string {
  const unseen = new Map(turns.map(({ turnId }, index) => [turnId, index + 1]));
  const blocks = [title];
  for (const event of events) {
    const block = renderEvent(event);
    if (!block) continue;
    if (typeof event.turnId === "string" && unseen.has(event.turnId)) {
      blocks.push(`── Turn ${unseen.get(event.turnId)} `.padEnd(60, "─"));
      unseen.delete(event.turnId);
    }
    blocks.push(block);
  }
  if (blocks.length === 1) blocks.push("This session has recorded no messages.");
  return `${blocks.join("\n\n")}\n`;
}

function renderEvent({ type, payload, abandoned }: wire.Event): string | undefined {
  if (abandoned) return undefined;
  const fields = fieldsOf(payload);
  const field = (name: string) => textOf(fields[name]);
  switch (type) {
    case "message":
      return section(capitalized(field("role") || "message"), field("content"));
    case "tool_call":
      return section(`→ ${field("name")}`, abridged(argumentsOf(fields.arguments)));
    case "tool_result":
      return section(`← ${field("name")} ${field("status")}`, abridged(field("output")));
    case "session_compaction":
      return section("Summary of the above", field("summary"));
    case "error":
      return section("Error", field("message") || textOf(payload));
    case "session_fork":
      return "(Forked here)";
    case "reset_boundary":
      return "(The conversation was cleared)";
    case "turn_restored":
      return "(Restored after an interruption)";
    case "provider_usage":
    case "sdk_item":
    case "session_exit":
    case "source_record":
      return undefined;
    default:
      return section(`(${type})`, abridged(textOf(payload)));
  }
}

/** Bodies are indented, so that none can pass for a heading. */
function section(heading: string, body: string): string {
  const lines = body.trim() ? body.trimEnd().split(/\r\n|[\r\n]/) : [];
  return [heading.replace(/\s+/g, " ").trim(), ...lines.map((line) => `    ${line}`)].join("\n");
}

function abridged(text: string): string {
  const lines = text.trimEnd().split("\n");
  const shown = lines
    .slice(0, TOOL_LINES)
    .map((line) => (line.length > TOOL_LINE_WIDTH ? `${line.slice(0, TOOL_LINE_WIDTH)}…` : line));
  if (lines.length > TOOL_LINES) shown.push(`… ${count(lines.length - TOOL_LINES, "more line")}`);
  return shown.join("\n");
}

function argumentsOf(value: unknown): string {
  if (!isObject(value)) return textOf(value);
  return Object.entries(value)
    .map(([name, argument]) => `${name}: ${textOf(argument)}`)
    .join("\n");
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

function capitalized(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

function fieldsOf(value: unknown): Fields {
  return isObject(value) ? value : {};
}

function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
