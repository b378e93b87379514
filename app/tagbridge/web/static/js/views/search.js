// Search: the box, and under it the results of the query in the URL.

import { h, shortcuts, submitting } from "../dom.js";
import { withCompletion } from "../parts/completion.js";
import { chooseFiles, keepPicture } from "../parts/files.js";
import { icon, iconButton } from "../parts/icons.js";
import { changed, go, linkTo } from "../router.js";
import { conditions, options } from "./search-controls.js";
import { Results } from "./search-results.js";

export function searchView(context) {
  const { collection, params, pictures, uploads } = context;
  const results = new Results(context);
  const input = h("input", {
    id: "q",
    type: "search",
    value: params.get("q"),
    placeholder: "Words, a sentence or a picture",
    "aria-label": "Search",
  });

  function searchByPicture([{ file }]) {
    go(
      changed(params, { picture: keepPicture(pictures, file), like: null, q: input.value.trim() }),
    );
  }

  function addPictures(files) {
    uploads.add(collection, files);
    go(linkTo({ view: "add" }));
  }

  const box = h(
    "form.searchbox",
    { role: "search", onsubmit: submitting(() => go(changed(params, { q: input.value.trim() }))) },
    h("button.round", { "aria-label": "Run the search" }, icon("search")),
    withCompletion(collection, input),
    iconButton("picture", "Search by a picture", chooseFiles({}, searchByPicture)),
  );
  const element = h(
    "div.search",
    { onkeydown: shortcuts({ "/": () => input.select() }) },
    h("h1.unseen", `Search ${collection.name}`),
    h("div.query", box, conditions(context)),
    h("div.toolbar", results.status, options(params, results.defaultRanker)),
    results.element,
  );
  return {
    title: params.get("q") ?? "Search",
    element,
    get drop() {
      if (results.collectionIsEmpty) return { hint: "Drop to add", take: addPictures };
      return { hint: "Drop to find pictures like this one", take: searchByPicture };
    },
    outdated: () => results.outdated(),
    neighbours: (id) => results.neighbours(id),
    reveal: (id) => results.reveal(id),
  };
}
