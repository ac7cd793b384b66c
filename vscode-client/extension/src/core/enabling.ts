/** Runs `agent-sidecar enable`, and says in words what it did. */

import { execFile } from "node:child_process";
import { homedir } from "node:os";

import { count, oneLine } from "./text";

const WIDTH = 500;

/** What `enable --json` says of one agent. */
export interface Enabled {
  tool: string;
  changes: { path: string; action: string }[];
  problems: { cause: string; cure: string }[];
  error: string | null;
}

export function enable(executable: string, dataDir?: string, env = process.env): Promise<Enabled[]> {
  const args = ["enable", "--json", ...(dataDir ? ["--data-dir", dataDir] : [])];
  return new Promise((resolve, reject) => {
    execFile(executable, args, { cwd: homedir(), env, windowsHide: true }, (error, stdout, stderr) => {
      // When one agent's settings are left alone it exits with 1, and still reports on them all.
      const tools = toolsIn(stdout);
      const cause = stderr.trim().replace(/^Error: /, "") || (error?.message ?? "it gave no report");
      if (tools) resolve(tools);
      else reject(new Error(`Capture was not enabled: ${cause}`));
    });
  });
}

function toolsIn(printed: string): Enabled[] | undefined {
  try {
    return (JSON.parse(printed) as { tools?: Enabled[] }).tools;
  } catch {
    return undefined;
  }
}

export function describeEnabled(tools: Enabled[]): { headline: string; detail: string } {
  const served = tools.filter(({ error }) => !error);
  const changed = tools.flatMap(({ tool, changes }) =>
    changes.map((one) => `${tool}: ${one.action} ${one.path}`),
  );
  const unchanged = served.filter(({ changes }) => changes.length === 0).map(({ tool }) => tool);
  const failed = tools.flatMap(({ tool, error }) => (error ? [`${tool}: ${error}`] : []));
  const toDo = tools.flatMap(({ tool, problems }) =>
    problems.map((one) => `${tool}: ${one.cause} ${one.cure}`),
  );
  if (changed.length > 0) toDo.push("Restart any agent that is running.");
  const share = `${failed.length > 0 ? `${served.length} of ` : ""}${count(tools.length, "agent")}`;
  return {
    headline: served.length > 0 ? `Capture is enabled for ${share}.` : "Capture was not enabled.",
    detail: [
      section("Changed:", changed),
      section("Already enabled:", unchanged),
      section("Not enabled:", failed),
      section("Left for you to do:", toDo),
    ]
      .filter(Boolean)
      .join("\n\n"),
  };
}

function section(heading: string, lines: string[]): string {
  return lines.length > 0 ? [heading, ...lines.map((line) => `• ${oneLine(line, WIDTH)}`)].join("\n") : "";
}
