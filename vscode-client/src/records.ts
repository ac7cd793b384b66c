/** The records of VS Code's session database, and their wire forms. */
import type { URI } from "vscode-uri";

export const FileEditKind = { Edit: "edit", Create: "create", Delete: "delete", Rename: "rename" } as const;
export type FileEditKind = (typeof FileEditKind)[keyof typeof FileEditKind];

export interface IFileEditRecord {
  turnId: string;
  toolCallId: string;
  filePath: string;
  kind: FileEditKind;
  originalPath?: string;
  addedLines?: number;
  removedLines?: number;
}

/** Empty content differs from none. */
export interface IFileEditContent {
  beforeContent?: Uint8Array;
  afterContent?: Uint8Array;
}

export interface ILocalTurnRecord {
  turnId: string;
  chatUri: string;
  anchorTurnId?: string;
  seq: number;
  payload: string;
}

export interface IReviewedFileRecord {
  uri: URI;
  nonce: string;
}

type WithoutNulls<T> = { [K in keyof T]: null extends T[K] ? Exclude<T[K], null> | undefined : T[K] };

export function withoutNulls<T extends object>(record: T): WithoutNulls<T> {
  const entries = Object.entries(record).map(([key, value]: [string, unknown]) => [key, value ?? undefined]);
  return Object.fromEntries(entries) as WithoutNulls<T>;
}

export function toBase64(bytes: Uint8Array | undefined): string | undefined {
  return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
}

/** A copy, since a small Buffer shares its memory with others. */
export function fromBase64(text: string | null | undefined): Uint8Array | undefined {
  return typeof text === "string" ? new Uint8Array(Buffer.from(text, "base64")) : undefined;
}
