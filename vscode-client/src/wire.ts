// Generated from docs/openrpc.json: npm run generate

/**
 * An event whose payload is checked against its type: `{...} satisfies KnownEvent`.
 */
export type KnownEvent = {
  [T in keyof EventPayloads]: NewEvent & { type: T; payload: EventPayloads[T] };
}[keyof EventPayloads];
export type ErrorKind =
  | "parseError"
  | "invalidRequest"
  | "methodNotFound"
  | "invalidParams"
  | "internal"
  | "notInitialized"
  | "cancelled"
  | "sessionNotOpen"
  | "sessionNotFound"
  | "turnNotFound"
  | "alreadyExists"
  | "foreignFormat"
  | "newerFormat"
  | "corrupt"
  | "diskFull"
  | "busy"
  | "tooLarge"
  | "conflict"
  | "notSupported"
  | "readOnly"
  | "ioError"
  | "hostNameRequired"
  | "conflictingOptions"
  | "notResumable"
  | "nothingToResume"
  | "alreadyClaimed"
  | "stalePlan"
  | "notRestorable"
  | "undoNotFound"
  | "overridesRequired"
  | "invalidOverride"
  | "policyRefused"
  | "contentDrift"
  | "snapshotChanged"
  | "sandboxNotFound"
  | "sandboxBusy"
  | "sandboxNotRunning"
  | "actionNotFound"
  | "fileNotFound"
  | "providerFailed";

export interface Protocol {
  Calls: Calls;
  Hooks: Hooks;
  Notices: Notices;
  EventPayloads: EventPayloads;
  ErrorKind: ErrorKind;
}
export interface Calls {
  "session/open": {
    params: OpenSession;
    result: Opened | null;
  };
  "session/close": {
    params: CloseSession;
    result: null;
  };
  "session/update": {
    params: UpdateSession;
    result: null;
  };
  "session/dataDir": {
    params: GetDataDir;
    result: string;
  };
  "run/prepare": {
    params: PrepareRun;
    result: PreparedRun;
  };
  "run/own": {
    params: OwnSession;
    result: null;
  };
  "run/release": {
    params: ReleaseSession;
    result: null;
  };
  "session/tree": {
    params: GetSessionTree;
    result: SessionTree;
  };
  "event/append": {
    params: AppendEvents;
    result: Appended;
  };
  "event/list": {
    params: ListEvents;
    result: EventPage;
  };
  "event/delete": {
    params: DeleteEvents;
    result: null;
  };
  "session/resumeContext": {
    params: GetResumeContext;
    result: ResumeContext;
  };
  "session/messages": {
    params: GetMessages;
    result: Messages;
  };
  "session/handoverContext": {
    params: GetHandoverContext;
    result: ResumeContext;
  };
  "session/usage": {
    params: GetUsage;
    result: SessionUsage;
  };
  "session/sumUsage": {
    params: SumUsage;
    result: UsageSums;
  };
  "checkpoint/create": {
    params: CreateCheckpoint;
    result: Checkpoint;
  };
  "checkpoint/list": {
    params: ListCheckpoints;
    result: Checkpoint[];
  };
  "fileEdit/store": {
    params: StoreFileEdit;
    result: null;
  };
  "fileEdit/list": {
    params: ListFileEdits;
    result: FileEditInfo[];
  };
  "fileEdit/readContent": {
    params: ReadFileEditContent;
    result: FileEditContent | null;
  };
  "diff/get": {
    params: GetDiff;
    result: Diff;
  };
  "diff/readFile": {
    params: ReadDiffFile;
    result: FileEditContent | null;
  };
  "session/rewind": {
    params: Rewind;
    result: Rewound;
  };
  "session/revertFile": {
    params: RevertFile;
    result: Rewound;
  };
  "session/undoRewind": {
    params: UndoRewind;
    result: Rewound;
  };
  "session/listUndos": {
    params: ListUndos;
    result: Undo[];
  };
  "restore/list": {
    params: ListInterrupted;
    result: SessionInfo[];
  };
  "restore/plan": {
    params: GetRestorePlan;
    result: RestorePlan;
  };
  "restore/claim": {
    params: ClaimRestore;
    result: RestorePlan;
  };
  "restore/claimTurn": {
    params: ClaimTurn;
    result: RestoreEntry;
  };
  "restore/deliver": {
    params: DeliverOutcome;
    result: Delivered;
  };
  "session/info": {
    params: GetSessionInfo;
    result: SessionInfo | null;
  };
  "session/list": {
    params: ListSessions;
    result: SessionPage;
  };
  "session/fork": {
    params: ForkSession;
    result: Forked;
  };
  "session/vacuumInto": {
    params: VacuumInto;
    result: null;
  };
  "session/delete": {
    params: DeleteSession;
    result: null;
  };
  "session/undelete": {
    params: UndeleteSession;
    result: null;
  };
  "session/listTrash": {
    params: ListTrash;
    result: TrashedSession[];
  };
  "session/forkWorktree": {
    params: ForkWorktree;
    result: ForkedWorktree;
  };
  "session/search": {
    params: SearchSessions;
    result: SearchResult;
  };
  "session/subscribe": {
    params: Subscribe;
    result: null;
  };
  "session/unsubscribe": {
    params: Unsubscribe;
    result: null;
  };
  "turn/list": {
    params: ListTurns;
    result: Turn[];
  };
  "turn/setData": {
    params: SetTurnData;
    result: null;
  };
  "turn/getData": {
    params: GetTurnData;
    result: string | null;
  };
  "metadata/set": {
    params: SetMetadata;
    result: null;
  };
  "metadata/get": {
    params: GetMetadata;
    result: string | null;
  };
  "metadata/getMany": {
    params: GetManyMetadata;
    result: {
      [k: string]: string | null;
    };
  };
  "session/batch": {
    params: Batch;
    result: unknown[];
  };
  "attachment/put": {
    params: PutAttachment;
    result: null;
  };
  "attachment/read": {
    params: ReadAttachment;
    result: string | null;
  };
  "attachment/path": {
    params: GetAttachmentPath;
    result: string | null;
  };
  "attachment/list": {
    params: ListAttachments;
    result: string[];
  };
  "attachment/delete": {
    params: DeleteAttachment;
    result: null;
  };
  "session/import": {
    params: ImportSessions;
    result: Imported;
  };
  "session/findSources": {
    params: FindSources;
    result: Source[];
  };
  "session/export": {
    params: ExportSession;
    result: null;
  };
  "environment/set": {
    params: SetEnvironment;
    result: null;
  };
  "environment/get": {
    params: GetEnvironment;
    result: Environment;
  };
  "snapshot/export": {
    params: ExportSnapshot;
    result: Exported;
  };
  "snapshot/import": {
    params: ImportSnapshot;
    result: Landed;
  };
  "snapshot/checkout": {
    params: CheckoutSnapshot;
    result: Landed;
  };
  "snapshot/undoCheckout": {
    params: UndoCheckout;
    result: Landed;
  };
  "snapshot/copy": {
    params: CopySnapshot;
    result: Landed;
  };
  "session/move": {
    params: MoveSessions;
    result: Moved;
  };
  "storage/usage": {
    params: GetDiskUse;
    result: StorageUse;
  };
  "storage/listCopies": {
    params: ListCopies;
    result: KeptCopy[];
  };
  "storage/prune": {
    params: PruneStorage;
    result: Pruned;
  };
  "storage/check": {
    params: CheckStorage;
    result: CheckedStorage;
  };
  "storage/erase": {
    params: EraseText;
    result: Erased;
  };
  "sidecar/whenIdle": {
    params: WhenIdle;
    result: Idle;
  };
  "session/cleanupOrphans": {
    params: CleanupOrphans;
    result: Removed;
  };
  "turn/create": {
    params: CreateTurn;
    result: null;
  };
  "turn/setEventId": {
    params: SetEventId;
    result: null;
  };
  "turn/getEventId": {
    params: GetEventId;
    result: string | null;
  };
  "turn/getNextEventId": {
    params: GetNextEventId;
    result: string | null;
  };
  "turn/getFirstEventId": {
    params: GetFirstEventId;
    result: string | null;
  };
  "turn/setCheckpointRef": {
    params: SetCheckpointRef;
    result: null;
  };
  "turn/getCheckpointRef": {
    params: GetCheckpointRef;
    result: string | null;
  };
  "turn/getPreviousCheckpointRef": {
    params: GetPreviousCheckpointRef;
    result: string | null;
  };
  "turn/getAllCheckpointRefs": {
    params: GetAllCheckpointRefs;
    result: string[];
  };
  "turn/delete": {
    params: DeleteTurn;
    result: null;
  };
  "turn/truncateFrom": {
    params: TruncateFrom;
    result: null;
  };
  "turn/deleteAfter": {
    params: DeleteTurnsAfter;
    result: null;
  };
  "turn/deleteAll": {
    params: DeleteAllTurns;
    result: null;
  };
  "turn/remapIds": {
    params: RemapTurnIds;
    result: null;
  };
  "localTurn/insert": {
    params: InsertLocalTurn;
    result: null;
  };
  "localTurn/list": {
    params: ListLocalTurns;
    result: LocalTurn[];
  };
  "localTurn/delete": {
    params: DeleteLocalTurns;
    result: null;
  };
  "draft/set": {
    params: SetDraft;
    result: null;
  };
  "draft/get": {
    params: GetDraft;
    result: unknown;
  };
  "review/mark": {
    params: MarkReviewed;
    result: null;
  };
  "review/unmark": {
    params: UnmarkReviewed;
    result: null;
  };
  "review/isReviewed": {
    params: IsReviewed;
    result: boolean;
  };
  "review/list": {
    params: ListReviewed;
    result: ReviewedFile[];
  };
  "sandbox/start": {
    params: StartSandbox;
    result: Sandbox;
  };
  "sandbox/end": {
    params: EndSandbox;
    result: EndedRun;
  };
  "sandbox/list": {
    params: ListSandboxes;
    result: SandboxList;
  };
  "sandbox/actions": {
    params: ListSandboxActions;
    result: SandboxAction[];
  };
  "sandbox/retry": {
    params: RetrySandboxAction;
    result: SandboxAction;
  };
  "sandbox/expire": {
    params: ExpireSandboxes;
    result: SandboxAction[];
  };
  "sandbox/create": {
    params: CreateSandbox;
    result: Sandbox;
  };
  "sandbox/restore": {
    params: RestoreSandbox;
    result: Sandbox;
  };
  "sandbox/get": {
    params: GetSandbox;
    result: Sandbox;
  };
  "sandbox/destroy": {
    params: DestroySandbox;
    result: Sandbox;
  };
  "sandbox/pause": {
    params: PauseSandbox;
    result: Sandbox;
  };
  "sandbox/resume": {
    params: ResumeSandbox;
    result: Sandbox;
  };
  "sandbox/fork": {
    params: ForkSandbox;
    result: Sandbox;
  };
  "sandbox/snapshot": {
    params: SnapshotSandbox;
    result: string;
  };
  "sandbox/readFile": {
    params: ReadSandboxFile;
    result: string;
  };
  "sandbox/writeFile": {
    params: WriteSandboxFile;
    result: null;
  };
  "sandbox/appendFile": {
    params: AppendSandboxFile;
    result: null;
  };
  "sandbox/stat": {
    params: StatSandboxFile;
    result: SandboxEntry;
  };
  "sandbox/listFolder": {
    params: ListSandboxFolder;
    result: SandboxEntry[];
  };
  "sandbox/makeFolder": {
    params: MakeSandboxFolder;
    result: null;
  };
  "sandbox/remove": {
    params: RemoveSandboxFile;
    result: null;
  };
  "sandbox/copy": {
    params: CopySandboxFile;
    result: null;
  };
  "sandbox/move": {
    params: MoveSandboxFile;
    result: null;
  };
  "sandbox/readLink": {
    params: ReadSandboxLink;
    result: string;
  };
  "sandbox/run": {
    params: RunCommand;
    result: CommandResult;
  };
}
/**
 * Opens a session for calls. Opens are counted: send one `session/close` for each.
 *
 * With `create: false` an absent session gives null, and nothing is written. `title` and `cwd`
 * are recorded where the session has none yet; `session/update` changes them. `forkedFrom` makes
 * a session that has no parent a fork of that one, for a host that copies the history itself.
 *
 * VS Code's own `session.db` gets `foreignFormat`. With `adopt: true` it is upgraded, and the
 * original is kept beside it as `session.vscode.db`.
 */
