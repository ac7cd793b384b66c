/** Where a session lives, computed as the sidecar does. docs/storage.md gives the rules. */
import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { unescape } from "node:querystring";

const URI_PARTS = /^[A-Za-z][A-Za-z0-9+.-]+:(?=\/)(?:\/\/([^/?#]*))?([^?#]*)/;
const PLAIN = /^[a-z0-9_.-]{0,99}[a-z0-9_-]$/;
const DEVICE = /^(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)/;

/** The id that an id or a session URI stands for. */
export function sessionId(session: string): string {
  const parts = URI_PARTS.exec(session);
  if (!parts) return session;
  const authority = unescape(parts[1] ?? "");
  return (authority && `${authority}-`) + unescape(parts[2] ?? "").slice(1);
}

/** The folder name of a session id, or the file name of an attachment. */
export function diskName(name: string): string {
  if (PLAIN.test(name) && !DEVICE.test(name)) return name;
  const hint = name
    .replace(/[^A-Za-z0-9_]+/g, "-")
    .replace(/^-|-$/g, "")
    .slice(0, 32)
    .toLowerCase();
  const hash = createHash("sha256");
  for (const character of name) hash.update(utf8(character));
  return `${hint || "_"}~${hash.digest("hex").slice(0, 32)}`;
}

export function resolveDataDir(given: string | undefined, env: NodeJS.ProcessEnv): string {
  const chosen = given || env.AGENT_SIDECAR_DATA_DIR || join(userDataFolder(env), "agent-sidecar");
  return resolve(chosen.replace(/^~(?=$|[/\\])/, () => homedir()));
}

export function userDataFolder(env: NodeJS.ProcessEnv): string {
  if (process.platform === "win32") return env.LOCALAPPDATA ?? join(homedir(), "AppData", "Local");
  const usual = process.platform === "darwin" ? ["Library", "Application Support"] : [".local", "share"];
  return env.XDG_DATA_HOME?.trim() || join(homedir(), ...usual);
}

/** Node would turn every lone surrogate into the same U+FFFD. */
function utf8(character: string): Uint8Array {
  if (!/\p{Surrogate}/u.test(character)) return Buffer.from(character);
  const unit = character.charCodeAt(0);
  return Uint8Array.of(0xed, 0x80 | ((unit >> 6) & 0x3f), 0x80 | (unit & 0x3f));
}
