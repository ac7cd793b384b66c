/** What the extension and the script in a transcript's webview tell each other. */

export const ACTIONS = ["diff", "rewind", "fork"] as const;
export type Action = (typeof ACTIONS)[number];

/** Where to open a transcript: at the event if the page shows it, and else at the turn. */
export interface Place {
  turn?: number | null;
  event?: number | null;
  /** What was searched for. Its words are marked. */
  query?: string;
}

/** The exported page in its parts. Null stands for a section that is as it was. */
export interface PageUpdate {
  kind: "page";
  style: string;
  header: string;
  sections: (string | null)[];
  turnIds: string[];
}

export type ToWebview = PageUpdate | { kind: "reveal"; place: Place } | { kind: "problem"; text: string };

export type FromWebview = { kind: "ready" } | { kind: Action; turnId: string };

/** What the editor keeps of a tab through a reload. It holds none of the session's text. */
export interface Saved {
  session: string;
  /** The element at the top of the window, and how far from the top it was. */
  position?: { id: string; top: number };
  /** The folds that were opened or closed. */
  folds: Record<string, boolean>;
}
