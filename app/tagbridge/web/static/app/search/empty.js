// What a search shows in place of results.

import { changed, linkTo } from "../../js/router.js";
import { useRoute } from "../state/data.js";
import { usePlace } from "../state/place.js";
import { h } from "../ui/h.js";
import { message } from "../ui/layout.js";

const NARROWING = [
  "tag",
  "filter",
  "any",
  "has",
  "lacks",
  "folder",
  "scope",
  "bag",
  "min_confidence",
];
const SUGGESTIONS = 8;

export function Welcome() {
  if (!usePlace().may("write"))
    return message("h2", "This collection is empty", "There is nothing to see here yet.");
  const add = h("a.button.primary", { href: linkTo({ view: "add" }) }, "Add pictures");
  const command = h("code", "tagbridge import FOLDER");
  return [
    message(
      "h2",
      "This collection is empty",
      "Drop pictures anywhere on this page. They are tagged as they arrive.",
      add,
    ),
    h(
      "ol.steps",
      h(
        "li",
        h("h3", "Add"),
        h(
          "p",
          "Pictures, a folder, a zip or a catalogue. For a very large folder, run ",
          command,
          ".",
        ),
      ),
      h(
        "li",
        h("h3", "Search"),
        h("p", "By words, by a sentence or by another picture, even where nobody has typed a tag."),
      ),
      h(
        "li",
        h("h3", "Teach"),
        h("p", "Confirm or reject what the machine suggests, then train it on your own words."),
      ),
    ),
  ];
}

export function NothingFound() {
  const { params } = usePlace();
  const tags =
    useRoute("GET C/tags", { query: { limit: SUGGESTIONS } }, "nothing").data?.items ?? [];
  const isAsked = ["q", "like", "picture"].some((name) => params.has(name));
  const widened = Object.fromEntries(NARROWING.map((name) => [name, null]));
  const chips = tags.map(({ tag }) =>
    h("li", h("a.chip", { href: linkTo({ q: tag }) }, h("span", tag))),
  );
  return [
    message(
      "h2",
      params.has("q") ? `Nothing matches “${params.get("q")}”` : "Nothing matches",
      tags.length
        ? "Widen the search, or start from a tag that is common here."
        : "Widen the search.",
      NARROWING.some((name) => params.has(name)) &&
        h("a.button", { href: changed(params, widened) }, "Search without filters"),
      isAsked &&
        !params.has("cutoff") &&
        h("a.button", { href: changed(params, { cutoff: "off" }) }, "Show the closest anyway"),
    ),
    h("ul.chips.centred", { "aria-label": "Common tags" }, chips),
  ];
}
