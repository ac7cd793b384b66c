/** Starting a subagent's session, and handing its outcome to its parent. */
import { SidecarDied } from "../errors";
import type { PrepareRun } from "../wire";
import { fieldsOf, stringOf, textOf } from "./content";
import { type Log, newId } from "./log";

/** A new child's session, open and owned. */
export async function startChild(parent: Log, how: PrepareRun): Promise<Log> {
  const child = parent.of(newId());
  const params = { ...how, newSession: child.session, callingSession: parent.session };
  try {
    await parent.sidecar.call("run/prepare", params);
  } catch (error) {
    if (!(error instanceof SidecarDied)) throw error;
    if (await child.send("session/open", { create: false })) await child.own();
    else await parent.sidecar.call("run/prepare", params);
  }
  return child;
}

/** Tells the parent what the child's log holds, so that it is the same after a kill. Gives that as text. */
export async function deliver(child: Log, outcome: string): Promise<string> {
  const [said, end] = await Promise.all([child.newest("message"), child.newest("turn_end")]);
  const reply = fieldsOf(said?.payload);
  const ending = fieldsOf(said && end && end.sequence > said.sequence && end.payload);
  const error = stringOf(ending.error);
  const summary = reply.role === "assistant" ? textOf(reply.content) : undefined;
  const output = ending.output ?? undefined;
  const how = { aborted: outcome === "aborted", exitCode: outcome === "failed" ? 1 : 0 };
  await child.send("restore/deliver", { ...how, error, summary, output });
  return [error, summary, JSON.stringify(output)].filter(Boolean).join("\n\n");
}
