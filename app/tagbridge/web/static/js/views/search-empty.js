// What a search shows in place of results.

import { useRoute } from "../../app/state/data.js";
import { h } from "../../app/ui/h.js";
import { message } from "../../app/ui/layout.js";
import { changed, linkTo } from "../router.js";

const NARROWING = ["tag", "filter", "any", "has", "lacks", "folder", "scope", "bag", "min_confidence"];
const SUGGESTIONS = 8;

export function welcome() {
  const step = (title, text) => h("li", h("h3", title), h("p", text));
  return [
    message(
      "h2",
      "This collection is empty",
      "Drop pictures anywhere on this page. They are tagged as they arrive.",
      h("a.button.primary", { href: linkTo({ view: "add" }) }, "Add pictures"),
    ),
    h(
      "ol.steps",
      step("Add", [
        "Pictures, a folder, a zip or a catalogue. For a very large folder, run ",
        h("code", "tagbridge import FOLDER"),
        ".",
      ]),
      step(
        "Search",
        "By words, by a sentence or by another picture, even where nobody has typed a tag.",
      ),
      step(
        "Teach",
        "Confirm or reject what the machine suggests, then train it on your own words.",
      ),
    ),
  ];
}

export function NothingFound({ params }) {
  const asked = ["q", "like", "picture"].some((name) => params.has(name));
  const link = (label, changes) => h("a.button", { href: changed(params, changes) }, label);
  const widened = Object.fromEntries(NARROWING.map((name) => [name, null]));
  const tags = useRoute("GET C/tags", { query: { limit: SUGGESTIONS } }, "nothing").data?.items ?? [];
  const chip = ({ tag }) => h("li", h("a.chip", { href: linkTo({ q: tag }) }, h("span", tag)));
  return [
    message(
      "h2",
      params.has("q") ? `Nothing matches “${params.get("q")}”` : "Nothing matches",
      tags.length
        ? "Widen the search, or start from a tag that is common here."
        : "Widen the search.",
      NARROWING.some((name) => params.has(name)) && link("Search without filters", widened),
      asked && !params.has("cutoff") && link("Show the closest anyway", { cutoff: "off" }),
    ),
    h("ul.chips.centred", { "aria-label": "Common tags" }, tags.slice(0, SUGGESTIONS).map(chip)),
  ];
}
