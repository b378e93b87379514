// The results of one search, fetched a page at a time as the user scrolls.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { Problem } from "../http.js";
import { tile } from "../parts/gallery.js";
import { message } from "../parts/notices.js";
import { changed, linkTo } from "../router.js";
import { facets } from "./search-controls.js";
import { nothingFound, welcome } from "./search-empty.js";

const PAGE = 60;
// Each page of a search by a dropped picture sends and reads that picture again.
const PAGE_WITH_EXAMPLE = 240;
const API_PARAMETERS = [
  "q",
  "like",
  "scope",
  "ranker",
  "bag",
  "min_confidence",
  "tag",
  "filter",
  "cutoff",
  "sort",
];
const RANKERS = { hybrid: "words and look", words: "words", visual: "look", irm: "regions" };

export class Results {
  status = h("p.muted", { role: "status" }, "Searching…");
  defaultRanker = h("option", { value: "" }, "Auto");
  collectionIsEmpty = false;

  #facets = h("ul.chips.facets", { "aria-label": "Narrow by tag" });
  #warnings = h("div");
  #list = h("ul.gallery", { "aria-label": "Results" });
  #end = h("div.end");
  #watcher = new IntersectionObserver(
    (entries) => entries.at(-1).isIntersecting && this.#loadPage(),
    { rootMargin: "1200px" },
  );
  /** Each result's element by id, in order. */
  #shown = new Map();
  #offset = 0;
  #total = Infinity;
  #loading = null;

  constructor({ collection, params, pictures }) {
    this.collection = collection;
    this.params = params;
    this.example = pictures.get(params.get("picture"));
    this.element = h("div.results", this.#facets, this.#warnings, this.#list, this.#end);
    if (params.has("picture") && !this.example) {
      this.#stop("Choose the picture again", "A link cannot hold a file from your computer.");
    } else {
      this.#loadPage();
    }
  }

  /** The ids before and after one result. */
  async neighbours(id) {
    if ([...this.#shown.keys()].at(-1) === id) await this.#loadPage();
    const ids = [...this.#shown.keys()];
    const index = ids.indexOf(id);
    return index < 0 ? [] : [ids[index - 1], ids[index + 1]];
  }

  reveal(id) {
    this.#shown.get(id)?.querySelector("a").focus();
  }

  /** Results never move under the user's eyes: they reload by themselves only if there are none. */
  outdated() {
    if (!this.#shown.size && this.#total === 0 && !this.example) {
      this.#total = Infinity;
      this.#loadPage();
    } else if (this.#shown.size && !this.status.querySelector("a")) {
      this.status.append(" · ", h("a", { href: changed(this.params, {}) }, "Show the latest"));
    }
  }

  #loadPage() {
    if (this.#offset < this.#total) {
      this.#loading ??= this.#fetch().finally(() => (this.#loading = null));
    }
    return this.#loading;
  }

  async #fetch() {
    const { example, params } = this;
    const query = Object.fromEntries(API_PARAMETERS.map((name) => [name, params.getAll(name)]));
    const page = { offset: this.#offset, limit: example ? PAGE_WITH_EXAMPLE : PAGE };
    this.#watcher.disconnect();
    try {
      const reply = await this.collection.search({ ...query, ...page }, { example });
      if (page.offset === 0) await this.#summarise(reply);
      this.#append(reply.results);
      this.#offset += page.limit;
      this.#total = reply.total;
      if (reply.total === 0) this.#offset = 0;
      else this.#watcher.observe(this.#end);
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      const again = h("button", { onclick: () => this.#loadPage() }, "Try again");
      this.#stop("The search did not work", problem.message, again);
    }
  }

  async #summarise(reply) {
    const { params } = this;
    const noun = params.get("scope") === "documents" ? "document" : "picture";
    const counts = reply.total ? null : (await this.collection.describe()).counts;
    this.collectionIsEmpty = counts?.images === 0 && counts.documents === 0;
    this.element.classList.toggle("welcome", this.collectionIsEmpty);
    if (!params.has("ranker"))
      fill(this.defaultRanker, `Auto: ${RANKERS[reply.ranker] ?? reply.ranker}`);
    fill(this.status, count(reply.total, noun));
    fill(this.#facets, facets(params, reply.facets.tags));
    fill(
      this.#warnings,
      reply.warnings.map((warning) => h("p.note", warning)),
    );
    if (this.collectionIsEmpty) fill(this.#end, welcome());
    else if (!reply.total) fill(this.#end, await nothingFound(this.collection, params));
  }

  #append(results) {
    // An image added between two pages shifts the later ones.
    for (const result of results.filter(({ id }) => !this.#shown.has(id))) {
      const href = changed(this.params, { image: result.id });
      const why = reason(result);
      const item =
        result.kind === "image" ? tile(this.collection, result, href, why) : card(result, why);
      this.#shown.set(result.id, item);
      this.#list.append(item);
    }
    if (results.length) fill(this.#end);
  }

  #stop(title, text, ...actions) {
    if (!this.#shown.size) fill(this.status, "No results");
    const restart = h("a.button", { href: linkTo() }, "Start over");
    fill(this.#end, message("h2", title, text, ...actions, restart));
  }
}

/** Why a result is here, such as "feline → tiger · look". */
function reason({ matches, matched_by: signs }) {
  const pair = ({ query, tag }) =>
    query.toLowerCase() === tag.toLowerCase() ? tag : `${query} → ${tag}`;
  const parts = [
    signs.includes("tags") && [...new Set(matches.map(pair))].join(", "),
    signs.includes("text") && "in its text",
    signs.includes("look") && "by look",
  ].filter(Boolean);
  return parts.length > 0 && h("span.why", h("span.unseen", "Matched: "), parts.join(" · "));
}

function card(document, why) {
  const opening = document.text.slice(0, 240);
  const rest = document.text.slice(240);
  const more = rest && h("details", h("summary", "Read all"), h("p", document.text));
  return h(
    "li.document",
    h("h2", document.title || document.id),
    why,
    h("p", opening, rest && "…"),
    more,
  );
}
