import { execFile } from "node:child_process";

// Gives what the model should be told, if anything. It never fails, so the agent always goes on.
function tell(event, session, more) {
  return new Promise((resolve) => {
    const options = { cwd: session.cwd, timeout: 30_000, windowsHide: true };
    const child = execFile(COMMAND[0], COMMAND.slice(1), options, (error, printed) =>
      resolve(error ? "" : printed.trim()),
    );
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ hook_event_name: event, ...session, ...more }));
  }).catch(() => "");
}
