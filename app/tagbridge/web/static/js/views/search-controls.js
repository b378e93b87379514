// What narrows or steers a search. Each control only changes the URL.

import { h } from "../dom.js";
import { number } from "../format.js";
import { select } from "../parts/forms.js";
import { icon } from "../parts/icons.js";
import { localPicture, picture } from "../parts/picture.js";
import { changed, go } from "../router.js";

/** The empty value stands for the API's default. */
const OPTIONS = {
  scope: [
    "Show",
    {
      "": "All",
      tagged: "Tagged by people",
      untagged: "Not yet tagged",
      documents: "Documents",
    },
  ],
  ranker: ["Rank by", { hybrid: "Words and look", words: "Words", visual: "Look", irm: "Regions" }],
  bag: ["Using", { "": "All tags", human: "Human tags", machine: "Machine tags" }],
  sort: ["Order", { "": "Best first", "-created_at": "Newest first", created_at: "Oldest first" }],
};

export function options(params, defaultRanker) {
  const control = ([name, [label, choices]]) => {
    const value = params.get(name) ?? "";
    const onchange = ({ target }) => go(changed(params, { [name]: target.value }));
    // A link may hold a value that the menu lacks, such as a metadata key to sort by.
    const all = value && !Object.hasOwn(choices, value) ? { ...choices, [value]: value } : choices;
    const menu = select({ id: `option-${name}`, onchange }, all, value);
    if (name === "ranker") menu.prepend(defaultRanker);
    if (!value) menu.value = "";
    return h("label", h("span", label), menu);
  };
  return h("div.choices", Object.entries(OPTIONS).map(control));
}

/** The examples, tags and filters in force, each as a link that removes it. */
export function conditions({ collection, params, pictures }) {
  function removable(name, value, ...content) {
    const href = changed(params, {
      [name]: params.getAll(name).filter((other) => other !== value),
    });
    return h("li", h("a.chip.on", { href }, h("span.unseen", "Remove "), content, icon("cross")));
  }

  function storedExample(id) {
    const chip = removable("like", id, h("span", "Like this picture"));
    collection.image(id).then(
      (image) => chip.firstChild.prepend(picture(collection, image, "thumbnail")),
      () => {}, // The search itself says what is wrong with the id.
    );
    return chip;
  }

  function droppedExample(token) {
    const file = pictures.get(token);
    return removable(
      "picture",
      token,
      file && localPicture(file),
      h("span", `Like ${file?.name ?? "a picture"}`),
    );
  }

  return h(
    "ul.chips.conditions",
    { "aria-label": "Conditions" },
    params.getAll("picture").map(droppedExample),
    params.getAll("like").map(storedExample),
    params.getAll("tag").map((tag) => removable("tag", tag, h("span", tag))),
    params.getAll("filter").map((rule) => removable("filter", rule, h("span", rule))),
    params
      .getAll("min_confidence")
      .map((bar) => removable("min_confidence", bar, h("span", `Machine tags from ${bar}`))),
    params.get("cutoff") === "off" && removable("cutoff", "off", h("span", "Distant matches too")),
  );
}

export function facets(params, counts) {
  const chosen = params.getAll("tag");
  const facet = ({ tag, count }) => {
    const href = changed(params, { tag: [...chosen, tag] });
    return h("li", h("a.chip", { href }, h("span", tag), " ", h("small", number(count))));
  };
  return counts.filter(({ tag }) => !chosen.includes(tag)).map(facet);
}
