// What a person has typed and not yet saved. It outlives a change of screen and a reload.

import { Client, root } from "../api/client.js";
import { redraw } from "./redraw.js";

/** @type {Map<string, unknown>} */
const drafts = new Map();

/**
 * One collection's draft of that name, and a function that replaces it. Undefined discards it.
 * @template T
 * @param {string} name
 * @param {T} blank
 * @returns {[T, (next: T | undefined) => void, () => T]} The last reads it as it is by then.
 */
export function draft(name, blank) {
  const slot = `tagbridge draft ${root.pathname} ${new Client().collection} ${name}`;
  if (!drafts.has(slot)) drafts.set(slot, JSON.parse(sessionStorage.getItem(slot) ?? "null"));
  const read = () => /** @type {T} */ (drafts.get(slot) ?? blank);
  /** @param {T | undefined} next */
  function write(next) {
    drafts.set(slot, next);
    redraw();
    try {
      if (next === undefined) sessionStorage.removeItem(slot);
      else sessionStorage.setItem(slot, JSON.stringify(next));
    } catch {
      // The storage is full, so this draft lasts only until a reload.
    }
  }
  return [read(), write, read];
}

/** For when a key is forgotten, because drafts hold parts of the collection. */
export function discardDrafts() {
  drafts.clear();
  for (const slot of Object.keys(sessionStorage)) {
    if (slot.startsWith(`tagbridge draft ${root.pathname} `)) sessionStorage.removeItem(slot);
  }
}
