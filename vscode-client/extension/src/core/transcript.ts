/** Renders events as plain text. Payloads are any JSON, so no shape is taken for granted. */

import type { wire } from "../../../src";
import { count } from "./text";

const TOOL_LINES = 20;
const TOOL_LINE_WIDTH = 400;

type Fields = Record<string, unknown>;

/** A local turn, with the number of real turns before it. */
interface Placed {
  after: number;
  payload: string;
}

/** The text of a user's message, and "" for any other event. */
export function promptOf({ type, payload }: wire.Event): string {
  const { role, content } = fieldsOf(payload);
  return type === "message" && role === "user" ? textOf(content).trim() : "";
}

export function renderTranscript(
  title: string,
  turns: wire.Turn[],
  events: wire.Event[],
  localTurns: wire.LocalTurn[] = [],
): string {
  const unseen = new Map(turns.map(({ turnId }, index) => [turnId, index + 1]));
  const waiting = placed(turns, localTurns);
  const blocks = [title];
  const addLocalTurnsBefore = (turn: number) => {
    const due = waiting.splice(0, waiting.filter(({ after }) => after < turn).length);
    for (const { payload } of due) blocks.push(section(rule("Local turn"), localText(payload)));
  };
  addLocalTurnsBefore(1);
  for (const event of events) {
    const block = renderEvent(event);
    if (!block) continue;
    const turn = typeof event.turnId === "string" && unseen.get(event.turnId);
    if (turn) {
      addLocalTurnsBefore(turn);
      blocks.push(rule(`Turn ${turn}`));
      unseen.delete(event.turnId as string);
    }
    blocks.push(block);
  }
  addLocalTurnsBefore(Infinity);
  if (blocks.length === 1) blocks.push("This session has recorded no messages.");
  return `${blocks.join("\n\n")}\n`;
}

/** Each follows its anchor. One with no anchor is first, and one whose anchor is gone last. */
function placed(turns: wire.Turn[], records: wire.LocalTurn[]): Placed[] {
  const real = new Set(turns.map(({ turnId }) => turnId));
  const left = new Set(records);
  const found: Placed[] = [];
  const addFollowers = (anchor: string | null, after: number) => {
    for (const record of left) {
      if ((record.anchorTurnId ?? null) !== anchor) continue;
      left.delete(record);
      found.push({ after, payload: record.payload });
      if (!real.has(record.turnId)) addFollowers(record.turnId, after);
    }
  };
  addFollowers(null, 0);
  turns.forEach(({ turnId, eventId }, index) => {
    addFollowers(turnId, index + 1);
    // VS Code may know a turn by its event's id.
    if (eventId && !real.has(eventId)) addFollowers(eventId, index + 1);
  });
  for (const { anchorTurnId } of left) addFollowers(anchorTurnId ?? null, turns.length);
  return found;
}

/** The prompt and the answer of a turn in VS Code's shape. Any other payload is shown whole. */
function localText(payload: string): string {
  const { message, responseParts } = fieldsOf(parsed(payload));
  const prompt = fieldsOf(message).text;
  if (typeof prompt !== "string") return abridged(payload);
  const texts = listOf(responseParts).flatMap(({ content, toolCall }) => [
    content,
    ...listOf(fieldsOf(toolCall).content).map(({ text }) => text),
  ]);
  return `${prompt}\n${abridged(texts.filter((text) => typeof text === "string").join("\n"))}`;
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

function rule(heading: string): string {
  return `── ${heading} `.padEnd(60, "─");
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

function listOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.map(fieldsOf) : [];
}

function fieldsOf(value: unknown): Fields {
  return isObject(value) ? value : {};
}

function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
