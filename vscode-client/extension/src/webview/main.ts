/** The script in a transcript's webview: it keeps the page current, and the reader's place in it. */

import { mark, targetOf, unmark } from "./marking";
import type { Action, FromWebview, PageUpdate, Place, Saved, ToWebview } from "./messages";
import { foldsIn, keyOf, patch } from "./sections";

declare function acquireVsCodeApi(): {
  postMessage(message: FromWebview): void;
  getState(): Saved | undefined;
  setState(state: Saved): void;
};

const editor = acquireVsCodeApi();
const saved = editor.getState() ?? { session: decodeURIComponent(document.body.dataset.session!), folds: {} };
const main = document.querySelector("main")!;
const header = document.querySelector("header")!;
const style = document.getElementById("exported")!;
const notice = document.querySelector<HTMLElement>("[role=status]")!;

let shown: PageUpdate | undefined;
let found: Place | undefined;

function show(page: PageUpdate): void {
  const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 4;
  const position = shown ? currentPosition() : saved.position;
  if (page.style !== shown?.style) style.textContent = page.style;
  if (page.header !== shown?.header) header.innerHTML = page.header;
  shown = page;
  for (const fold of patch(main, page.sections).flatMap(foldsIn)) {
    fold.open = saved.folds[keyOf(fold)] ?? fold.open;
  }
  notice.textContent = main.querySelector("article") ? "" : "This session has recorded no messages.";
  const target = found && targetOf(found);
  if (target && !main.querySelector(".found")) mark(target, found?.query);

  if (isAtEnd) return scrollTo(0, document.documentElement.scrollHeight);
  const anchor = position && document.getElementById(position.id);
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - position.top);
}

function reveal(place: Place): void {
  found = place;
  unmark();
  const target = targetOf(place);
  if (!target) return;
  const first = mark(target, place.query);
  for (const element of [target, first]) {
    const fold = element?.closest("details");
    if (fold) saved.folds[keyOf(fold)] = fold.open = true;
  }
  (first ?? target).scrollIntoView({ block: first ? "center" : "start" });
  save();
}

function currentPosition(): Saved["position"] {
  if (scrollY === 0) return undefined;
  const isInView = (element: Element) => element.getBoundingClientRect().bottom > 0;
  const section = [...main.children].find(isInView);
  const anchor = [...(section?.children ?? [])].find((child) => child.id && isInView(child)) ?? section;
  return anchor && { id: anchor.id, top: anchor.getBoundingClientRect().top };
}

function save(): void {
  if (shown) saved.position = currentPosition();
  editor.setState(saved);
}

addEventListener("message", ({ data }: MessageEvent<ToWebview>) => {
  if (data.kind === "page") show(data);
  else if (data.kind === "reveal") reveal(data.place);
  else if (data.kind === "problem") notice.textContent = data.text;
});

main.addEventListener("click", ({ target }) => {
  const clicked = (target as Element).closest("button, summary");
  if (clicked instanceof HTMLButtonElement) {
    const turnId = shown?.turnIds[Number(clicked.closest("section")?.dataset.turn) - 1];
    if (turnId !== undefined) editor.postMessage({ kind: clicked.value as Action, turnId });
  } else if (clicked?.parentElement instanceof HTMLDetailsElement) {
    saved.folds[keyOf(clicked.parentElement)] = !clicked.parentElement.open; // It is about to turn.
    save();
  }
});

addEventListener("scrollend", save);
save();
editor.postMessage({ kind: "ready" });
