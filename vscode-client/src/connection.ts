/** One sidecar process, from its spawn to its end. */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import {
  CancellationToken,
  createMessageConnection,
  ErrorCodes,
  type MessageConnection,
  ParameterStructures,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import { SidecarDied, SidecarError } from "./errors";
import { ContentFiles } from "./large";
import type { ErrorKind } from "./wire";

// No call is pending by then, so a kill loses nothing.
const EXIT_MS = 10_000;
const IF_MISSING =
  ". Install it with `await installSidecar()` from agent-sidecar-client, put agent-sidecar on PATH, " +
  "or give its path as the `command` option.";

export class Connection {
  readonly rpc: MessageConnection;
  /** Resolves once the process is gone and every pending call has been rejected. */
  readonly ended: Promise<void>;
  contentFiles = new ContentFiles();
  private readonly child: ChildProcessWithoutNullStreams;
  private death?: string;
  private advice = "";
  private lastLogLine = "";

  constructor(command: string, args: string[], env: NodeJS.ProcessEnv, log: (line: string) => void) {
    const child = (this.child = spawn(command, args, { env, windowsHide: true }));
    createInterface({ input: child.stderr }).on("line", (line) => log((this.lastLogLine = line)));
    // A failed write means that the process is gone, which its exit reports with a better reason.
    child.stdin.on("error", () => undefined);
    const input = new Writable({ write: (chunk, _, done) => void child.stdin.write(chunk, () => done()) });
    const replies = new StreamMessageReader(child.stdout);
    // After a death in the middle of a reply, this timer would repeat for ever and keep Node running.
    replies.partialMessageTimeout = 0;
    this.rpc = createMessageConnection(replies, new StreamMessageWriter(input));
    this.rpc.listen();
    this.ended = new Promise<string>((resolve) => {
      child.once("error", (error: NodeJS.ErrnoException) => {
        if (error.code === "ENOENT") this.advice = IF_MISSING;
        resolve(`could not be started: ${error.message}`);
      });
      child.once("close", (code, signal) => {
        const how = signal ? `was killed by ${signal}` : `exited with code ${code}`;
        resolve(code && this.lastLogLine ? `${how} (${this.lastLogLine})` : how);
      });
    }).then((how) => {
      this.death = `the sidecar ${how}`;
      this.rpc.dispose();
    });
  }

  get pid(): number | undefined {
    return this.death ? undefined : this.child.pid;
  }

  async request(method: string, params: object, token = CancellationToken.None): Promise<unknown> {
    requireJson(params);
    try {
      return await this.rpc.sendRequest(method, ParameterStructures.byName, params, token);
    } catch (error) {
      if (error instanceof ResponseError && error.code !== ErrorCodes.PendingResponseRejected) {
        const data = (error.data ?? {}) as { kind?: ErrorKind };
        throw new SidecarError(error.message, data.kind ?? "internal", error.code, data);
      }
      if (!this.death && !this.child.stdout.readable) await this.ended;
      throw this.death ? new SidecarDied(`${this.death}, so ${method} got no answer${this.advice}`) : error;
    }
  }

  async notify(method: string, params: object): Promise<void> {
    try {
      await this.rpc.sendNotification(method, params);
    } catch {
      // The process is gone, which the next request reports.
    }
  }

  /** Whether the process keeps Node running. When Node exits, it finishes its writes and follows. */
  keepAlive(wanted: boolean): void {
    const pipes = [this.child.stdin, this.child.stdout, this.child.stderr] as Partial<Socket>[];
    for (const handle of [this.child, ...pipes]) handle[wanted ? "ref" : "unref"]?.();
  }

  /** At the end of its input the sidecar finishes what it has accepted, and exits. */
  async close(): Promise<void> {
    this.keepAlive(true);
    this.child.stdin.end();
    const timer = setTimeout(() => this.child.kill("SIGKILL"), EXIT_MS);
    await this.ended;
    clearTimeout(timer);
  }
}

/** vscode-jsonrpc would find out too late, and leave a rejection that no one can handle. */
function requireJson(params: object): void {
  try {
    JSON.stringify(params, (_, value: unknown) => (typeof value === "string" ? "" : value));
  } catch (error) {
    throw new SidecarError(`the params are not JSON: ${String(error)}`, "invalidParams");
  }
}
