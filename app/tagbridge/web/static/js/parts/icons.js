// Line icons on a grid of 24.

import { h } from "../../app/ui/h.js";

const PATHS = {
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  left: "M14.5 6l-6 6 6 6",
  right: "M9.5 6l6 6-6 6",
  undo: "M9 5L5 9l4 4M5 9h9a5 5 0 0 1 0 10h-3",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5L20 20",
  picture: "M4 5h16v14H4zM4 16l5-5 4 4 2.5-2.5L20 17M15 8.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1z",
  filter: "M4 7h16M7 12h10M10 17h4",
  detail: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
};

export function icon(name) {
  const attributes = { viewBox: "0 0 24 24", "aria-hidden": true };
  return h("svg.icon", attributes, h("path", { d: PATHS[name] }));
}

export function iconButton(name, label, onclick) {
  return h(
    "button.round",
    { type: "button", "aria-label": label, title: label, onclick },
    icon(name),
  );
}
