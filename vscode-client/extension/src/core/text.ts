/** Makes a session's text safe and short enough for the editor's labels and messages. */

/**
 * Text in which the editor finds no `$(icon)` and no `[label](command:link)`.
 *
 * Labels and notifications share no escape syntax, so an invisible space breaks both patterns.
 */
export function plain(text: string): string {
  return text.replace(/([$\]])\(/g, "$1\u200b(");
}

/** Plain text on one line, of at most `width` characters. */
export function oneLine(text: string, width = 80): string {
  const characters = Array.from(text.replace(/\s+/g, " ").trim());
  const fitted = characters.length > width ? [...characters.slice(0, width - 1), "…"] : characters;
  return plain(fitted.join(""));
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** An error as a notification or a view may show it. */
export function errorLine(error: unknown): string {
  return oneLine(messageOf(error), 400);
}

/** The lines that a patch knows of a file, before it (`-`) or after it (`+`), under each hunk's heading. */
export function sideOfPatch(patch: string, sign: "-" | "+"): string {
  const hunks = patch.replace(/^--- .*\n\+\+\+ .*\n(?=@@)/gm, "").split("\n");
  const known = hunks.filter((line) => ["@", " ", sign].includes(line.charAt(0)));
  return known.map((line) => `${line.startsWith("@") ? line : line.slice(1)}\n`).join("");
}
