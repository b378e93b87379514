// The frame that Review, Train and Vocabulary share.

import { h } from "../dom.js";
import { linkTo } from "../router.js";

const STEPS = { review: "Review", train: "Train", vocabulary: "Vocabulary" };

export function teachPage(current, introduction, ...content) {
  const link = ([view, label]) =>
    h("a", { href: linkTo({ view }), "aria-current": view === current && "page" }, label);
  const element = h(
    "div.page.wide.stack",
    h(
      "header.with-tabs",
      h("div", h("h1", STEPS[current]), h("p.muted", introduction)),
      h("nav.tabs", { "aria-label": "Teach" }, Object.entries(STEPS).map(link)),
    ),
    content,
  );
  return { title: STEPS[current], element };
}
