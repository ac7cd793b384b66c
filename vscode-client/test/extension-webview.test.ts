/** How a transcript's webview updates its page and marks a hit. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { JSDOM } from "jsdom";
import { mark, targetOf, unmark } from "../extension/src/webview/marking";
import { patch } from "../extension/src/webview/sections";

function turn(number: number, ...entries: string[]): string {
  const heading = `<h2><a href="#turn-${number}">Turn ${number}</a></h2>`;
  const articles = entries.map((html, index) => `<article id="event-${index + 1}">${html}</article>`);
  return `<section class="turn" id="turn-${number}" data-turn="${number}">${heading}${articles.join("")}</section>`;
}

function open(section: string): Element {
  const { document, NodeFilter } = new JSDOM("<main></main>").window;
  Object.assign(globalThis, { document, NodeFilter });
  const main = document.querySelector("main")!;
  patch(main, [section]);
  return main;
}

const texts = (selector: string) => [...document.querySelectorAll(selector)].map((one) => one.textContent);

test("a turn that was clicked grows without being rebuilt", () => {
  const main = open(turn(1, "first"));
  mark(targetOf({ turn: 1 })!);
  const button = main.querySelector("button")!;
  button.focus();
  const added = patch(main, [turn(1, "first", "second")]);
  assert.deepEqual(
    added.map(({ id }) => id),
    ["event-2"],
  );
  assert.ok(document.activeElement === button);
  assert.deepEqual(texts("section.found > article"), ["first", "second"]);
});

test("another turn in the same position replaces the section", () => {
  const main = open(turn(1, "first"));
  patch(main, [turn(2, "first")]);
  assert.deepEqual(
    [...main.children].map(({ id }) => id),
    ["turn-2"],
  );
});

test("a frequent word leaves marks for the others, and the longest is shown first", () => {
  open(turn(1, `${"a ".repeat(300)}dark Theme`));
  assert.equal(mark(targetOf({ event: 1 })!, "a theme dark")?.textContent, "Theme");
  assert.deepEqual(texts("mark"), [...Array<string>(200).fill("a"), "dark", "Theme"]);
});

test("a word is not marked again inside a longer one, and unmarking restores the page", () => {
  const main = open(turn(1, "the theme"));
  const before = main.textContent;
  mark(targetOf({ event: 1 })!, "the theme the");
  assert.deepEqual(texts("mark"), ["the", "theme"]);
  unmark();
  assert.deepEqual(texts("mark, .found"), []);
  assert.equal(main.textContent, before);
});

for (const [name, line] of [
  ["heading", '<h3 id="event-9"><span class="label">Review</span> <span class="subject">/review</span></h3>'],
  ["line", '<div class="line" id="event-9"><span class="subject">/review</span></div>'],
]) {
  test(`a hit that points at an entry's ${name} is marked in the whole entry`, () => {
    open(turn(1, `${line}<p>review the parser</p>`));
    assert.equal(mark(targetOf({ turn: 1, event: 9 })!, "review parser")?.textContent, "review");
    assert.deepEqual(texts("mark"), ["review", "review", "parser"]);
  });
}
