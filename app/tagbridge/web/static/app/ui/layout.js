// The pieces that screens are laid out with.

/** @import { Problem } from "../../js/http.js" */
/** @import { Resource } from "../state/data.js" */
/** @import { Child } from "./types" */

import { useLayoutEffect } from "../../vendor/preact-hooks.js";
import { button } from "./controls.js";
import { h } from "./h.js";

/** @param {string} title */
export function useTitle(title) {
  useLayoutEffect(() => {
    document.title = `${title} · Tagbridge`;
  }, [title]);
}

/**
 * What stands where there is nothing else to show.
 * @param {"h1" | "h2"} level
 * @param {string} title
 * @param {Child} text
 * @param {Child[]} actions
 */
export function message(level, title, text, ...actions) {
  return h("section.message", h(level, title), h("p", text), h("div.actions", ...actions));
}

/**
 * `show(data)` once there is any; until then, that it is loading or why it is not.
 * @template T
 * @param {Resource<T>} resource
 * @param {(data: T) => Child} show
 */
export function loaded(resource, show) {
  if (resource.data !== undefined) return show(resource.data);
  return resource.error ? failure(resource.error, resource) : h("p.muted.waiting", "Loading…");
}

/**
 * @param {Problem} problem
 * @param {{ reload: () => unknown }} resource
 */
export function failure(problem, resource) {
  return h(
    "div.actions",
    h("p.error", problem.message),
    button("Try again", () => resource.reload()),
  );
}

/**
 * @param {string} title
 * @param {Child} introduction
 */
export function heading(title, introduction) {
  return h("header", h("h2", title), h("p.muted", introduction));
}