export interface OpenSession {
  /**
   * session id or URI
   */
  session: string;
  create?: boolean;
  adopt?: boolean;
  title?: string | null;
  cwd?: string | null;
  forkedFrom?: string | null;
}
/**
 * `session` is the id, and `dataDir` the session's own folder.
 */
export interface Opened {
  session: string;
  dataDir: string;
  created: boolean;
}
/**
 * Undoes one `session/open`, after the writes sent before it.
 *
 * After the last close, calls on the session get `sessionNotOpen`.
 */
export interface CloseSession {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Changes what an open session is listed with. What is left out stays.
 */
export interface UpdateSession {
  /**
   * session id or URI
   */
  session: string;
  title?: string | null;
  cwd?: string | null;
  model?: string | null;
  provider?: string | null;
  tag?: string | null;
}
/**
 * The folder where the session lives, or would live. Creates nothing.
 */
export interface GetDataDir {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Makes, resumes or forks a session, then opens and owns it. A refusal writes nothing.
 *
 * - By default the session is new, with the id `newSession` or a fresh one. With `callingSession`
 *   it is that session's child, and records `agent`, `taskId` and `toolCallId`.
 * - With `callingSession`, `forkThread` names a session whose history the new child begins with,
 *   and `resumeThread` one of the caller's children, which is given a further task.
 * - `resume` names a session to go on with. A child is `notResumable`.
 * - `resumeLatest` takes the last written session of `cwd`, or with `anyCwd` or no `cwd` the last
 *   written of all. If there is none: `nothingToResume`. `resume` wins over it.
 * - `fork` names a session to copy, as `session/fork` does. The digest is that session's.
 *
 * Ids are trimmed, and a blank one is absent. `title`, `cwd`, `model`, `provider` and `tag` are
 * recorded on a new session or fork; a fork takes the rest from its parent.
 */
export interface PrepareRun {
  newSession?: string | null;
  resume?: string | null;
  resumeLatest?: boolean;
  anyCwd?: boolean;
  fork?: string | null;
  throughTurnId?: string | null;
  callingSession?: string | null;
  agent?: string | null;
  taskId?: string | null;
  toolCallId?: string | null;
  title?: string | null;
  cwd?: string | null;
  model?: string | null;
  provider?: string | null;
  tag?: string | null;
  prompt?: string;
  forkThread?: string | null;
  resumeThread?: string | null;
}
/**
 * `context.text` is what to send to the model. A new session has no digest, only the prompt.
 */
export interface PreparedRun {
  session: string;
  dataDir: string;
  created: boolean;
  info: SessionInfo;
  context: ResumeContext;
}
/**
 * Times are milliseconds since 1970. `host` is the `clientInfo.name` that made the session.
 *
 * A fork or child has a `parent`, and its family's first session as `root`; `depth` counts the
 * children on the way down. `running` says that a live process owns it, and `interrupted` that
 * none does although its last turn is unfinished. Any write moves `updatedAt`, whereas `activeAt`
 * is the time of its last event, checkpoint or rewind.
 */
export interface SessionInfo {
  session: string;
  kind?: "ordinary" | "fork" | "child";
  title?: string | null;
  cwd?: string | null;
  host?: string | null;
  model?: string | null;
  provider?: string | null;
  tag?: string | null;
  parent?: string | null;
  root?: string | null;
  depth?: number;
  agent?: string | null;
  taskId?: string | null;
  toolCallId?: string | null;
  createdAt: number;
  updatedAt: number;
  running?: boolean;
  interrupted?: boolean;
  activeAt?: number | null;
}
/**
 * `text` is the whole prompt, `lines` its event lines, and `selected` their numbers.
 */
export interface ResumeContext {
  text: string;
  lines: string[];
  selected: number[];
  warnings?: string[];
}
/**
 * Takes ownership of an open session, unless a live process has it: `alreadyClaimed`.
 *
 * For a host that goes on with its turn after restarting its sidecar.
 */
export interface OwnSession {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Gives up this process's ownership of a session, if it has it. Exiting does so too.
 *
 * Each child that a claim took needs a release of its own.
 */
export interface ReleaseSession {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * A session, open or not, with its forks and children at every depth.
 */
export interface GetSessionTree {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Each session comes after its `parent`, and siblings in the order made.
 */
export interface SessionTree {
  sessions: SessionInfo[];
  unreadable: UnreadableSession[];
}
/**
 * A folder whose database cannot be listed, with the error kind that opening it would get.
 *
 * `session` is its id, where a parent's record gives it.
 */
export interface UnreadableSession {
  folder: string;
  session?: string | null;
  kind: string;
}
/**
 * Appends events, all or none.
 *
 * Numbers count from 1 and are never used twice, so only a deletion leaves a gap. An event whose
 * `id` is already stored is not stored again, and gets the number that it has. If the stored one
 * is `partial`, the new one takes its place.
 */
export interface AppendEvents {
  /**
   * session id or URI
   */
  session: string;
  events: (KnownEvent | NewEvent)[];
}
/**
 * Any `type` is kept. An `id` makes it safe to send again. A missing turn is appended.
 */
export interface NewEvent {
  type: string;
  payload?: unknown;
  turnId?: string | null;
  id?: string | null;
}
/**
 * The sequence number of each event, in the order given.
 *
 * Each of the `warnings` names a key that a stored event lacks, misspells or has a wrong value in.
 */
export interface Appended {
  sequences: number[];
  warnings?: string[] | null;
}
/**
 * The events numbered above `after` and below `before`, of some `types`, or of one turn.
 *
 * What the newest compaction covers and abandoned branches are left out, unless `raw` is set. A
 * page ends early once it holds 8 MiB.
 */
export interface ListEvents {
  /**
   * session id or URI
   */
  session: string;
  after?: number;
  limit?: number;
  raw?: boolean;
  types?: string[] | null;
  turnId?: string | null;
  before?: number | null;
  newestFirst?: boolean;
}
/**
 * `nextCursor` is the next page's `after`, or newest first its `before`. Null on the last.
 */
export interface EventPage {
  events: Event[];
  nextCursor?: number | null;
  warnings?: string[];
}
/**
 * `at` is milliseconds since 1970. A result made up by `session/messages` has number 0.
 *
 * An `abandoned` event is on a branch that an imported session left. Only a `raw` list has them.
 */
export interface Event {
  sequence: number;
  type: string;
  payload?: unknown;
  turnId?: string | null;
  id?: string | null;
  at: number;
  abandoned?: boolean;
}
/**
 * Deletes the events with these numbers for good, all or none. A missing one is a `conflict`.
 *
 * A turn that loses its last event goes too, unless it has a checkpoint, an edit or data.
 */
export interface DeleteEvents {
  /**
   * session id or URI
   */
  session: string;
  sequences: number[];
}
/**
 * A short digest of the history, with secrets redacted, followed by `prompt`.
 *
 * It holds at most 80 events of 500 bytes, and no tool output. With no history it is `prompt`.
 */
export interface GetResumeContext {
  /**
   * session id or URI
   */
  session: string;
  prompt?: string;
}
/**
 * The history in a form that a model API accepts. Nothing is redacted.
 *
 * The newest compaction comes first, then messages and tool calls in order, as well-formed
 * Unicode. Each call has an id of its own and is followed by exactly one result: the real one,
 * however late it came, or the report of the subagent that it waited for, or else one with status
 * `interrupted`. That status is `running` while another live process runs the call's turn. A
 * message without a role and a result without a call are left out.
 *
 * `maxBytes` bounds `events` as compact JSON, or with a `format`, `messages` and `system`. Where
 * not all fits, long values are clipped and the oldest steps go. The system prompt, the task and
 * the summary stay. [History](history.md) has the rules.
 */
export interface GetMessages {
  /**
   * session id or URI
   */
  session: string;
  maxBytes?: number | null;
  format?: ("anthropic" | "openai-chat" | "openai-responses") | null;
}
/**
 * `trimmed` says that something was clipped or left out to fit the budget.
 *
 * With a `format`, `messages` is ready to send, and `events` are those that it was made from.
 * `system` comes only for `anthropic`, and is empty where there is no system prompt.
 */
export interface Messages {
  events: Event[];
  trimmed?: boolean;
  warnings?: string[];
  messages?: unknown[] | null;
  system?: string | null;
}
/**
 * The task, the newest summary, the changed files and the latest messages, then `prompt`.
 *
 * Secrets are redacted. `maxBytes` bounds the text without its `prompt`, and is at least 1,000.
 */
export interface GetHandoverContext {
  /**
   * session id or URI
   */
  session: string;
  prompt?: string;
  maxBytes?: number;
}
/**
 * Tokens and cost, by turn and in all. A compaction hides none, and a fork starts with none.
 *
 * `byModel` adds `models`. With `subagents`, those at every depth count too, each in the turn
 * that started it.
 */
export interface GetUsage {
  /**
   * session id or URI
   */
  session: string;
  byModel?: boolean;
  subagents?: boolean;
}
/**
 * `total` includes what belongs to no turn, and what was spent in turns that were rewound.
 *
 * `warnings` name the subagents that could not be counted.
 */
export interface SessionUsage {
  total: Usage;
  turns: TurnUsage[];
  models?: ModelUsage[] | null;
  warnings?: string[] | null;
}
/**
 * Sums over `provider_usage` events. `cost` is in the host's own unit.
 */
export interface Usage {
  inputTokens?: number;
  outputTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  cost?: number;
}
export interface TurnUsage {
  turnId: string;
  usage: Usage;
}
/**
 * `model` is the one that the events name, or else their session's.
 */
export interface ModelUsage {
  model?: string | null;
  usage: Usage;
}
/**
 * Tokens and cost over every session of the data directory. Days are in local time.
 *
 * `cwd` keeps the sessions of a folder and those below it. `after` and `before` keep what was
 * spent from the one up to the other, in milliseconds since 1970.
 */
export interface SumUsage {
  by?: "project" | "model" | "day";
  cwd?: string | null;
  after?: number | null;
  before?: number | null;
}
/**
 * Days are in order, and other groups the largest first. `warnings` name what is left out.
 */
export interface UsageSums {
  groups: UsageGroup[];
  total: UsageGroup;
  warnings: string[];
}
/**
 * `name` is a folder, a model or a day such as `2026-03-01`, and null where that is unknown.
 *
 * `cost` is null if no event gives one. `unpricedTokens` counts the tokens that it leaves out.
 */
export interface UsageGroup {
  name?: string | null;
  sessions: number;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  cost?: number | null;
  unpricedTokens: number;
}
/**
 * Captures a folder as a turn left it, or with `at: "start"` as the turn found it.
 *
 * Untracked files are included and ignored ones are not. The ref is
 * `refs/agents/<session>/checkpoints/turn/N`, and at the end it is also recorded on the turn,
 * which is appended if missing. Nothing else of the user's repository is changed or run.
 *
 * With `store: "private"` the commit and its ref are kept in the data directory, and the user's
 * repository gains nothing. Small ignored files, such as `.env`, are then kept too.
 */
export interface CreateCheckpoint {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
  /**
   * absolute path
   */
  workspace: string;
  at?: "start" | "end";
  store?: "repository" | "private";
  workDoneToken?: number | string | null;
}
/**
 * `leftOut` is relative to `workspace`, and does not list ignored files.
 *
 * `warnings` come from `checkpoint/create`, where the ref lacks files that only the private store
 * may hold.
 */
export interface Checkpoint {
  ref: string;
  commit: string;
  turnId: string;
  at: "start" | "end";
  workspace: string;
  leftOut: LeftOut[];
  warnings?: string[];
}
/**
 * A path that is not captured, shown or put back. A folder stands for all that is in it.
 */
export interface LeftOut {
  path: string;
  reason: "nestedRepository" | "tooLarge" | "unreadable" | "ignored" | "outsideWorkspace" | "noContent";
}
/**
 * The checkpoints of the session's turns, in turn order.
 */
export interface ListCheckpoints {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Stores an edit, and appends its turn if that is missing.
 *
 * An edit of the same `toolCallId` and `filePath` is replaced, and moves to the end.
 * `beforeContentFrom` and `afterContentFrom` name a file to read in place of the edit's own
 * content. It must stay as it is until the reply.
 */
export interface StoreFileEdit {
  /**
   * session id or URI
   */
  session: string;
  edit: FileEdit;
  beforeContentFrom?: string | null;
  afterContentFrom?: string | null;
}
/**
 * An edit with the whole file before and after it. Empty content differs from none.
 *
 * Where those are not known, `patch` has the change as the hunks of a unified diff.
 */
export interface FileEdit {
  turnId: string;
  toolCallId: string;
  filePath: string;
  kind: "edit" | "create" | "delete" | "rename";
  originalPath?: string | null;
  addedLines?: number | null;
  removedLines?: number | null;
  beforeContent?: string | null;
  afterContent?: string | null;
  patch?: string | null;
}
/**
 * Edits in the order stored: all of them, those of some tool calls, or those of a turn.
 */
export interface ListFileEdits {
  /**
   * session id or URI
   */
  session: string;
  toolCallIds?: string[] | null;
  turnId?: string | null;
}
/**
 * An edit without its contents. `originalPath` is where a renamed file was.
 */
export interface FileEditInfo {
  turnId: string;
  toolCallId: string;
  filePath: string;
  kind: "edit" | "create" | "delete" | "rename";
  originalPath?: string | null;
  addedLines?: number | null;
  removedLines?: number | null;
}
/**
 * The file before and after an edit, byte for byte.
 */
export interface ReadFileEditContent {
  /**
   * session id or URI
   */
  session: string;
  toolCallId: string;
  filePath: string;
}
/**
 * `patch` comes only for a change that is known as a patch.
 */
export interface FileEditContent {
  beforeContent?: string | null;
  afterContent?: string | null;
  patch?: string | null;
}
/**
 * The files that some turns changed, and with `patch: true` a unified patch.
 *
 * `path` keeps one file, or those of one folder. It is absolute or relative to the workspace.
 */
export interface GetDiff {
  /**
   * session id or URI
   */
  session: string;
  turnId?: string | null;
  fromTurnId?: string | null;
  toTurnId?: string | null;
  workspace?: string | null;
  source?: "both" | "checkpoints" | "edits";
  patch?: boolean;
  path?: string | null;
}
/**
 * `patch` is for `git apply`, so its paths start at the top of the repository.
 *
 * `leftOut` names the files that cannot be shown, and `warnings` whatever else is missing.
 */
export interface Diff {
  workspace?: string | null;
  files: DiffFile[];
  patch?: string | null;
  leftOut: LeftOut[];
  warnings?: string[];
}
/**
 * A binary file has no line counts.
 *
 * `nonce` stands for the content that the file ends with. Give it and `uri` to `review/mark`, and
 * `reviewed` is true until that content changes.
 */
export interface DiffFile {
  path: string;
  uri: string;
  kind: "edit" | "create" | "delete" | "rename";
  originalPath?: string | null;
  addedLines?: number | null;
  removedLines?: number | null;
  nonce: string;
  reviewed: boolean;
}
/**
 * One file of a diff, whole, before and after. Give `originalPath` too for a renamed one.
 */
export interface ReadDiffFile {
  /**
   * session id or URI
   */
  session: string;
  turnId?: string | null;
  fromTurnId?: string | null;
  toTurnId?: string | null;
  workspace?: string | null;
  source?: "both" | "checkpoints" | "edits";
  path: string;
  originalPath?: string | null;
}
/**
 * Takes files, conversation or both back to the end of a turn, or to its start.
 *
 * Only files that the later turns changed are touched, and their present bytes are saved first.
 * With conflicts and no `force`, nothing changes: the error is `conflict`, and its `data` has the
 * fields that `dryRun` gives as a result. A session that another live process runs is `busy`
 * without `force`. Subagents that the removed turns started are not restored afterwards.
 *
 * Without `turnId` it takes back only the files of the last turn that changed any, and sent again
 * those of the turn before. If none is left: `turnNotFound`. The conversation of a session that is
 * [captured](capture.md) belongs to its agent, and always stays.
 *
 * `turnId` may be an event id. `workspace` defaults to that of the last checkpoint, then to the
 * session's `cwd`, then to the folder that its edits share.
 */
export interface Rewind {
  /**
   * session id or URI
   */
  session: string;
  turnId?: string | null;
  at?: "start" | "end";
  workspace?: string | null;
  files?: boolean;
  conversation?: boolean;
  dryRun?: boolean;
  force?: boolean;
  workDoneToken?: number | string | null;
}
/**
 * `leftOut` names the files that are not put back, and `warnings` whatever else is not.
 *
 * `undoId` is null after a dry run. `turnId` is the turn that was chosen where none was named.
 * `busy` says that the session is still at work, so that only `force` rewinds it.
 */
export interface Rewound {
  changes: FileChange[];
  conflicts: Conflict[];
  leftOut: LeftOut[];
  removedTurns: string[];
  workspace?: string | null;
  undoId?: string | null;
  warnings?: string[];
  turnId?: string | null;
  busy?: boolean | null;
}
/**
 * What is done to a file. `path` is relative to the workspace.
 *
 * A folder is listed, with a slash at its end, only where no listed file explains its change.
 */
export interface FileChange {
  path: string;
  kind: "create" | "edit" | "delete";
}
/**
 * A file that may hold work other than this session's.
 *
 * It changed after the last checkpoint or edit (`changedSince`) or between two turns
 * (`changedBetweenTurns`); `session` changed it too (`otherSession`); or there is `noCheckpoint`
 * to tell who changed it, as after a turn that was killed. A `blocked` file has something in its
 * way that cannot be saved or is not the session's, and is left alone even with `force`.
 */
export interface Conflict {
  path: string;
  reason: "changedSince" | "changedBetweenTurns" | "otherSession" | "noCheckpoint" | "blocked";
  session?: string | null;
}
/**
 * Rewinds one file to what it was before `fromTurnId`, by default before the first turn.
 */
export interface RevertFile {
  /**
   * session id or URI
   */
  session: string;
  path: string;
  fromTurnId?: string | null;
  workspace?: string | null;
  dryRun?: boolean;
  force?: boolean;
}
/**
 * Brings back the files and turns as they were before a rewind, a revert or an undo.
 *
 * It saves the present state first, under the `undoId` that it returns, so work done since is
 * never lost. Metadata, drafts, reviews and attachments stay as they are. Files that have
 * changed since are listed as `conflicts`; only a `blocked` one stops it, unless `force` is set.
 *
 * Without `undoId` it undoes the last rewind that is not undone yet, and so steps forward. Any
 * conflict then stops it.
 */
export interface UndoRewind {
  /**
   * session id or URI
   */
  session: string;
  undoId?: string | null;
  dryRun?: boolean;
  force?: boolean;
  workDoneToken?: number | string | null;
}
/**
 * What `session/undoRewind` can bring back, the newest first.
 */
export interface ListUndos {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * A saved state. `at` is milliseconds since 1970.
 */
export interface Undo {
  undoId: string;
  at: number;
  description: string;
}
/**
 * The top-level sessions that have a turn to restore, their own or a child's, newest first.
 *
 * One that was restored three times in vain is listed too; claiming it takes `force`.
 */
export interface ListInterrupted {
  cwd?: string | null;
}
/**
 * What restoring a session would take. Changes nothing.
 *
 * `backgroundJobs: false` skips all children. `force` lifts the limit of three attempts.
 */
export interface GetRestorePlan {
  /**
   * session id or URI
   */
  session: string;
  backgroundJobs?: boolean;
  force?: boolean;
}
/**
 * The session and each child at any depth is under `restore` or under `skipped`.
 *
 * `restore` has parents before their children, and the session's own turn last.
 */
export interface RestorePlan {
  restore: RestoreEntry[];
  skipped: SkippedSession[];
  undelivered: UndeliveredChild[];
}
/**
 * An unfinished turn. A child has its `session_init` payload and its first run's `jobId`.
 */
export interface RestoreEntry {
  session: string;
  parent?: string | null;
  lastSequence: number;
  pendingCalls: PendingCall[];
  init?: unknown;
  jobId?: string | null;
}
/**
 * A tool call without a result. It may have taken effect, so never run it again unasked.
 */
export interface PendingCall {
  id: string;
  name: string;
}
export interface SkippedSession {
  session: string;
  reason:
    | "unreadable"
    | "owned"
    | "killed"
    | "ancestor_killed"
    | "empty"
    | "reset"
    | "exited_normally"
    | "completed"
    | "aborted"
    | "failed"
    | "no_init"
    | "isolated"
    | "no_background_jobs"
    | "too_many_attempts";
}
/**
 * A child that has ended, for `reason`, while its parent still waits for it.
 */
export interface UndeliveredChild {
  session: string;
  parent: string;
  jobId: string;
  reason:
    | "unreadable"
    | "owned"
    | "killed"
    | "ancestor_killed"
    | "empty"
    | "reset"
    | "exited_normally"
    | "completed"
    | "aborted"
    | "failed"
    | "no_init"
    | "isolated"
    | "no_background_jobs"
    | "too_many_attempts";
}
/**
 * Owns a session, claims each turn of its plan as `restore/claimTurn` does, and returns it.
 *
 * Of hosts that claim at once, one wins and the others get `alreadyClaimed`. With nothing to
 * restore or deliver it is `notRestorable`, with `data.reason`. The same `claimId` again gives the
 * same answer.
 */
export interface ClaimRestore {
  /**
   * session id or URI
   */
  session: string;
  claimId: string;
  backgroundJobs?: boolean;
  force?: boolean;
}
/**
 * Claims one entry of a plan, in one transaction.
 *
 * It takes ownership, gives each pending call a result with status `interrupted`, and appends
 * `turn_restored`. It fails with `alreadyClaimed`, with `stalePlan` if `lastSequence` is no longer
 * the last, or with `notRestorable`. The same `claimId` again gives the same answer.
 */
export interface ClaimTurn {
  /**
   * session id or URI
   */
  session: string;
  claimId: string;
  lastSequence: number;
  force?: boolean;
}
/**
 * Tells a child's parent how its run ended, as one `specialist_stop` event.
 *
 * Its status is `error` if the run was aborted, exited with another code than 0 or had an `error`,
 * and otherwise `ok`. `output` is its structured result, which is passed on after a failure too.
 * Delivering the same run again adds nothing.
 */
export interface DeliverOutcome {
  /**
   * session id or URI
   */
  session: string;
  aborted?: boolean;
  exitCode?: number;
  error?: string | null;
  summary?: string | null;
  output?: unknown;
}
/**
 * `sequence` is that of the `specialist_stop` event in the parent.
 */
export interface Delivered {
  parent: string;
  jobId: string;
  sequence: number;
}
/**
 * One session's entry of the list, open or not.
 */
export interface GetSessionInfo {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * The sessions of the data directory, or of one `cwd`, the last written first.
 *
 * `hideEmpty` leaves out the imported sessions that have no conversation. `prefix` keeps only the
 * sessions whose id begins with it, `tool` those with that `host`, and `project` those whose
 * folder has that name. `after` and `before` bound the last write, in milliseconds.
 */
export interface ListSessions {
  cwd?: string | null;
  limit?: number;
  cursor?: string | null;
  hideEmpty?: boolean;
  prefix?: string | null;
  tool?: string | null;
  project?: string | null;
  after?: number | null;
  before?: number | null;
}
/**
 * `nextCursor` is null on the last page. `unreadable` comes with the first.
 */
export interface SessionPage {
  sessions: SessionInfo[];
  nextCursor?: string | null;
  unreadable?: UnreadableSession[];
}
/**
 * Copies a session, open or not, with its attachments. The fork is whole or absent.
 *
 * `throughTurnId`, a turn id or an event id, is the last turn to keep. Later turns go with all
 * that belongs to them, and nothing of them remains in the fork's file. Metadata, drafts, reviews
 * and attachments belong to no turn and carry over.
 *
 * Kept turns take the ids in `turnIdMapping`, or fresh ones. Local turns keep their ids unless
 * mapped; their anchors, and the `id` in a JSON payload, follow.
 *
 * Events are renumbered, without `provider_usage`, and `session_fork` is appended. A cut drops
 * every event from the first one of a dropped turn on. The fork is not yet open.
 */
export interface ForkSession {
  /**
   * session id or URI
   */
  session: string;
  newSession?: string | null;
  throughTurnId?: string | null;
  turnIdMapping?: {
    [k: string]: string;
  };
  workDoneToken?: number | string | null;
}
/**
 * `turnIdMapping` gives the new id of each kept turn and of each renamed local turn.
 */
export interface Forked {
  session: string;
  turnIdMapping: {
    [k: string]: string;
  };
}
/**
 * Writes a self-contained copy of the database, with every write acknowledged so far.
 *
 * It never overwrites: anything at `targetPath`, even an empty file, is `alreadyExists`.
 * Attachments are not part of the database.
 */
export interface VacuumInto {
  /**
   * session id or URI
   */
  session: string;
  /**
   * absolute path
   */
  targetPath: string;
  workDoneToken?: number | string | null;
}
/**
 * Closes a session and moves it to the trash, where it stays for seven days.
 *
 * `permanent: true` skips the trash. It also removes the session's copies in the trash, what its
 * rewinds and checkouts replaced, which `storage/listCopies` names, and its words in the index.
 * `subagents: true` takes its children too, at every depth, but no fork. A session that another
 * process has open is `busy`. Deleting an absent session is no error.
 */
export interface DeleteSession {
  /**
   * session id or URI
   */
  session: string;
  permanent?: boolean;
  subagents?: boolean;
}
/**
 * Brings back from the trash the session last deleted under this id. It is not yet open.
 *
 * `subagents: true` brings back its children too.
 */
export interface UndeleteSession {
  /**
   * session id or URI
   */
  session: string;
  subagents?: boolean;
}
/**
 * What `session/undelete` can bring back, the last deleted first.
 */
export interface ListTrash {}
/**
 * Times are milliseconds since 1970.
 */
export interface TrashedSession {
  session: string;
  title?: string | null;
  deletedAt: number;
  expiresAt: number;
}
/**
 * Forks a session as `session/fork` does, and gives the fork a copy of its workspace.
 *
 * The copy is a `local` sandbox with the policy `keep`: a git worktree, where the workspace is
 * a repository. The paths that the fork recorded follow it there. With `throughTurnId`, each file
 * that later turns changed is put back in the copy, as a rewind with `force` would do it.
 *
 * The source's folder is never changed, and a failure leaves neither fork nor sandbox.
 */
export interface ForkWorktree {
  /**
   * session id or URI
   */
  session: string;
  newSession?: string | null;
  throughTurnId?: string | null;
  workDoneToken?: number | string | null;
}
/**
 * `folder` is the fork's workspace. `leftOut` and `warnings` say what was not put back.
 */
export interface ForkedWorktree {
  session: string;
  turnIdMapping: {
    [k: string]: string;
  };
  folder: string;
  sandboxId: string;
  leftOut: LeftOut[];
  warnings?: string[];
}
/**
 * The sessions with a title, message or edited path that has every word, the best first.
 *
 * It finds all that was sent before it. `includeToolUse` adds hits of the kinds `command`,
 * `toolCall` and `toolResult`. Conversation ranks above tool calls and their output, and of a long
 * call or output only the start and the end are searched.
 *
 * Any text is a valid query. Case, accents and Unicode form are ignored, words in double quotes
 * must stand together, and a word of four letters or more also matches the start of a longer one.
 * The words inside an identifier count too.
 *
 * `limit` counts sessions, and each gives up to `hitsPerSession` hits in a row, its best first.
 *
 * `cwd` keeps the sessions of a folder and those below it, `project` those whose folder has that
 * name, and `tool` those with that `host`. `file` keeps those that edited a path ending so.
 * `after` and `before` bound the match's time, in milliseconds. With an empty query, each of these
 * but `cwd` gives the newest matches.
 */
export interface SearchSessions {
  query: string;
  limit?: number;
  cwd?: string | null;
  file?: string | null;
  after?: number | null;
  before?: number | null;
  tool?: string | null;
  project?: string | null;
  hitsPerSession?: number;
  includeToolUse?: boolean;
  workDoneToken?: number | string | null;
}
export interface SearchResult {
  hits: Hit[];
}
/**
 * A match. `snippet` is one line of plain text; `at` is milliseconds since 1970.
 *
 * `sequence` and `turnId` are those of the event that matched, which a title or path does not
 * have. `turnNumber` counts from 1, and `place` joins it to the event's number, as in `@3:120`,
 * or `@0:2` before any turn. A path's turn is that of its last edit.
 * `tool` is the session's `host`. A `command` is one that a person typed, such as `/init`.
 */
export interface Hit {
  session: string;
  title?: string | null;
  cwd?: string | null;
  kind: "title" | "message" | "path" | "command" | "toolCall" | "toolResult";
  snippet: string;
  sequence?: number | null;
  turnId?: string | null;
  at: number;
  turnNumber?: number | null;
  place?: string | null;
  tool?: string | null;
}
/**
 * Asks for `session/changed` on one session, or without `session` for `session/listChanged`.
 *
 * Every change after the reply is reported. The session need not be open, or exist yet.
 */
export interface Subscribe {
  session?: string | null;
}
/**
 * Ends a subscription, however often it was made.
 */
export interface Unsubscribe {
  session?: string | null;
}
/**
 * Every turn, in order.
 */
export interface ListTurns {
  /**
   * session id or URI
   */
  session: string;
}
export interface Turn {
  turnId: string;
  eventId?: string | null;
  checkpointRef?: string | null;
}
/**
 * Stores a string under a key of a turn. It is deleted and forked with the turn.
 */
export interface SetTurnData {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
  key: string;
  value: string;
}
/**
 * What `turn/setData` stored (loose lookup).
 *
 * An adopted session has VS Code's rows under `usage`, `delegation` and `transition`.
 */
export interface GetTurnData {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
  key: string;
}
/**
 * Stores a string under a key, or with `delete: true` removes the key. The last write wins.
 *
 * If the key does not hold what is `expected`, the call is a `conflict`, and `data.value` is what
 * it holds. Keys that begin with `agentSidecar.` are the sidecar's own, and cannot be deleted.
 */
export interface SetMetadata {
  /**
   * session id or URI
   */
  session: string;
  key: string;
  value?: string | null;
  delete?: boolean;
  expected?: Expected | null;
}
/**
 * What a key must hold. Null says that it must be absent.
 */
export interface Expected {
  value?: string | null;
}
/**
 * The string under a key.
 */
export interface GetMetadata {
  /**
   * session id or URI
   */
  session: string;
  key: string;
}
/**
 * Each of the `keys` with its value or null, or else every key that begins with `prefix`.
 *
 * An empty prefix lists all but the sidecar's own keys. A list is in the order of code points, or
 * `descending`. It holds only keys between `after` and `before`, and the first `limit` of them.
 */
export interface GetManyMetadata {
  /**
   * session id or URI
   */
  session: string;
  keys?: string[] | null;
  prefix?: string | null;
  after?: string | null;
  before?: string | null;
  descending?: boolean;
  limit?: number | null;
}
/**
 * Runs calls on one open session in one transaction, and gives their results in order.
 *
 * Each call sees what the earlier ones wrote. If one fails, none takes effect: the batch gets that
 * call's error, with its place as `data.index`. A method that reaches beyond the session's own
 * database is `invalidParams`. [Protocol](protocol.md#batches) says which can take part.
 */
export interface Batch {
  /**
   * session id or URI
   */
  session: string;
  calls: BatchedCall[];
}
/**
 * `params` may leave out `session`. In Python, an ordinary call object can take its place.
 */
export interface BatchedCall {
  method: string;
  params?: {
    [k: string]: unknown;
  };
}
/**
 * Stores bytes under any name, replacing what was there in one step.
 *
 * Give `content`, or name a file to read as `contentFrom`. It must stay as it is until the reply.
 */
export interface PutAttachment {
  /**
   * session id or URI
   */
  session: string;
  name: string;
  content?: string | null;
  contentFrom?: string | null;
}
/**
 * An attachment's bytes.
 */
export interface ReadAttachment {
  /**
   * session id or URI
   */
  session: string;
  name: string;
}
/**
 * A path to hand to an agent or a tool, with the name's own ending, such as `.JPG`.
 *
 * It follows later puts of that name. After a checkout, ask again. An unknown name gives null.
 */
export interface GetAttachmentPath {
  /**
   * session id or URI
   */
  session: string;
  name: string;
}
/**
 * The names, sorted. A file that another program put there is named by its relative path.
 */
export interface ListAttachments {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Deletes an attachment. An unknown name is ignored.
 */
export interface DeleteAttachment {
  /**
   * session id or URI
   */
  session: string;
  name: string;
}
/**
 * Imports a file with its subagents, every such file in a folder, or with no `path` all.
 *
 * It reads VS Code's `session.db`, exported JSONL, and the sessions of Claude Code, Codex, Gemini
 * CLI, opencode, pi and Copilot. Sources are only read, and importing again adds only what is new.
 * A single file of no known format is `foreignFormat`. The sessions are not yet open.
 *
 * It runs after all that was sent before it. Only `sidecar/whenIdle` and imports wait for it.
 */
export interface ImportSessions {
  path?: string | null;
  workDoneToken?: number | string | null;
}
/**
 * `sessions` has each main session before its subagents, changed or not.
 *
 * `addedEvents` counts what was new. `refused` has the files of a folder that could not be
 * imported, each of which also has a warning.
 */
export interface Imported {
  sessions: string[];
  warnings: string[];
  addedEvents?: number;
  refused?: string[];
}
/**
 * The places on this machine that hold other tools' sessions, each a path to import.
 */
export interface FindSources {}
/**
 * A folder where `tool` keeps its sessions, and how many files it has there.
 */
export interface Source {
  tool: string;
  path: string;
  files: number;
}
/**
 * Writes a session, open or not, to a new file. It never overwrites.
 *
 * `jsonl` imports again, and `vscode` is a `session.db` for VS Code. `html` and `markdown` are for
 * reading. Only they take `redact`, which hides the secrets that it recognises, and `fromTurnId`
 * and `toTurnId`, the first and last turn to write.
 */
export interface ExportSession {
  /**
   * session id or URI
   */
  session: string;
  format: "jsonl" | "markdown" | "vscode" | "html";
  /**
   * absolute path
   */
  targetPath: string;
  redact?: boolean;
  fromTurnId?: string | null;
  toTurnId?: string | null;
  workDoneToken?: number | string | null;
}
/**
 * Replaces a session's environment. Prefixes are normalised, and must then differ.
 */
export interface SetEnvironment {
  /**
   * session id or URI
   */
  session: string;
  environment: Environment;
}
/**
 * What a host declares of a session. The sidecar stores restrictions; the host enforces them.
 *
 * `mounts` and `restrictions` are by prefix, such as `/data`, and `jobs` by id. `envTemplate` is
 * for sessions made later, `tools` has the settings of each installed tool or MCP server by its
 * name, and `profiles` holds the host's other settings.
 *
 * `secrets` marks values that a snapshot must redact whatever they look like. Each is a JSON
 * pointer into this object, such as `/env/PIN` or `/mounts/~1db/config/dsn`.
 */
export interface Environment {
  mounts?: {
    [k: string]: Mount;
  };
  env?: {
    [k: string]: string;
  };
  envTemplate?: {
    [k: string]: string;
  };
  restrictions?: {
    [k: string]: "read" | "write" | "exec";
  };
  profiles?: unknown;
  jobs?: {
    [k: string]: FinishedJob;
  };
  tools?: {
    [k: string]: unknown;
  } | null;
  secrets?: string[] | null;
}
/**
 * A place that the agent can reach. The sidecar itself knows the kind `folder`, with a `path`.
 *
 * A snapshot holds the files of a `captured` one, only the `fingerprints` (relative path to
 * SHA-256) of a `referenced` one, and nothing of a `live` one.
 */
export interface Mount {
  kind: string;
  mode: "read" | "write" | "exec";
  content: "captured" | "referenced" | "live";
  path?: string | null;
  config?: unknown;
  fingerprints?: {
    [k: string]: string;
  };
}
/**
 * `startedAt` is in milliseconds since 1970. Without `stderr`, `output` has both streams.
 */
export interface FinishedJob {
  status: string;
  exitCode?: number | null;
  output?: string;
  stderr?: string | null;
  command?: string | null;
  cwd?: string | null;
  startedAt?: number | null;
}
/**
 * A session's environment, which is empty until it is set.
 */
export interface GetEnvironment {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Saves a session, open or not, with its children, attachments, checkpoints and workspace.
 *
 * `target` is an absolute path or an object-store URL, and is whole or as it was. Credentials in
 * environments are redacted; **events, metadata and files are not**.
 *
 * With `gatherFingerprints`, each referenced folder also gets the fingerprints, as of now, of the
 * files in it that a tool call's arguments name.
 */
export interface ExportSnapshot {
  /**
   * session id or URI
   */
  session: string;
  target: string;
  overwrite?: boolean;
  gatherFingerprints?: boolean;
  workDoneToken?: number | string | null;
}
/**
 * `redacted` has the locations that a restore must fill. `warnings` says what is missing.
 */
export interface Exported {
  sessions: string[];
  redacted: string[];
  warnings: string[];
}
/**
 * Loads a snapshot as new sessions, all or none. Everything is checked before anything lands.
 *
 * With `newSession` or `freshIds`, every session gets a new id. Captured files go to a new folder
 * in the data directory, or to `destination`, which must be absent or empty; the paths that the
 * sessions recorded then follow them there.
 *
 * `overrides` gives, by location, a value for each redacted one and a mount for each whose kind is
 * neither `folder` nor in `mountKinds`. A captured mount's files go to the `path` of its override,
 * if that gives one. `restrictions` can only narrow the saved ones.
 * `forbiddenEnv` holds patterns such as `LD_*`. `hashes` gives the present SHA-256 of remote
 * referenced files, by `<prefix>/<path>`. `maxBytes` bounds the size once unpacked.
 */
export interface ImportSnapshot {
  source: string;
  overrides?: {
    [k: string]: unknown;
  };
  restrictions?: {
    [k: string]: "read" | "write" | "exec";
  };
  mountKinds?: string[];
  forbiddenEnv?: string[];
  drift?: "strict" | "off";
  hashes?: {
    [k: string]: string;
  };
  maxBytes?: number;
  workDoneToken?: number | string | null;
  newSession?: string | null;
  freshIds?: boolean;
  destination?: string | null;
}
/**
 * `sessions` maps each saved id to its id here, and `folders` each prefix to its place.
 *
 * `unverified` has the mounts whose content was not checked, `skippedMounts` those that a checkout
 * found no match for, and `untouched` the children that it left alone.
 */
export interface Landed {
  session: string;
  sessions: {
    [k: string]: string;
  };
  folders: {
    [k: string]: string;
  };
  workspace?: string | null;
  unverified: string[];
  skippedMounts?: string[];
  untouched?: string[];
  warnings: string[];
  undoId?: string | null;
}
/**
 * Takes the sessions of the same ids, and their captured folders, back to a snapshot.
 *
 * It passes the same checks as `snapshot/import`, and first saves the present state. Secrets that
 * the live sessions have need no overrides, and each mode becomes the lower of the live and the
 * saved one. Live profiles and tools stay, and live mounts keep their place and settings. A
 * session that another process has open or owns is `busy`.
 */
export interface CheckoutSnapshot {
  source: string;
  overrides?: {
    [k: string]: unknown;
  };
  restrictions?: {
    [k: string]: "read" | "write" | "exec";
  };
  mountKinds?: string[];
  forbiddenEnv?: string[];
  drift?: "strict" | "off";
  hashes?: {
    [k: string]: string;
  };
  maxBytes?: number;
  workDoneToken?: number | string | null;
}
/**
 * Checks out the state that a checkout saved. That too can be undone.
 */
export interface UndoCheckout {
  undoId: string;
  workDoneToken?: number | string | null;
}
/**
 * Saves and loads in one step, with new ids and with the live secrets.
 */
export interface CopySnapshot {
  /**
   * session id or URI
   */
  session: string;
  newSession?: string | null;
  destination?: string | null;
  workDoneToken?: number | string | null;
}
/**
 * Makes history follow a project folder that was moved. No file of the project is touched.
 *
 * In each session of `fromPath` or a folder below it, the working directory, edited paths, review
 * marks, checkpoints and saved states then name `toPath`. Events stay as they were recorded.
 */
export interface MoveSessions {
  /**
   * absolute path
   */
  fromPath: string;
  /**
   * absolute path
   */
  toPath: string;
  dryRun?: boolean;
  workDoneToken?: number | string | null;
}
export interface Moved {
  sessions: string[];
}
/**
 * What takes up the data directory.
 */
export interface GetDiskUse {}
/**
 * All sizes are bytes. `sessions` has the largest first.
 *
 * `total` is the disk that the whole data directory takes, as `du` counts it, and `places` add up
 * to it. The other sizes are the lengths of files.
 */
export interface StorageUse {
  dataDir: string;
  total: number;
  sessions: SessionSize[];
  trash: number;
  checkpoints: number;
  catalogue: number;
  places?: PlaceUse[] | null;
}
/**
 * `updatedAt` is milliseconds since 1970.
 */
export interface SessionSize {
  session: string;
  title?: string | null;
  updatedAt: number;
  size: number;
}
/**
 * A place in the data directory, the bytes of disk that it takes, and its rules in words.
 */
export interface PlaceUse {
  place: string;
  size: number;
  kept: string;
  freed: string;
}
/**
 * What rewinds and checkouts replaced, the folders in `workspaces/`, and sandbox snapshots.
 *
 * With `session`, only what a permanent `session/delete` with the same params would free.
 */
export interface ListCopies {
  session?: string | null;
  subagents?: boolean;
}
/**
 * Files that are kept until someone asks to free them.
 *
 * `id` is its path in the data directory. `files` are those of which it may hold the only copy.
 */
export interface KeptCopy {
  id: string;
  kind: "savedState" | "checkoutUndo" | "workspace" | "sandboxSnapshot";
  session?: string | null;
  size: number;
  files: string[];
}
/**
 * Moves old sessions of any host to the trash, each with its children.
 *
 * It takes those last written over `olderThanDays` ago, then the oldest until the rest fit in
 * `maxBytes`. With neither it takes none. Sessions that a process has open or owns are spared.
 * `permanent` skips the trash, and `emptyTrash` removes what is there for good.
 *
 * `free` takes ids from `storage/listCopies`. A saved state takes its session's earlier ones with
 * it, since they build on it. A dry run names every copy that would go.
 */
export interface PruneStorage {
  olderThanDays?: number | null;
  maxBytes?: number | null;
  permanent?: boolean;
  emptyTrash?: boolean;
  free?: string[] | null;
  dryRun?: boolean;
  workDoneToken?: number | string | null;
}
/**
 * `size` is the bytes of the sessions taken; they are free once those have left the trash.
 *
 * `copies` are those that went for good, if any did.
 */
export interface Pruned {
  sessions: SessionSize[];
  size: number;
  copies?: KeptCopy[] | null;
}
/**
 * Checks every page and stored content of every session, and rebuilds the catalogue.
 *
 * With `salvage`, what can be read of a damaged session goes into a new one. The damaged file is
 * left as it is.
 */
export interface CheckStorage {
  salvage?: boolean;
  workDoneToken?: number | string | null;
}
export interface CheckedStorage {
  checked: number;
  problems: Problem[];
}
/**
 * `kind` is an error kind. `salvagedAs` is the new session that holds what could be read.
 */
export interface Problem {
  folder: string;
  kind: string;
  message: string;
  salvagedAs?: string | null;
}
/**
 * Removes `text` from the whole data directory for good, and then checks that it is gone.
 *
 * Conversation gets the marker `[ERASED]`. A file's content that holds the text is dropped, never
 * altered. Later imports leave it out. The text needs at least 8 characters, and is never stored.
 * With `scan` in place of `text`, it lists what looks like a secret and changes nothing.
 */
export interface EraseText {
  text?: string | null;
  scan?: boolean;
  dryRun?: boolean;
  workDoneToken?: number | string | null;
}
/**
 * `found` is where the text was in the data directory.
 *
 * `remaining` is what still holds it, or could not be checked. Only if that is empty is it gone.
 */
export interface Erased {
  found: Occurrence[];
  remaining: Occurrence[];
}
/**
 * `what` says, for a person, what holds the text at `path`, and `count` how many of those do.
 *
 * In a scan, `secret` is the masked text and its kind. In `remaining`, `reason` says why it stays.
 */
export interface Occurrence {
  path: string;
  what: string;
  count?: number;
  session?: string | null;
  secret?: string | null;
  reason?: string | null;
}
/**
 * Answers once everything sent before it has settled, on one session or on all.
 *
 * It lists the writes that were sent as notifications and failed. Each is listed once.
 */
export interface WhenIdle {
  session?: string | null;
}
/**
 * The first 1,000 failures since the last report; `omitted` counts the rest.
 */
export interface Idle {
  failures: WriteFailed[];
  omitted?: number;
}
/**
 * A write that was sent as a notification failed, and changed nothing.
 *
 * `call` is that write's method; `code`, `kind` and `message` are the error it would have got.
 */
export interface WriteFailed {
  call: string;
  session?: string | null;
  code: number;
  kind: string;
  message: string;
}
/**
 * Moves to the trash this host's sessions that it no longer knows.
 *
 * It takes only sessions that a host of the same `clientInfo.name` created, forked or adopted,
 * and folders that hold no database. It spares sessions that any process has open, and the
 * children of known or open ones. `permanent: true` skips the trash.
 */
export interface CleanupOrphans {
  /**
   * Items: session id or URI
   */
  knownSessionIds: string[];
  permanent?: boolean;
}
/**
 * Session ids, or the folder's name where it held no database.
 */
export interface Removed {
  removed: string[];
}
/**
 * Appends a turn. One that exists keeps its place.
 */
export interface CreateTurn {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
}
/**
 * Records the event that began a turn. The first write wins.
 */
export interface SetEventId {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
  eventId: string;
}
/**
 * The event that began a turn (loose lookup).
 */
export interface GetEventId {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
}
/**
 * The event id of the very next turn (loose lookup); null also if that turn has none.
 */
export interface GetNextEventId {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
}
/**
 * The event id of the very first turn; null also if that turn has none.
 */
export interface GetFirstEventId {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Records a turn's checkpoint ref. The last write wins.
 */
export interface SetCheckpointRef {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
  ref: string;
}
/**
 * A turn's checkpoint ref (loose lookup).
 */
export interface GetCheckpointRef {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
}
/**
 * The ref of the nearest earlier turn that has one (loose lookup).
 */
export interface GetPreviousCheckpointRef {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
}
/**
 * Every checkpoint ref in turn order, duplicates included.
 */
export interface GetAllCheckpointRefs {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Deletes a turn with its edits, data and events. Local turns stay, as in the next three.
 */
export interface DeleteTurn {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
}
/**
 * Deletes a turn and all later ones.
 *
 * Here and in the next two, every event from the first one of a deleted turn on goes too, except
 * a `tombstone` and the late events of a kept turn.
 */
export interface TruncateFrom {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
}
/**
 * Deletes the turns after this one.
 */
export interface DeleteTurnsAfter {
  /**
   * session id or URI
   */
  session: string;
  turnId: string;
}
/**
 * Deletes every turn.
 */
export interface DeleteAllTurns {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Renames turns, and **deletes every turn and local turn that `mapping` leaves out**.
 *
 * All pairs apply at once, so swaps and chains work; anchors follow. Two turns given one id is a
 * `conflict`. An empty mapping changes nothing.
 */
export interface RemapTurnIds {
  /**
   * session id or URI
   */
  session: string;
  mapping: {
    [k: string]: string;
  };
}
/**
 * Stores a local turn, replacing one of the same `turnId`.
 */
export interface InsertLocalTurn {
  /**
   * session id or URI
   */
  session: string;
  record: LocalTurn;
}
/**
 * `anchorTurnId` names the turn that it follows. No field is checked against the turns.
 */
export interface LocalTurn {
  turnId: string;
  chatUri: string;
  anchorTurnId?: string | null;
  seq: number;
  payload: string;
}
/**
 * Every local turn by `seq`, and in the order stored where that is equal.
 */
export interface ListLocalTurns {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * Deletes local turns. Unknown ids are ignored.
 */
export interface DeleteLocalTurns {
  /**
   * session id or URI
   */
  session: string;
  turnIds: string[];
}
/**
 * Stores any JSON value as a chat's draft. Null deletes it.
 */
export interface SetDraft {
  /**
   * session id or URI
   */
  session: string;
  chat: string;
  draft?: unknown;
}
/**
 * A chat's draft, or null.
 */
export interface GetDraft {
  /**
   * session id or URI
   */
  session: string;
  chat: string;
}
/**
 * Marks a version of a file as reviewed. A mark that exists keeps its place.
 */
export interface MarkReviewed {
  /**
   * session id or URI
   */
  session: string;
  uri: string;
  nonce: string;
}
/**
 * Removes a mark.
 */
export interface UnmarkReviewed {
  /**
   * session id or URI
   */
  session: string;
  uri: string;
  nonce: string;
}
/**
 * Whether exactly this version of the file is marked.
 */
export interface IsReviewed {
  /**
   * session id or URI
   */
  session: string;
  uri: string;
  nonce: string;
}
/**
 * The marks in the order made: all of them, or those of one file.
 */
export interface ListReviewed {
  /**
   * session id or URI
   */
  session: string;
  uri?: string | null;
}
/**
 * `nonce` stands for the version of the file that was reviewed.
 */
export interface ReviewedFile {
  uri: string;
  nonce: string;
}
/**
 * Gives a session's run a sandbox, and stores what is to become of it.
 *
 * `new` makes one, empty or with the files of `folder`. `continue` takes over `source`, `fork`
 * copies it, and `inherit` uses it without owning it. The policy is `policy`, else a subagent's
 * `defaultPolicy`, else `destroy`. If the provider fails, the run is ended.
 *
 * With `new` and `fork`, `options` go to the provider. They are never stored.
 */
export interface StartSandbox {
  /**
   * session id or URI
   */
  session: string;
  provider: string;
  mode?: "new" | "continue" | "fork" | "inherit";
  source?: string | null;
  folder?: string | null;
  policy?: ("destroy" | "pause" | "keep" | "pause-until-parent-close") | null;
  defaultPolicy?: ("destroy" | "pause" | "keep" | "pause-until-parent-close") | null;
  ttlSeconds?: number | null;
  options?: unknown;
}
/**
 * `folder` is where its files lie on this machine, if they do. `source` is what it forked.
 *
 * `providerState` is what its provider reported, such as a URL. `sandbox/list` leaves it out.
 */
export interface Sandbox {
  provider: string;
  sandbox: string;
  state: "running" | "paused" | "destroyed";
  owner?: string | null;
  policy?: ("destroy" | "pause" | "keep" | "pause-until-parent-close") | null;
  source?: string | null;
  folder?: string | null;
  ttlSeconds?: number | null;
  expiresAt?: number | null;
  providerState?: unknown;
}
/**
 * Ends a session's run, however it went, and applies its policy. Twice is the same as once.
 */
export interface EndSandbox {
  /**
   * session id or URI
   */
  session: string;
}
/**
 * An action that failed is listed as such, and does not fail the call.
 */
export interface EndedRun {
  session: string;
  provider?: string | null;
  sandbox?: string | null;
  actions: SandboxAction[];
}
/**
 * Something asked of a provider. `sandbox` is absent while it has yet to be made.
 */
export interface SandboxAction {
  action: string;
  verb: "create" | "resume" | "fork" | "pause" | "destroy";
  provider: string;
  sandbox?: string | null;
  status: "pending" | "done" | "failed";
  error?: string | null;
}
/**
 * The sandboxes that are not destroyed and the open runs, oldest first: all, or a session's.
 *
 * With `snapshots`, also the snapshots: all, or those of any sandbox that the session has had.
 */
export interface ListSandboxes {
  session?: string | null;
  snapshots?: boolean;
}
/**
 * `orphans` are the `bindings` whose process died or whose session is gone: end them.
 */
export interface SandboxList {
  sandboxes: Sandbox[];
  bindings: SandboxBinding[];
  orphans: SandboxBinding[];
  snapshots?: SandboxSnapshot[] | null;
}
/**
 * An open run. With no `sandbox`, it was still starting, or only holds its children's.
 */
export interface SandboxBinding {
  session: string;
  provider?: string | null;
  sandbox?: string | null;
  mode?: ("new" | "continue" | "fork" | "inherit") | null;
  owned?: boolean;
}
/**
 * `snapshot` is the id for `sandbox/restore`, and `sandbox` is what it was taken of.
 */
export interface SandboxSnapshot {
  provider: string;
  snapshot: string;
  sandbox: string;
  createdAt: number;
}
/**
 * The actions that are pending or failed, oldest first.
 */
export interface ListSandboxActions {}
/**
 * Tries again an action that failed, or whose process died. One that is done stays so.
 *
 * To make a sandbox that was given `options`, give them again.
 */
export interface RetrySandboxAction {
  action: string;
  options?: unknown;
}
/**
 * Destroys paused sandboxes that are past their time to live. It also runs once a minute.
 */
export interface ExpireSandboxes {}
/**
 * Makes a sandbox that no run owns, empty or with the files of `folder`.
 */
export interface CreateSandbox {
  provider: string;
  folder?: string | null;
  options?: unknown;
}
/**
 * Makes a sandbox that no run owns from what `sandbox/snapshot` saved.
 */
export interface RestoreSandbox {
  provider: string;
  snapshot: string;
  options?: unknown;
}
/**
 * A sandbox's record, even if it is destroyed.
 */
export interface GetSandbox {
  provider: string;
  sandbox: string;
}
/**
 * Destroys a sandbox that no open run uses. Twice is the same as once.
 */
export interface DestroySandbox {
  provider: string;
  sandbox: string;
}
/**
 * Pauses a sandbox that no open run uses. After `ttlSeconds` of pause it is destroyed.
 */
export interface PauseSandbox {
  provider: string;
  sandbox: string;
  ttlSeconds?: number | null;
}
/**
 * Lets a paused sandbox run again, without an owner.
 */
export interface ResumeSandbox {
  provider: string;
  sandbox: string;
}
/**
 * Makes a full, independent copy that no run owns.
 */
export interface ForkSandbox {
  provider: string;
  sandbox: string;
  options?: unknown;
}
/**
 * Saves a sandbox's files with its provider, and gives an id for `sandbox/restore`.
 *
 * `sandbox/list` can name each snapshot's provider and sandbox.
 */
export interface SnapshotSandbox {
  provider: string;
  sandbox: string;
}
/**
 * A file's bytes.
 */
export interface ReadSandboxFile {
  provider: string;
  sandbox: string;
  path: string;
}
/**
 * Makes or replaces a file, and makes the folders above it.
 */
export interface WriteSandboxFile {
  provider: string;
  sandbox: string;
  path: string;
  content: string;
}
/**
 * Adds to the end of a file, which is made if it is missing.
 */
export interface AppendSandboxFile {
  provider: string;
  sandbox: string;
  path: string;
  content: string;
}
/**
 * What lies at a path.
 */
export interface StatSandboxFile {
  provider: string;
  sandbox: string;
  path: string;
}
/**
 * A link is described itself, not followed. `size` is in bytes, and 0 except for a file.
 */
export interface SandboxEntry {
  name: string;
  kind: "file" | "folder" | "link" | "other";
  size?: number;
}
/**
 * A folder's entries, sorted by name.
 */
export interface ListSandboxFolder {
  provider: string;
  sandbox: string;
  path?: string;
}
/**
 * Makes a folder and those above it, unless they exist.
 */
export interface MakeSandboxFolder {
  provider: string;
  sandbox: string;
  path: string;
}
/**
 * Removes a file, a link or an empty folder; with `recursive`, any folder.
 *
 * With `force`, a missing path is no error.
 */
export interface RemoveSandboxFile {
  provider: string;
  sandbox: string;
  path: string;
  recursive?: boolean;
  force?: boolean;
}
/**
 * Copies a file or a whole folder to the path `target`.
 */
export interface CopySandboxFile {
  provider: string;
  sandbox: string;
  path: string;
  target: string;
}
/**
 * Moves a file or a folder to the path `target`.
 */
export interface MoveSandboxFile {
  provider: string;
  sandbox: string;
  path: string;
  target: string;
}
/**
 * What a symbolic link says.
 */
export interface ReadSandboxLink {
  provider: string;
  sandbox: string;
  path: string;
}
/**
 * Runs a program with its arguments, without a shell, in the sandbox's folder `cwd`.
 *
 * Each stream keeps its first `maxOutputBytes`. Cancelling ends the command's process group.
 */
export interface RunCommand {
  provider: string;
  sandbox: string;
  command: string[];
  cwd?: string;
  env?: {
    [k: string]: string;
  };
  stdin?: string | null;
  timeoutMs?: number;
  maxOutputBytes?: number;
}
/**
 * `exitCode` is absent if it was stopped. `truncated` says that output was left out.
 */
export interface CommandResult {
  exitCode?: number | null;
  stdout?: string;
  stderr?: string;
  timedOut?: boolean;
  truncated?: boolean;
}
export interface Hooks {
  "session/willDelete": {
    params: WillDelete;
    result: null;
  };
  "sandbox/provide": {
    params: ProvideSandbox;
    result: Provided | null;
  };
}
/**
 * Asked before this sidecar deletes, prunes or cleans up a session, while it can still be used.
 *
 * It is asked only where the deletion can go ahead, which it does once the host answers, fails or
 * runs out of time.
 */
export interface WillDelete {
  session: string;
}
/**
 * Asks a host's own provider to do one thing. Only the fields that it needs are set.
 *
 * `create`, `fork` and `restore` put `label` on a new `sandbox`, made with the caller's `options`,
 * and `find` gives the one with that label, if any. An error with one of the sidecar's codes, or
 * one of its kinds as `data.kind`, reaches the caller as such.
 */
export interface ProvideSandbox {
  provider: string;
  operation:
    | "create"
    | "find"
    | "fork"
    | "pause"
    | "resume"
    | "destroy"
    | "snapshot"
    | "restore"
    | "readFile"
    | "writeFile"
    | "appendFile"
    | "stat"
    | "listFolder"
    | "makeFolder"
    | "remove"
    | "copy"
    | "move"
    | "readLink"
    | "run";
  sandbox?: string | null;
  label?: string | null;
  folder?: string | null;
  snapshot?: string | null;
  ttlSeconds?: number | null;
  path?: string | null;
  target?: string | null;
  content?: string | null;
  recursive?: boolean | null;
  run?: RunCommand | null;
  options?: unknown;
}
/**
 * The one field that the operation gives, if any.
 *
 * `create`, `fork`, `restore` and `resume` may add `providerState`, which is kept for the host.
 */
export interface Provided {
  sandbox?: string | null;
  snapshot?: string | null;
  content?: string | null;
  entry?: SandboxEntry | null;
  entries?: SandboxEntry[] | null;
  target?: string | null;
  result?: CommandResult | null;
  providerState?: unknown;
}
export interface Notices {
  "session/changed": SessionChanged;
  "session/listChanged": ListChanged;
  "sidecar/writeFailed": WriteFailed;
}
/**
 * The session was written, made or deleted, or its owner came or went.
 *
 * `rewound` says that a rewind, an undo or a checkout was among the changes, so that events and
 * files which were read earlier may be gone.
 */
export interface SessionChanged {
  session: string;
  deleted: boolean;
  lastSequence: number;
  rewound?: boolean;
}
/**
 * The ids of the sessions that have changed or appeared, and of those that are gone.
 */
export interface ListChanged {
  changed: string[];
  removed: string[];
}
export interface EventPayloads {
  message: MessagePayload;
  message_delta: DeltaPayload;
  reasoning: ReasoningPayload;
  tool_call: ToolCallPayload;
  tool_result: ToolResultPayload;
  provider_usage: UsagePayload;
  turn_end: TurnEndPayload;
  error: unknown;
  session_compaction: CompactionPayload;
  reset_boundary: unknown;
  session_fork: ForkPayload;
  session_child: unknown;
  specialist_start: JobPayload;
  specialist_stop: JobPayload;
  session_init: InitPayload;
  session_exit: ExitPayload;
  tombstone: unknown;
  turn_restored: RestoredPayload;
  command: CommandPayload;
  context: NotePayload;
  interruption: NotePayload;
  source_record: unknown;
  sdk_item: unknown;
}
/**
 * A message.
 *
 * `content` is text or a list of blocks. `stopReason` is `stop` where it is left out. A `partial`
 * one is replaced by the next message that has its event id.
 */
export interface MessagePayload {
  role: string;
  content: unknown;
  attachments?: unknown[];
  stopReason?: "stop" | "tool_use" | "aborted" | "error";
  errorKind?: string;
  partial?: boolean;
}
/**
 * More text for the partial message whose event id is `messageId`. The first one makes it.
 */
export interface DeltaPayload {
  messageId: string;
  content: string;
}
/**
 * What the model thought before it answered.
 *
 * `signature` is the proof or the encrypted form that `provider`, which is `anthropic` or
 * `openai`, wants sent back. OpenAI's has an `id`, and Anthropic's may be `redacted`.
 */
export interface ReasoningPayload {
  content: string;
  provider?: string;
  signature?: string;
  id?: string;
  redacted?: boolean;
}
/**
 * A call of a tool. `arguments` is an object, or a string that encodes one.
 *
 * A `partial` one is replaced by the next call that has its event id.
 */
export interface ToolCallPayload {
  id: string;
  name: string;
  arguments: unknown;
  partial?: boolean;
}
/**
 * What a tool answered. Status `interrupted` says that the outcome is unknown.
 */
export interface ToolResultPayload {
  toolCallId: string;
  name?: string | null;
  status: "ok" | "error" | "interrupted";
  output: unknown;
  attachments?: unknown[];
}
/**
 * What one request used. `inputTokens` leaves out the cached ones.
 */
export interface UsagePayload {
  model?: string;
  inputTokens?: number;
  outputTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  cost?: number;
}
/**
 * How a turn ended. `output` is a subagent's structured result.
 */
export interface TurnEndPayload {
  outcome: "completed" | "aborted" | "failed";
  error?: string;
  output?: unknown;
}
/**
 * A summary that stands for the events up to a number, which is 0 where it is left out.
 */
export interface CompactionPayload {
  summary: string;
  compactedThroughSequence?: number;
}
/**
 * Where a fork came from. The sidecar writes it.
 */
export interface ForkPayload {
  parentSessionId: string;
  parentEventCount: number;
  copiedEventCount: number;
  forkedFromSequence: number;
}
/**
 * A subagent's job, in its parent's log. Its stop has a `status`.
 *
 * `toolCallId` is the call that started it, and `output` its structured result.
 */
export interface JobPayload {
  jobId: string;
  status?: string;
  summary?: string;
  error?: string;
  output?: unknown;
  toolCallId?: string;
}
/**
 * How to rebuild a subagent.
 */
export interface InitPayload {
  agent: string | null;
  task: string;
  tools: unknown[];
  outputSchema?: unknown;
  isolated?: boolean;
}
/**
 * How the process that ran a session ended.
 */
export interface ExitPayload {
  kind: "normal" | "signal" | "fatal" | "process_exit";
  reason?: string;
}
/**
 * A claim on an unfinished turn. The sidecar writes it.
 */
export interface RestoredPayload {
  claimId: string;
  attempt: number;
}
/**
 * A slash command that a person gave to their agent's own program.
 */
export interface CommandPayload {
  name: string;
  content: string;
}
/**
 * Text that an agent's program put into the conversation, and that no person typed.
 */
export interface NotePayload {
  content: unknown;
}
