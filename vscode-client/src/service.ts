/** The sessions of a data directory, in the shape of VS Code's session data service. */
import { join } from "node:path";
import { Emitter } from "vscode-jsonrpc/node";
import { URI } from "vscode-uri";
import { SessionDatabase } from "./database";
import type { Event, IReference } from "./events";
import { diskName, sessionId } from "./names";
import { OpenSession } from "./open-session";
import { Sidecar, type SidecarOptions } from "./sidecar";

export const SESSION_DB_FILENAME = "session.db";
export const SESSION_ATTACHMENTS_DIRNAME = "attachments";

export interface IWillDeleteSessionDataEvent {
  readonly session: URI;
  /** Holds the deletion until the promise settles, or the sidecar's time limit passes. */
  waitUntil(promise: Promise<unknown>): void;
}

export type ISessionDataService = Omit<SessionDataService, "sidecar" | "dispose">;

interface Shared {
  session: OpenSession;
  database: SessionDatabase;
  references: number;
}

export class SessionDataService {
  readonly sidecar: Sidecar;
  private readonly willDelete = new Emitter<IWillDeleteSessionDataEvent>();
  readonly onWillDeleteSessionData: Event<IWillDeleteSessionDataEvent> = this.willDelete.event;
  private readonly shared = new Map<string, Shared>();
  private readonly deleting = new Map<string, URI>();

  /** With `adopt`, a file that VS Code wrote is upgraded when it is opened, instead of refused. */
  constructor(
    sidecar: Sidecar | SidecarOptions = {},
    private readonly options: { adopt?: boolean } = {},
  ) {
    this.sidecar = sidecar instanceof Sidecar ? sidecar : new Sidecar(sidecar);
    this.sidecar.on("session/willDelete", ({ session }) => this.announceDeletion(session));
    this.sidecar.onDidDelete((id) => this.shared.get(id)?.session.noteDeleted());
  }

  getSessionDataDir(session: URI): URI {
    return this.getSessionDataDirById(idOf(session));
  }

  getSessionDataDirById(id: string): URI {
    return URI.file(join(this.sidecar.dataDir, "agentSessionData", diskName(sessionId(id))));
  }

  /** The opening happens behind the reference; if it fails, the calls reject with its error. */
  openDatabase(session: URI): IReference<SessionDatabase> {
    return this.refer(idOf(session));
  }

  async tryOpenDatabase(session: URI): Promise<IReference<SessionDatabase> | undefined> {
    const id = idOf(session);
    const probe = new OpenSession(this.sidecar, id, { ...this.options, create: false });
    if (!(await probe.open())) return undefined;
    const reference = this.refer(id);
    void probe.close();
    return reference;
  }

  /** The session goes to the trash, and its references are closed. */
  async deleteSessionData(session: URI): Promise<void> {
    const id = idOf(session);
    this.deleting.set(id, session);
    try {
      await this.sidecar.call("session/delete", { session: id });
    } finally {
      this.deleting.delete(id);
    }
  }

  /** Needs the sidecar's `name`: it takes only the sessions made under that name. */
  async cleanupOrphanedData(knownSessionIds: ReadonlySet<string>): Promise<void> {
    await this.sidecar.call("session/cleanupOrphans", { knownSessionIds: [...knownSessionIds] });
  }

  whenIdle(): Promise<void> {
    return this.sidecar.whenIdle();
  }

  dispose(): Promise<void> {
    return this.sidecar.dispose();
  }

  private refer(id: string): IReference<SessionDatabase> {
    const known = this.shared.get(id);
    const shared = known && !known.session.isClosed ? known : this.share(id);
    void shared.session.open();
    shared.references++;
    let isDisposed = false;
    const dispose = () => {
      if (isDisposed) return;
      isDisposed = true;
      if (--shared.references > 0) return;
      if (this.shared.get(id) === shared) this.shared.delete(id);
      void shared.session.close();
    };
    return { object: shared.database, dispose };
  }

  private share(id: string): Shared {
    const session = new OpenSession(this.sidecar, id, this.options);
    const shared = { session, database: new SessionDatabase(session), references: 0 };
    this.shared.set(id, shared);
    return shared;
  }

  private async announceDeletion(id: string): Promise<void> {
    const work: Promise<unknown>[] = [];
    const session = this.deleting.get(id) ?? URI.from({ scheme: "agent-session", path: `/${id}` });
    this.willDelete.fire({ session, waitUntil: (promise) => void work.push(promise) });
    await Promise.allSettled(work);
    await Promise.all(work); // once all of it is done, so that a failure is logged
  }
}

function idOf(session: URI): string {
  return (session.authority && `${session.authority}-`) + session.path.slice(1);
}
