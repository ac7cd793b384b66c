/** Finds a place in the page, and marks it and the words that were searched for. */

import type { Place } from "./messages";

const MOST_MARKS = 200;

/** A turn that shows nothing yet has no section, so the one before it stands in. */
export function targetOf({ event, turn }: Place): Element | undefined {
  const entry = event ? document.getElementById(`event-${event}`) : null;
  if (entry || !turn) return entry ?? undefined;
  const sections = [...document.querySelectorAll<HTMLElement>("section[id]")];
  return sections.findLast(({ dataset }) => Number(dataset.turn) <= turn);
}

/** Gives the first marked word, of those that are longest: a short one is found anywhere. */
export function mark(target: Element, query = ""): Element | undefined {
  (target.closest("article") ?? target).classList.add("found");
  const words = query.match(/[\p{L}\p{N}]+/gu)?.sort((a, b) => b.length - a.length);
  if (!words) return undefined;
  const pattern = new RegExp(words.join("|"), "iu");
  const marks: Element[] = [];
  for (let text of textsIn(target)) {
    let match: RegExpExecArray | null;
    while (marks.length < MOST_MARKS && (match = pattern.exec(text.data))) {
      const word = text.splitText(match.index);
      text = word.splitText(match[0].length);
      const element = document.createElement("mark");
      word.replaceWith(element);
      element.append(word);
      marks.push(element);
    }
  }
  return marks.sort((a, b) => b.textContent.length - a.textContent.length)[0];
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
  return texts.filter((text) => !text.parentElement?.closest("h2, h3"));
}
