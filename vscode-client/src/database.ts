/** One session in the shape of VS Code's session database. docs/methods.md says what each call does. */
import { resolve } from "node:path";
import { URI } from "vscode-uri";
import type { OpenSession } from "./open-session";
import {
  fromBase64,
  type IFileEditContent,
  type IFileEditRecord,
  type ILocalTurnRecord,
  type IReviewedFileRecord,
  toBase64,
  withoutNulls,
} from "./records";

export class SessionDatabase {
  constructor(private readonly session: OpenSession) {}

  createTurn(turnId: string): Promise<void> {
    return this.session.call("turn/create", { turnId });
  }

  deleteTurn(turnId: string): Promise<void> {
    return this.session.call("turn/delete", { turnId });
  }

  setTurnEventId(turnId: string, eventId: string): Promise<void> {
    return this.session.call("turn/setEventId", { turnId, eventId });
  }

  getTurnEventId(turnId: string): Promise<string | undefined> {
    return this.session.call("turn/getEventId", { turnId });
  }

  getNextTurnEventId(turnId: string): Promise<string | undefined> {
    return this.session.call("turn/getNextEventId", { turnId });
  }

  getFirstTurnEventId(): Promise<string | undefined> {
    return this.session.call("turn/getFirstEventId", {});
  }

  setTurnCheckpointRef(turnId: string, ref: string): Promise<void> {
    return this.session.call("turn/setCheckpointRef", { turnId, ref });
  }

  getTurnCheckpointRef(turnId: string): Promise<string | undefined> {
    return this.session.call("turn/getCheckpointRef", { turnId });
  }

  getPreviousCheckpointRef(turnId: string): Promise<string | undefined> {
    return this.session.call("turn/getPreviousCheckpointRef", { turnId });
  }

  getAllCheckpointRefs(): Promise<string[]> {
    return this.session.call("turn/getAllCheckpointRefs", {});
  }

  truncateFromTurn(turnId: string): Promise<void> {
    return this.session.call("turn/truncateFrom", { turnId });
  }

  deleteTurnsAfter(turnId: string): Promise<void> {
    return this.session.call("turn/deleteAfter", { turnId });
  }

  deleteAllTurns(): Promise<void> {
    return this.session.call("turn/deleteAll", {});
  }

  getMetadata(key: string): Promise<string | undefined> {
    return this.session.call("metadata/get", { key });
  }

  setMetadata(key: string, value: string): Promise<void> {
    return this.session.call("metadata/set", { key, value });
  }

  async getMetadataObject<T extends Record<string, unknown>>(
    keys: T,
  ): Promise<{ [K in keyof T]: string | undefined }> {
    const values = await this.session.call("metadata/getMany", { keys: Object.keys(keys) });
    return withoutNulls(values) as { [K in keyof T]: string | undefined };
  }

  /** Deletes every turn and local turn that the mapping leaves out. */
  remapTurnIds(mapping: ReadonlyMap<string, string>): Promise<void> {
    return this.session.call("turn/remapIds", { mapping: Object.fromEntries(mapping) });
  }

  insertLocalTurn(record: ILocalTurnRecord): Promise<void> {
    return this.session.call("localTurn/insert", { record: { ...record } });
  }

  async getLocalTurns(): Promise<ILocalTurnRecord[]> {
    return (await this.session.call("localTurn/list", {})).map(withoutNulls);
  }

  deleteLocalTurns(turnIds: readonly string[]): Promise<void> {
    return this.session.call("localTurn/delete", { turnIds: [...turnIds] });
  }

  storeFileEdit(edit: IFileEditRecord & IFileEditContent): Promise<void> {
    const contents = {
      beforeContent: toBase64(edit.beforeContent),
      afterContent: toBase64(edit.afterContent),
    };
    return this.session.call("fileEdit/store", { edit: { ...edit, ...contents } });
  }

  async getAllFileEdits(): Promise<IFileEditRecord[]> {
    return (await this.session.call("fileEdit/list", {})).map(withoutNulls);
  }

  async getFileEdits(toolCallIds: readonly string[]): Promise<IFileEditRecord[]> {
    return (await this.session.call("fileEdit/list", { toolCallIds: [...toolCallIds] })).map(withoutNulls);
  }

  async getFileEditsByTurn(turnId: string): Promise<IFileEditRecord[]> {
    return (await this.session.call("fileEdit/list", { turnId })).map(withoutNulls);
  }

  async readFileEditContent(toolCallId: string, filePath: string): Promise<IFileEditContent | undefined> {
    const sides = await this.session.call("fileEdit/readContent", { toolCallId, filePath });
    return (
      sides && {
        beforeContent: fromBase64(sides.beforeContent),
        afterContent: fromBase64(sides.afterContent),
      }
    );
  }

  /** The draft's type is the host's own, and is not checked. */
  getChatDraft<Draft = unknown>(chat: URI): Promise<Draft | undefined> {
    return this.session.call("draft/get", { chat: chat.toString() }) as Promise<Draft | undefined>;
  }

  setChatDraft(chat: URI, draft: unknown): Promise<void> {
    return this.session.call("draft/set", { chat: chat.toString(), draft });
  }

  markFileReviewed(uri: URI, nonce: string): Promise<void> {
    return this.session.call("review/mark", { uri: uri.toString(), nonce });
  }

  unmarkFileReviewed(uri: URI, nonce: string): Promise<void> {
    return this.session.call("review/unmark", { uri: uri.toString(), nonce });
  }

  isFileReviewed(uri: URI, nonce: string): Promise<boolean> {
    return this.session.call("review/isReviewed", { uri: uri.toString(), nonce });
  }

  getReviewedFiles(): Promise<IReviewedFileRecord[]> {
    return this.reviewed(undefined);
  }

  getReviewedFilesForUri(uri: URI): Promise<IReviewedFileRecord[]> {
    return this.reviewed(uri.toString());
  }

  vacuumInto(targetPath: string): Promise<void> {
    return this.session.call("session/vacuumInto", { targetPath: resolve(targetPath) });
  }

  /** Waits for every call on this session, also for those made meanwhile. */
  whenIdle(): Promise<void> {
    return this.session.whenIdle();
  }

  /** Closes it for every reference, after the writes already made. Later calls reject. */
  close(): Promise<void> {
    return this.session.close();
  }

  dispose(): void {
    void this.close();
  }

  private async reviewed(uri: string | undefined): Promise<IReviewedFileRecord[]> {
    const marks = await this.session.call("review/list", { uri });
    return marks.map((mark) => ({ uri: URI.parse(mark.uri), nonce: mark.nonce }));
  }
}
