/** What this module exports is public. Nothing behind it needs the `vscode` module. */
export type { SessionDatabase as ISessionDatabase } from "./database";
export { SidecarDied, SidecarError } from "./errors";
export type { Event, IDisposable, IReference } from "./events";
export { findSidecar, type InstallOptions, installSidecar } from "./installation";
export { diskName, sessionId } from "./names";
export type { Reply } from "./recording/reply";
export type { Session, SessionOptions } from "./recording/session";
export type { ToolCall, Turn } from "./recording/turn";
export {
  FileEditKind,
  type IFileEditContent,
  type IFileEditRecord,
  type ILocalTurnRecord,
  type IReviewedFileRecord,
} from "./records";
export {
  type ISessionDataService,
  type IWillDeleteSessionDataEvent,
  SESSION_ATTACHMENTS_DIRNAME,
  SESSION_DB_FILENAME,
  SessionDataService,
} from "./service";
export { type CallOptions, type Progress, Sidecar, type SidecarOptions } from "./sidecar";
export { URI } from "vscode-uri";
export type * as wire from "./wire";
