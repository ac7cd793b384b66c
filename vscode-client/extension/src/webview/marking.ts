/** Finds a place in the page, and marks it and the words that were searched for. */

import type { Place } from "./messages";

const MOST_MARKS_OF_A_WORD = 200;

/** A turn that shows nothing yet has no section, so the one before it stands in. */
export function targetOf({ event, turn }: Place): Element | undefined {
  const entry = event ? document.getElementById(`event-${event}`) : null;
  if (entry?.matches("h3, .line")) return entry.closest("article")!; // Its text comes after it.
  if (entry || !turn) return entry ?? undefined;
  const sections = [...document.querySelectorAll<HTMLElement>("section[id]")];
  return sections.findLast(({ dataset }) => Number(dataset.turn) <= turn);
}

/** Gives the first marked word, of those that are longest: a short one is found anywhere. */
export function mark(target: Element, query = ""): Element | undefined {
  (target.closest("article") ?? target).classList.add("found");
  const words = [...new Set(query.match(/[\p{L}\p{N}]+/gu))].sort((a, b) => b.length - a.length);
  return words.flatMap((word) => markWord(target, word))[0];
}

function markWord(target: Element, word: string): Element[] {
  const pattern = new RegExp(word, "iu");
  const marks: Element[] = [];
  for (let text of textsIn(target)) {
    let match: RegExpExecArray | null;
    while (marks.length < MOST_MARKS_OF_A_WORD && (match = pattern.exec(text.data))) {
      const matched = text.splitText(match.index);
      text = matched.splitText(match[0].length);
      const element = document.createElement("mark");
      matched.replaceWith(element);
      element.append(matched);
      marks.push(element);
    }
  }
  return marks;
}

export function unmark(): void {
  for (const element of document.querySelectorAll("mark")) element.replaceWith(...element.childNodes);
  const found = document.querySelector(".found");
  found?.classList.remove("found");
  found?.normalize();
}

function textsIn(element: Element): Text[] {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts: Text[] = [];
  while (walker.nextNode()) texts.push(walker.currentNode as Text);
  return texts.filter((text) => !text.parentElement?.closest("h2, h3 > .label, mark"));
}
