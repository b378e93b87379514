// Small pieces that several views use.

import { h } from "../dom.js";

/** `choices` maps values to labels. */
export function select(attributes, choices, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, Object.entries(choices).map(option));
}

/** `rows` are lists of cells. On a narrow screen the table scrolls sideways, by keyboard too. */
export function table(name, headings, rows) {
  const head = h(
    "tr",
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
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
  return h("dl.figures", Object.entries(values).map(figure));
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
