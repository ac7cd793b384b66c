/** What all the recording scopes share: they run once, end after their inner work, and learn how it went. */
import { inspect } from "node:util";
import { SidecarError } from "../errors";

/** How a body that threw is recorded. */
export interface Failure {
  isAbort: boolean;
  description: string;
}

interface Steps<T> {
  begin?: () => Promise<void> | void;
  body: () => T | Promise<T>;
  end: (failure?: Failure) => Promise<void>;
}

export class Scope {
  private state: "new" | "open" | "ended" = "new";
  private readonly running = new Set<Promise<unknown>>();

  constructor(private readonly what: string) {}

  /** Runs the steps. What the body throws is recorded by `end`, and then thrown on. */
  async run<T>({ begin, body, end }: Steps<T>): Promise<T> {
    if (this.state !== "new") throw new Error(`this ${this.what} has been run before`);
    this.state = "open";
    try {
      await begin?.();
    } catch (error) {
      this.state = "new";
      throw error;
    }
    const [outcome] = await Promise.allSettled([(async () => body())()]);
    // `Promise.all` rejects while its other work goes on. That work belongs before the end.
    while (this.running.size) await Promise.all(this.running);
    this.state = "ended";
    if (outcome.status === "fulfilled") {
      await end();
      return outcome.value;
    }
    const thrown: unknown = outcome.reason;
    await end(failureOf(thrown)).catch((error: unknown) => {
      if (error instanceof Error && error !== thrown) error.cause ??= thrown;
      throw error;
    });
    throw thrown;
  }

  /** Starts work that this scope's end waits for. */
  async within<T>(work: () => Promise<T>): Promise<T> {
    this.requireOpen();
    const result = work();
    const settled: Promise<unknown> = Promise.allSettled([result]).then(() => this.running.delete(settled));
    this.running.add(settled);
    return result;
  }

  requireOpen(): void {
    if (this.state !== "open") throw new Error(`use this ${this.what} inside its callback`);
  }
}

function failureOf(thrown: unknown): Failure {
  if (!(thrown instanceof Error)) {
    return { isAbort: false, description: typeof thrown === "string" ? thrown : inspect(thrown) };
  }
  const isCancelledCall = thrown instanceof SidecarError && thrown.kind === "cancelled";
  return { isAbort: thrown.name === "AbortError" || isCancelledCall, description: String(thrown) };
}
