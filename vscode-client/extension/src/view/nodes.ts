/** The rows of the Sessions view, and how each looks. */

import path from "node:path";
import * as vscode from "vscode";

import type { wire } from "../../../src";
import { oneLine, plain } from "../core/text";
import type { LabelledTurn } from "../core/turns";

export interface SessionNode {
  kind: "session";
  info: wire.SessionInfo;
  /** Whether a session beside it has the same title. */
  hasTwin?: boolean;
}

export interface TurnNode {
  kind: "turn";
  info: wire.SessionInfo;
  turn: LabelledTurn;
}

export interface FileNode {
  kind: "file";
  info: wire.SessionInfo;
  turn: LabelledTurn;
  file: wire.DiffFile;
}

/** Something that a turn's diff cannot show, or why some rows could not be read. */
export interface GapNode {
  kind: "gap";
  info: wire.SessionInfo;
  text: string;
}

export type Node = SessionNode | TurnNode | FileNode | GapNode;

const SESSION_KINDS = {
  ordinary: { word: "", icon: "comment-discussion" },
  fork: { word: "fork", icon: "repo-forked" },
  child: { word: "subagent", icon: "hubot" },
};

const FILE_ICONS = {
  create: "diff-added",
  edit: "diff-modified",
  delete: "diff-removed",
  rename: "diff-renamed",
};

export function sessionNodes(sessions: wire.SessionInfo[]): SessionNode[] {
  const uses = new Map<string, number>();
  for (const title of sessions.map(titleOf)) uses.set(title, (uses.get(title) ?? 0) + 1);
  return sessions.map((info) => ({ kind: "session", info, hasTwin: uses.get(titleOf(info)) !== 1 }));
}

export function titleOf(info: wire.SessionInfo): string {
  return oneLine(info.title ?? "") || oneLine(info.agent ?? "") || `Untitled (${oneLine(info.session, 14)})`;
}

/** A title is often a whole prompt, and a tab is as wide as its name. */
export function tabTitleOf(info: wire.SessionInfo): string {
  return oneLine(titleOf(info), 40);
}

/** What sets a session apart, or else when it was last written: a side bar has no room for both. */
export function summaryOf({ info, hasTwin }: SessionNode): string {
  const { word } = SESSION_KINDS[info.kind ?? "ordinary"];
  const marks = joined(" · ", [
    info.interrupted && "interrupted",
    info.running && "running",
    !(word === "fork" && /\bfork\b/.test(info.title ?? "")) && word,
  ]);
  const updated = new Date(info.updatedAt);
  const today = updated.toDateString() === new Date().toDateString();
  return joined(" · ", [
    hasTwin && oneLine(info.session, 14),
    marks || updated.toLocaleString(undefined, today ? { timeStyle: "short" } : { dateStyle: "medium" }),
  ]);
}

/** It changes with every write, so it is made only when the pointer asks for it. */
export function tooltipOf(info: wire.SessionInfo): string {
  return joined("\n", [
    info.title,
    info.interrupted && "Its host stopped before the last turn was finished.",
    info.model && `Model: ${info.model}`,
    info.cwd && `Folder: ${info.cwd}`,
    `Last written: ${new Date(info.updatedAt).toLocaleString()}`,
    `Id: ${info.session}`,
  ]);
}

/** Tells a row from those beside it. */
export function keyOf(node: Node): string {
  switch (node.kind) {
    case "session":
      return `session ${node.info.session}`;
    case "turn":
      return `turn ${node.turn.turnId}`;
    case "file":
      return `file ${node.file.path}`;
    case "gap":
      return `gap ${node.text}`;
  }
}

/** Equal for rows that look the same. Unless `exactly`, it leaves out what keeps changing as a host writes. */
export function lookOf(node: Node, exactly: boolean): string {
  const steady =
    node.kind === "session" && !exactly
      ? { ...node, info: { ...node.info, updatedAt: 0, interrupted: false } }
      : node;
  return JSON.stringify({ ...appearanceOf(steady), command: undefined });
}

export function itemOf(node: Node): vscode.TreeItem {
  return { ...appearanceOf(node), contextValue: node.kind };
}

function appearanceOf(node: Node): vscode.TreeItem {
  switch (node.kind) {
    case "session":
      return sessionItem(node);
    case "turn":
      return turnItem(node);
    case "file":
      return fileItem(node);
    case "gap":
      return { label: plain(node.text), iconPath: coloured("warning", "list.warningForeground") };
  }
}

function sessionItem(node: SessionNode): vscode.TreeItem {
  const { info } = node;
  return {
    id: JSON.stringify([info.session]),
    label: titleOf(info),
    description: summaryOf(node),
    iconPath: sessionIcon(info),
    collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
    command: { command: "agentSidecar.showTranscript", title: "Open", arguments: [node] },
  };
}

function sessionIcon({ interrupted, running, kind }: wire.SessionInfo): vscode.ThemeIcon {
  if (interrupted) return coloured("warning", "list.warningForeground");
  if (running) return coloured("play-circle", "charts.green");
  return new vscode.ThemeIcon(SESSION_KINDS[kind ?? "ordinary"].icon);
}

function turnItem(node: TurnNode): vscode.TreeItem {
  const { info, turn } = node;
  return {
    id: JSON.stringify([info.session, turn.turnId]),
    label: turn.label,
    description: turn.label !== `Turn ${turn.number}` && `turn ${turn.number}`,
    tooltip: joined("\n", [turn.label, `Turn ${turn.number}, id ${turn.turnId}`]),
    iconPath: new vscode.ThemeIcon("comment"),
    command: { command: "agentSidecar.showTranscript", title: "Open", arguments: [node] },
    collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
  };
}

function fileItem(node: FileNode): vscode.TreeItem {
  const { info, turn, file } = node;
  const { dir, base } = path.posix.parse(file.path);
  return {
    id: JSON.stringify([info.session, turn.turnId, file.path]),
    label: oneLine(base),
    description: joined(" · ", [
      oneLine(dir),
      typeof file.addedLines === "number" && `+${file.addedLines} −${file.removedLines ?? 0}`,
      file.reviewed && "reviewed",
    ]),
    tooltip: joined(" → ", [file.originalPath, file.path]),
    iconPath: file.reviewed ? coloured("pass", "charts.green") : new vscode.ThemeIcon(FILE_ICONS[file.kind]),
    command: { command: "agentSidecar.openDiff", title: "Open", arguments: [node] },
  };
}

function coloured(icon: string, colour: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(icon, new vscode.ThemeColor(colour));
}

function joined(separator: string, parts: (string | false | null | undefined)[]): string {
  return plain(parts.filter(Boolean).join(separator));
}
