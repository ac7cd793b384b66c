/** A small git project, and the sessions that agents recorded while they worked on it. */

import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Sidecar } from "../src";

const lines = (...texts: string[]) => texts.map((text) => `${text}\n`).join("");

export const CLIENT_AT_FIRST = lines(
  "import requests",
  "",
  'API = "https://api.example.com"',
  "",
  "",
  "def forecast(city):",
  '    """The weather for the next days."""',
  '    url = f"{API}/forecast/{city}"',
  "    reply = requests.get(url)",
  "    reply.raise_for_status()",
  "    return reply.json()",
);

export const CLIENT_WITH_RETRIES = CLIENT_AT_FIRST.replace("\n\n", "\n\nfrom retry import retry\n\n")
  .replace("def forecast", "@retry(attempts=3)\ndef forecast")
  .replace("get(url)", "get(url, timeout=5)");

export const RETRY = lines(
  "def retry(attempts):",
  "    def decorate(call):",
  "        def again(*args):",
  "            for _ in range(attempts - 1):",
  "                try:",
  "                    return call(*args)",
  "                except OSError:",
  "                    continue",
  "            return call(*args)",
  "        return again",
  "    return decorate",
);

export const RETRY_WITH_BACKOFF = `import time\n\n\n${RETRY}`
  .replace("for _ in", "for n in")
  .replace("continue", "time.sleep(2**n)");

export const TEST = lines(
  "from retry import retry",
  "",
  "",
  "def test_the_result_is_kept():",
  "    assert retry(3)(abs)(-1) == 1",
);

const message = (role: string, content: string) => ({ type: "message", payload: { role, content } });

export class Project {
  /** Another host than the editor, on the same data directory. */
  readonly host: Sidecar;

  constructor(
    readonly folder: string,
    readonly dataDir: string,
  ) {
    this.host = new Sidecar({ dataDir, name: "agent-host" });
  }

  read(path: string): string | undefined {
    const file = join(this.folder, path);
    return existsSync(file) ? readFileSync(file, "utf8") : undefined;
  }

  write(path: string, text: string): void {
    const file = join(this.folder, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }

  async seed(): Promise<void> {
    this.write("client.py", CLIENT_AT_FIRST);
    this.write("README.md", lines("# Weather"));
    this.git("init", "--initial-branch=main");
    this.git("add", ".");
    this.git("commit", "--message=Fetch the forecast");

    await this.start("elsewhere", "Work on another project", dirname(this.folder));

    await this.start("cache", "Cache the forecasts");
    await this.append("cache", "t1", message("user", "Keep each forecast for an hour"), {
      type: "tool_call",
      payload: { id: "c1", name: "read_file", arguments: { path: "client.py" } },
    });

    await this.start("retries", "Make the client reliable");
    await this.turn("retries", "Retry failed requests", "Each request now gets three attempts.", {
      "client.py": CLIENT_WITH_RETRIES,
      "retry.py": RETRY,
    });
    const fork = { session: "retries", newSession: "breaker" };
    await this.host.call("session/fork", fork);
    await this.host.call("session/open", { session: "breaker" });
    await this.host.call("session/update", { session: "breaker", title: "Try a circuit breaker" });

    await this.turn("retries", "Back off, and add a test", "The wait doubles each time.", {
      "retry.py": RETRY_WITH_BACKOFF,
      "tests/test_retry.py": TEST,
    });
    const { session } = await this.host.call("run/prepare", {
      callingSession: "retries",
      agent: "reviewer",
      title: "Review the change",
      cwd: this.folder,
    });
    await this.turn(session, "Look for errors that are swallowed", "There are none.", {});
    await this.host.call("run/release", { session });
  }

  async start(session: string, title: string, cwd = this.folder): Promise<void> {
    await this.host.call("session/open", { session, title, cwd });
  }

  /** A whole turn, as a host records it: between two checkpoints, a tool call for each file. */
  async turn(session: string, prompt: string, answer: string, files: Record<string, string>) {
    const turnId = randomUUID();
    const checkpoint = { session, turnId, workspace: this.folder };
    await this.host.call("checkpoint/create", { ...checkpoint, at: "start" });
    await this.append(session, turnId, message("user", prompt));
    for (const [path, text] of Object.entries(files)) {
      const [id, name] = [randomUUID(), "write_file"];
      this.write(path, text);
      await this.append(
        session,
        turnId,
        { type: "tool_call", payload: { id, name, arguments: { path } } },
        { type: "tool_result", payload: { toolCallId: id, name, status: "ok", output: "Saved." } },
      );
    }
    await this.append(session, turnId, message("assistant", answer));
    await this.host.call("checkpoint/create", checkpoint);
  }

  private append(session: string, turnId: string, ...events: { type: string; payload: object }[]) {
    const inTurn = events.map((event) => ({ ...event, turnId }));
    return this.host.call("event/append", { session, events: inTurn });
  }

  private git(...args: string[]): void {
    const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    const env = { PATH: process.env.PATH }; // Without HOME, none of the developer's settings apply.
    execFileSync("git", [...author, ...args], { cwd: this.folder, env, stdio: "pipe" });
  }
}
