// Search: the box, and under it the results of the query in the URL.

/** @import { NamedFile } from "../state/input.js" */
/** @import { Selection } from "./bulk.js" */

import { count } from "../../js/format.js";
import { chooseFiles } from "../../js/parts/files.js";
import { icon, iconButton } from "../../js/parts/icons.js";
import { changed, go, linkTo } from "../../js/router.js";
import { welcome } from "../../js/views/search-empty.js";
import { useRef, useState } from "../../vendor/preact-hooks.js";
import { add } from "../adding/queue.js";
import { useLatest } from "../state/data.js";
import { draft } from "../state/drafts.js";
import { tokenOfFirst, useDrop, useShortcuts } from "../state/input.js";
import { usePlace } from "../state/place.js";
import { TagBox } from "../ui/completion.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { message, useTitle } from "../ui/layout.js";
import { BulkBar } from "./bulk.js";
import { Conditions } from "./conditions.js";
import { Filters } from "./filters.js";
import { Order } from "./order.js";
import { FOR_ONE_QUESTION, identityOf, useSearch } from "./query.js";
import { Results } from "./results.js";

export function SearchScreen() {
  const { params, collection } = usePlace();
  useTitle(params.get("q") ?? "Search");
  const isEmpty = collection.counts.images + collection.counts.documents === 0;
  return h(
    "div.search",
    h("h1.unseen", `Search ${collection.name}`),
    isEmpty ? h(Empty, {}) : h(Search, {}),
  );
}

function Empty() {
  const { may } = usePlace();
  /** @param {NamedFile[]} files */
  function take(files) {
    add(files);
    go(linkTo({ view: "add" }));
  }
  useDrop(may("write") ? { hint: "Drop to add", take } : null);
  if (may("write")) return welcome();
  return message("h2", "This collection is empty", "There is nothing to see here yet.");
}

function Search() {
  const { params, may } = usePlace();
  const { resource, more } = useSearch(params, "changes");
  const found = useLatest(resource);
  const [hasFilters, showFilters] = draft("filters shown", false);
  const [selection, select] = useSelection(identityOf(params));
  const isOfDocuments = params.get("scope") === "documents";

  const status = [
    resource.data
      ? `${resource.data.complete ? "" : "At least "}${count(resource.data.total, nounOf(params))}`
      : !resource.error && "Searching…",
    // Results never move under the user's eyes when a job changes the collection.
    resource.isStale &&
      !!resource.data?.total &&
      !resource.error &&
      h("button.link", { onClick: () => resource.reload() }, "Show the latest"),
  ];
  const choices = h(
    "div.choices",
    h(
      "button.quiet",
      { "aria-expanded": hasFilters, onClick: () => showFilters(!hasFilters) },
      icon("filter"),
      "Filters",
    ),
    h(Order, {}),
    may("write") &&
      !isOfDocuments &&
      button(selection ? "Stop selecting" : "Select", () => select(selection ? null : []), "quiet"),
  );
  return [
    h("div.query", h(SearchBox, {}), h(Conditions, {})),
    h("div.toolbar", h("p.muted", { role: "status" }, status), choices),
    selection && h(BulkBar, { selection, select, found: resource.data }),
    h(
      "div.with-filters",
      hasFilters && h(Filters, { ranker: found?.ranker }),
      h(Results, { resource, found, more, selection, select }),
    ),
  ];
}

/** @param {URLSearchParams} params */
function nounOf(params) {
  if (params.has("group_by")) return "group";
  return params.get("scope") === "documents" ? "document" : "picture";
}

/**
 * A selection belongs to one search, so that no edit reaches pictures that are out of sight.
 * @param {string} search
 * @returns {[Selection | null, (next: Selection | null) => void]}
 */
function useSelection(search) {
  const [state, setState] = useState({ search, chosen: /** @type {Selection | null} */ (null) });
  const chosen = state.chosen && state.search !== search ? [] : state.chosen;
  return [chosen, (next) => setState({ search, chosen: next })];
}

function SearchBox() {
  const { params, returns } = usePlace();
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  const asked = params.get("q") ?? "";
  // What is typed stands until the URL brings other words, or the user goes Back.
  const basis = `${returns} ${asked}`;
  const [typed, setTyped] = useState({ basis, text: asked });
  if (typed.basis !== basis) setTyped({ basis, text: asked });
  const text = typed.basis === basis ? typed.text : asked;

  /** @param {string} words */
  function ask(words, others = {}) {
    setTyped({ basis, text: words });
    go(changed(params, { ...FOR_ONE_QUESTION, q: words.trim(), ...others }));
  }
  /** @param {NamedFile[]} files */
  const take = (files) => ask(text, { picture: tokenOfFirst(files), like: null, region: null });
  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    ask(text);
  }
  function skip() {
    /** @type {HTMLElement | null} */ (
      document.querySelector(".gallery :is(a, summary), .message a")
    )?.focus();
  }
  useDrop({ hint: "Drop to find pictures like this one", take });
  useShortcuts({ "/": () => input.current?.select() });
  return h(
    "form.searchbox",
    { role: "search", onSubmit },
    h("button.round", { "aria-label": "Run the search" }, icon("search")),
    h(TagBox, {
      label: "Search",
      placeholder: "Words or a picture",
      value: text,
      onText: (next) => setTyped({ basis, text: next }),
      onPick: ask,
      isQuery: true,
      inputRef: input,
    }),
    h("button.skip", { type: "button", onClick: skip }, "Skip to the results"),
    iconButton("picture", "Search by a picture", chooseFiles({}, take)),
  );
}
