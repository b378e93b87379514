// Small pieces that several views use.

import { h } from "../../app/ui/h.js";

/** `rows` are lists of cells. On a narrow screen the table scrolls sideways, by keyboard too. */
export function table(name, headings, rows, keys = []) {
  const head = h(
    "tr",
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells, index) =>
    h(
      "tr",
      { key: keys[index] },
      cells.map((cell) => h("td", cell)),
    ),
  );
  return h(
    "div.table",
    { role: "group", "aria-label": name, tabindex: 0 },
    h("table", h("thead", head), h("tbody", body)),
  );
}

/** Large numbers with a label under each. */
export function figures(values) {
  const figure = ([label, value]) => h("div", h("dt", label), h("dd", value));
  return h("dl.figures", Object.entries(values).filter(([, value]) => value).map(figure));
}

/** `keys` maps a description to the keys that do it. */
export function keyHints(keys) {
  const hint = ([does, names]) =>
    h(
      "span",
      names.map((name) => h("kbd", name)),
      does,
    );
  return h("p.keys", Object.entries(keys).map(hint));
}
