/** Brings the page's sections up to date. What has not changed is left alone, with its selection. */

import { type Action, ACTIONS } from "./messages";

const BUTTONS: Record<Action, { label: string; title: string }> = {
  diff: { label: "Diff", title: "Show what this turn changed" },
  rewind: { label: "Rewind", title: "Go back to this turn, after a preview" },
  fork: { label: "Fork", title: "Copy the session through this turn" },
};

/** Each section's tag, heading and entry as it arrived, before it was unfolded or marked. */
const sources = new WeakMap<Element, string>();

/** Gives the elements that are new. */
export function patch(main: Element, sections: (string | null)[]): Element[] {
  const current = [...main.children];
  for (const extra of current.slice(sections.length)) extra.remove();
  return sections.flatMap((html, index) => {
    if (html === null) return [];
    const [old, fresh] = [current[index], parsed(html)];
    if (old && sources.get(old) === sources.get(fresh)) return patchChildren(old, fresh);
    if (old) old.replaceWith(fresh);
    else main.append(fresh);
    return [fresh];
  });
}

function patchChildren(section: Element, fresh: Element): Element[] {
  const [current, wanted] = [[...section.children], [...fresh.children]];
  for (const extra of current.slice(wanted.length)) extra.remove();
  return wanted.flatMap((child, index) => {
    const old = current[index];
    if (old && sources.get(old) === sources.get(child)) return [];
    if (old) old.replaceWith(child);
    else section.append(child);
    return [child];
  });
}

function parsed(html: string): Element {
  const template = document.createElement("template");
  template.innerHTML = html;
  const section = template.content.firstElementChild!;
  sources.set(section, html.slice(0, html.indexOf(">")));
  for (const child of section.children) sources.set(child, child.outerHTML);
  section.querySelector("h2 > a")?.after(...ACTIONS.map(button));
  return section;
}

function button(action: Action): HTMLButtonElement {
  const { label, title } = BUTTONS[action];
  return Object.assign(document.createElement("button"), { value: action, textContent: label, title });
}

export function foldsIn(element: Element): HTMLDetailsElement[] {
  return [...element.querySelectorAll("details")];
}

/** A fold's name, which stays when its entry gains a result or a diff. */
export function keyOf(fold: HTMLDetailsElement): string {
  const owner = fold.closest("article[id], section")!;
  const alike = foldsIn(owner).filter(({ className }) => className === fold.className);
  return `${owner.id} ${fold.className} ${alike.indexOf(fold)}`;
}
