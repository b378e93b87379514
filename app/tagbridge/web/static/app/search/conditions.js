// The examples, tags and filters in force, each as a link that removes it.

/** @import { Image } from "../api/types" */
/** @import { Child } from "../ui/types" */

import { icon } from "../../js/parts/icons.js";
import { changed, go } from "../../js/router.js";
import { useRoute } from "../state/data.js";
import { usePlace } from "../state/place.js";
import { Frame } from "../ui/frame.js";
import { h } from "../ui/h.js";
import { DetailButton } from "./detail.js";
import { MENUS } from "./filters.js";
import { exampleOf, FOR_ONE_QUESTION } from "./query.js";

/** @type {Record<string, string>} */
const SIGNS = {
  "=": ": ",
  "!=": " is not ",
  ">=": " from ",
  "<=": " up to ",
  ">": " above ",
  "<": " below ",
};

/** @param {string} rule */
const inWords = (rule) => rule.replace(/[!<>]=|[=<>]/, (sign) => SIGNS[sign] ?? sign);

/** @type {Record<string, (value: string) => string | false>} */
const WORDING = {
  tag: (tag) => tag,
  filter: inWords,
  any: (rule) => `Or ${inWords(rule)}`,
  has: (key) => `With ${key}`,
  lacks: (key) => `Without ${key}`,
  folder: (path) => `In ${path}`,
  scope: (scope) => MENUS.scope[scope] ?? scope,
  bag: (bag) => MENUS.bag[bag] ?? bag,
  ranker: (ranker) => `Ranked by ${(MENUS.ranker[ranker] ?? ranker).toLowerCase()}`,
  group_by: (key) => `Grouped by ${key}`,
  min_confidence: (bar) => `Machine tags from ${bar}`,
  lang: (language) => `Tags in ${language}`,
  cutoff: (cutoff) => cutoff === "off" && "Distant matches too",
  spelling: (spelling) => spelling === "off" && "Spelt exactly so",
};

export function Conditions() {
  const { params } = usePlace();
  const others = Object.entries(WORDING).flatMap(([name, worded]) =>
    params
      .getAll(name)
      .map((value) => worded(value) && removable(params, name, value, h("span", worded(value)))),
  );
  const token = params.get("picture");
  const file = exampleOf(params);
  return h(
    "ul.chips.conditions",
    { "aria-label": "Conditions" },
    token && example(params, "picture", token, file, file?.name ?? "a picture"),
    params.getAll("like").map((id) => h(StoredExample, { key: id, id })),
    others.filter(Boolean),
  );
}

/** @param {{ id: string }} props */
function StoredExample({ id }) {
  // If the id is wrong, the search itself says so.
  const { data } = useRoute("GET C/images/{id}", { at: id }, "nothing");
  return example(usePlace().params, "like", id, data, "this picture");
}

/**
 * @param {URLSearchParams} params
 * @param {string} name
 * @param {string} value
 * @param {Image | File | undefined} picture
 * @param {string} called
 */
function example(params, name, value, picture, called) {
  const box = params.get("region")?.split(",").map(Number);
  const isAlone = params.getAll("like").length + params.getAll("picture").length === 1;
  const content = [
    picture && h("span.holder", h(Frame, { picture, size: "thumbnail", box })),
    h("span", box ? `Like a detail of ${called}` : `Like ${called}`),
  ];
  return [
    removable(params, name, value, content, { ...FOR_ONE_QUESTION, region: null }),
    picture &&
      isAlone &&
      h(
        "li",
        h(DetailButton, {
          picture,
          box,
          label: "Choose a detail…",
          kind: "quiet",
          onBox: (chosen) =>
            go(changed(params, { ...FOR_ONE_QUESTION, region: chosen?.join(",") })),
        }),
      ),
  ];
}

/**
 * @param {URLSearchParams} params
 * @param {string} name
 * @param {string} value
 * @param {Child} content
 */
function removable(params, name, value, content, alsoChanged = {}) {
  const rest = params.getAll(name).filter((other) => other !== value);
  const href = changed(params, { [name]: rest, ...alsoChanged });
  return h(
    "li",
    { key: `${name} ${value}` },
    h("a.chip.on", { href }, h("span.unseen", "Remove "), content, icon("cross")),
  );
}
