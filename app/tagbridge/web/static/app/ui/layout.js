// The pieces that screens are laid out with.

/** @import { Problem } from "../../js/http.js" */
/** @import { Resource } from "../state/data.js" */
/** @import { Child } from "./types" */

import { percent } from "../../js/format.js";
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

/**
 * On a narrow screen the table scrolls sideways, by keyboard too.
 * @param {string} name
 * @param {Child[]} headings
 * @param {Child[][]} rows
 * @param {string[]} [keys] Keep each row's controls with it when others come and go.
 */
export function table(name, headings, rows, keys) {
  const head = headings.map((text) => h("th", { scope: "col" }, text));
  const body = rows.map((cells, index) =>
    h(
      "tr",
      { key: keys?.[index] },
      cells.map((cell) => h("td", cell)),
    ),
  );
  return h(
    "div.table",
    { role: "group", "aria-label": name, tabindex: 0 },
    h("table", h("thead", h("tr", head)), h("tbody", body)),
  );
}

/**
 * Large numbers with a label under each.
 * @param {Record<string, string | false>} values
 */
export function figures(values) {
  const shown = Object.entries(values).filter(([, value]) => value);
  return h(
    "dl.figures",
    shown.map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );
}

/** @param {Record<string, string[]>} keys By what they do. */
export function keyHints(keys) {
  const hints = Object.entries(keys).map(([does, names]) =>
    h(
      "span",
      names.map((name) => h("kbd", name)),
      does,
    ),
  );
  return h("p.keys", hints);
}

/** @param {number} share */
export function meter(share) {
  return h("span.meter", h("span.track", { style: { "--share": share } }), percent(share));
}
