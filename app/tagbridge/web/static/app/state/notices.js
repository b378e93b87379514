// The note at the foot of the window, and what is said to screen readers.

/** @import { Problem } from "../../js/http.js" */

import { redraw } from "./redraw.js";

const SHOWN_MS = 6_000;
const SHOWN_WITH_UNDO_MS = 20_000;

/** @typedef {{ text: string, problem?: Problem, undo?: () => unknown, stays?: boolean }} Notice */

/** @type {Notice | null} */
export let notice = null;
export let announcement = "";
let timer = 0;

/** @param {Notice | null} next */
export function notify(next) {
  notice = next;
  clearTimeout(timer);
  if (next && !next.problem && !next.stays) {
    timer = window.setTimeout(() => notify(null), next.undo ? SHOWN_WITH_UNDO_MS : SHOWN_MS);
  }
  redraw();
}

/** @param {Problem} problem */
export function complain(problem) {
  notify({ text: problem.message, problem });
}

/** An error goes when the user tries something else, or leaves the screen that it was about. */
export function clearProblem() {
  if (notice?.problem) notify(null);
}

export function serverAnswered() {
  if (notice?.problem?.status !== 0) return;
  notify({ text: "The server answers again. Your last change may not have been saved." });
}

/**
 * Says what sighted users see happen.
 * @param {string} text
 */
export function announce(text) {
  announcement = text;
  redraw();
}
