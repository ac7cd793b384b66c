/** Says in words what a rewind or an undo is about to do. */

import type { wire } from "../../../src";
import { count, oneLine } from "./text";

const LISTED = 12;

const CHANGES: Record<wire.FileChange["kind"], string> = {
  create: "bring back",
  edit: "restore",
  delete: "delete",
};

const CONFLICTS: Record<wire.Conflict["reason"], string> = {
  changedSince: "changed since",
  changedBetweenTurns: "changed between turns",
  otherSession: "changed by another session",
  noCheckpoint: "no checkpoint tells who changed it",
  blocked: "something is in its way, so it is skipped",
};

const LEFT_OUT: Record<wire.LeftOut["reason"], string> = {
  nestedRepository: "a nested repository",
  tooLarge: "too large",
  unreadable: "unreadable",
  ignored: "ignored by git",
  outsideWorkspace: "outside the workspace",
  noContent: "its earlier content was not stored",
};

export function describeRewind(plan: wire.Rewound): string {
  const { changes, conflicts, leftOut, removedTurns, workspace } = plan;
  const place = workspace ? ` in ${oneLine(workspace, 200)}` : "";
  return [
    removedTurns.length > 0 && `${count(removedTurns.length, "turn")} will be removed.`,
    changes.length === 0 && "No file will change.",
    list(`${count(changes.length, "file")} will change${place}:`, changes, (f) => CHANGES[f.kind]),
    list("These may hold work that is not this session's:", conflicts, (f) => CONFLICTS[f.reason]),
    list("These are left alone:", leftOut, (f) => LEFT_OUT[f.reason]),
    ...(plan.warnings ?? []).map(sentence),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function describeUnsaved(files: { path: string }[]): string {
  const listed = list("These have unsaved changes in an editor:", files, () => "unsaved");
  return `${listed}\n\nThey are saved first, so that Undo can bring your text back. Then you are asked again.`;
}

/** What a rewind leaves of a captured session, and how to go back in that too. */
export function conversationStays(session: string, turn: number, at: "start" | "end"): string {
  const stays = "The conversation belongs to the agent, and stays.";
  if (turn === 1 && at === "start") return stays;
  const resume = `agent-sidecar resume ${oneLine(session, 200)} @${turn}${at === "start" ? " --before" : ""}`;
  return `${stays} To go back in it too, run: ${resume}`;
}

/** What a diff or a fork could not show or put back, a line for each. */
export function gapsOf({ leftOut, warnings }: Pick<wire.Diff, "leftOut" | "warnings">): string[] {
  const files = leftOut.map((file) => `${oneLine(file.path)} is left out (${LEFT_OUT[file.reason]}).`);
  return [...files, ...(warnings ?? []).map(sentence)];
}

function sentence(warning: string): string {
  return `${oneLine(warning.charAt(0).toUpperCase() + warning.slice(1), 500)}.`;
}

function list<T extends { path: string }>(heading: string, files: T[], note: (file: T) => string): string {
  if (files.length === 0) return "";
  const lines = files.slice(0, LISTED).map((file) => `• ${oneLine(file.path)} (${note(file)})`);
  if (files.length > LISTED) lines.push(`… and ${files.length - LISTED} more`);
  return [heading, ...lines].join("\n");
}
