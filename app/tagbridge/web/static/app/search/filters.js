// The panel that narrows and steers a search. Each control only changes the URL.

/** @import { Choices } from "../ui/controls.js" */

import { count } from "../../js/format.js";
import { changed, go } from "../../js/router.js";
import { useState } from "../../vendor/preact-hooks.js";
import { usePlace } from "../state/place.js";
import { Fold, field, menu, textBox } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { loaded } from "../ui/layout.js";
import { Facet } from "./facet.js";
import { useFields } from "./fields.js";

const FACETS_OPEN = 2;
const FACETS_LISTED = 6;

/** @type {Record<"scope" | "ranker" | "bag" | "min_confidence", Record<string, string>>} */
export const MENUS = {
  scope: {
    "": "All pictures",
    tagged: "Tagged by people",
    untagged: "Not yet tagged",
    documents: "Documents",
  },
  ranker: { hybrid: "Words and look", words: "Words", visual: "Look", irm: "Regions" },
  bag: { "": "All tags", human: "Human tags", machine: "Machine tags" },
  min_confidence: { "": "Any", 0.5: "At least 50%", 0.8: "At least 80%", 0.9: "At least 90%" },
};

/** @param {{ ranker?: string }} props `ranker` is the one that the server chose. */
export function Filters({ ranker }) {
  const { params } = usePlace();
  const fields = useFields();
  /** @type {(label: string, name: string, choices: Choices | Record<string, string>) => ReturnType<typeof field>} */
  const choice = (label, name, choices) =>
    field(
      label,
      menu(choices, params.get(name) ?? "", (value) => go(changed(params, { [name]: value }))),
    );
  const chosen = !params.has("ranker") && MENUS.ranker[ranker ?? ""];
  /** @type {Choices} */
  const groups = (fields.data ?? [])
    .filter((one) => one.distinct < one.count)
    .map(({ key }) => [key, key]);
  const facets = loaded(fields, (all) => {
    const folds = all.map((one, index) =>
      h(Fold, {
        key: one.key,
        title: one.key,
        isOpen: index < FACETS_OPEN,
        content: () => h(Facet, { field: one }),
      }),
    );
    const rest = folds.slice(FACETS_LISTED);
    return h(
      "div.facet-list",
      folds.slice(0, FACETS_LISTED),
      rest.length > 0 && h(Fold, { title: count(rest.length, "more field"), content: () => rest }),
    );
  });
  return h(
    "section.filters.stack",
    { "aria-label": "Filters" },
    facets,
    h(
      "div.menus",
      choice("Show", "scope", MENUS.scope),
      choice("Group by", "group_by", [["", "Nothing"], ["duplicates", "Duplicates"], ...groups]),
      choice("Rank by", "ranker", {
        "": chosen ? `Auto: ${chosen.toLowerCase()}` : "Auto",
        ...MENUS.ranker,
      }),
      choice("Using", "bag", MENUS.bag),
      choice("Confidence", "min_confidence", MENUS.min_confidence),
    ),
    h(Fold, {
      title: "More conditions",
      content: () =>
        h(
          "div.stack",
          h(Typed, {
            label: "A rule",
            name: "filter",
            example: "Medium!=Oil on canvas",
            isList: true,
          }),
          h(Typed, {
            label: "One of several rules",
            name: "any",
            example: "Culture=French",
            isList: true,
          }),
          h(Typed, { label: "Folder", name: "folder", example: "scans/1920", isList: true }),
          h(Typed, { label: "Language of the tags", name: "lang", example: "de" }),
        ),
    }),
  );
}

/** @param {{ label: string, name: string, example: string, isList?: boolean }} props */
function Typed({ label, name, example, isList }) {
  const { params } = usePlace();
  const [text, setText] = useState("");
  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    go(changed(params, { [name]: [...(isList ? params.getAll(name) : []), text.trim()] }));
    setText("");
  }
  return h(
    "form.inline",
    { onSubmit },
    field(label, textBox(text, setText, { placeholder: example, required: true })),
    h("button", { "aria-label": `Apply: ${label}` }, "Apply"),
  );
}
