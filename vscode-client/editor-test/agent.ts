/** Stands in for Claude Code: it runs the hooks that its settings name, and keeps a transcript. */

import { execSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";

const SESSION = "7d0c5e52-3f0b-4c61-9a55-0e2f6b1c8d44";

interface Settings {
  hooks: Record<string, { hooks: { command: string }[] }[]>;
}

export class Agent {
  readonly session = `${SESSION}.claude-code`;
  private readonly transcript: string;
  private records = 0;
  private asked = "";

  constructor(
    private readonly home: string,
    private readonly cwd: string,
  ) {
    this.transcript = join(home, ".claude", `${SESSION}.jsonl`);
  }

  /** Gives what the hook tells the model. The transcript has nothing of the turn until it stops. */
  prompt(prompt: string): string {
    this.asked = prompt;
    return this.fire("UserPromptSubmit", { prompt });
  }

  stop(): void {
    this.record("user", { content: this.asked });
    this.record("assistant", { content: [{ type: "text", text: "Done." }], stop_reason: "end_turn" });
    this.fire("Stop", {});
  }

  private record(type: string, message: object): void {
    const record = {
      type,
      sessionId: SESSION,
      cwd: this.cwd,
      isSidechain: false,
      timestamp: new Date().toISOString(),
      parentUuid: this.records > 0 ? `r${this.records}` : null,
      uuid: `r${++this.records}`,
      message: { role: type, ...message },
    };
    appendFileSync(this.transcript, `${JSON.stringify(record)}\n`);
  }

  private fire(event: string, fields: object): string {
    const { hooks } = JSON.parse(
      readFileSync(join(this.home, ".claude", "settings.json"), "utf8"),
    ) as Settings;
    const common = {
      hook_event_name: event,
      session_id: SESSION,
      cwd: this.cwd,
      transcript_path: this.transcript,
    };
    return execSync(hooks[event]![0]!.hooks[0]!.command, {
      cwd: this.cwd,
      env: { PATH: process.env.PATH, HOME: this.home },
      input: JSON.stringify({ ...common, ...fields }),
      encoding: "utf8",
    });
  }
}
