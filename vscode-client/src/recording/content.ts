/** Reading what a host gives: content, as a string or as blocks, and JSON of any shape. */

type Fields = Record<string, unknown>;

const TEXT_BLOCKS: unknown[] = ["text", "input_text", "output_text", "summary_text"];
const TITLE_LENGTH = 80;

export function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function textOf(content: unknown): string {
  const blocks = [content].flat().map((one) => (typeof one === "string" ? { type: "text", text: one } : one));
  return blocks
    .map(fieldsOf)
    .flatMap(({ type, text }) => (TEXT_BLOCKS.includes(type) && stringOf(text)) || [])
    .join("\n");
}

export function titleOf(prompt: unknown): string {
  const start = textOf(prompt)
    .trimStart()
    .slice(0, TITLE_LENGTH * 4);
  const letters = [...start.trimEnd().replace(/\s+/g, " ")];
  return letters.length > TITLE_LENGTH ? `${letters.slice(0, TITLE_LENGTH - 1).join("")}…` : letters.join("");
}

/** A copy that later changes do not reach. It throws here, where the host can still give another value. */
export function copyAsJson(value: unknown): unknown {
  const text = JSON.stringify(value, refuseCollections) as string | undefined;
  if (text === undefined) throw new TypeError(`a value of type ${typeof value} is not JSON`);
  return JSON.parse(text);
}

/** JSON would make either of these an empty object. */
function refuseCollections(_key: string, value: unknown): unknown {
  if (value instanceof Map || value instanceof Set) throw new TypeError("a Map or a Set is not JSON");
  return value;
}
