// The results of one search, fetched a page at a time as the user scrolls.

/** @import { Result, Schemas } from "../api/types" */
/** @import { Resource } from "../state/data.js" */
/** @import { Selection } from "./bulk.js" */
/** @import { Found } from "./query.js" */

import { number, title } from "../../js/format.js";
import { changed, linkTo } from "../../js/router.js";
import { NothingFound } from "../../js/views/search-empty.js";
import { useEffect, useRef, useState } from "../../vendor/preact-hooks.js";
import { usePlace } from "../state/place.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { failure, message } from "../ui/layout.js";
import { Tile } from "../ui/tiles.js";
import { DocumentCard } from "./documents.js";
import { exampleOf } from "./query.js";
import { reasons } from "./reasons.js";

/**
 * @param {object} props
 * @param {Resource<Found>} props.resource
 * @param {Found | undefined} props.found While a new search loads, the one before it.
 * @param {(() => unknown) | null} props.more
 * @param {Selection | null} props.selection
 * @param {(next: Selection) => void} props.select
 */
export function Results({ resource, found, more, selection, select }) {
  const { params } = usePlace();
  const { data, error, isStale } = resource;
  const isWorthRepeating = isStale && data?.total === 0 && !error && !params.has("picture");
  useEffect(() => {
    if (isWorthRepeating) resource.reload();
  }, [isWorthRepeating, resource]);
  if (!found) return h("div.results", error && stopped(params, resource));

  /** @param {string} id */
  function toggle(id) {
    const ids = selection === "all" ? found?.results.map((one) => one.id) : selection;
    if (ids) select(ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id]);
  }
  const chosen = new Set(selection === "all" ? found.results.map(({ id }) => id) : selection);
  const items = found.results.map((result) =>
    result.kind === "image"
      ? imageTile(params, result, selection && { isChosen: chosen.has(result.id), toggle })
      : h(DocumentCard, { key: result.id, result }),
  );
  return h(
    "div.results",
    { "aria-busy": !data, inert: !data && !!selection },
    h(TagFacets, { counts: found.facets.tags }),
    found.corrected && correction(params, found.corrected),
    found.warnings.map((warning) => h("p.note", warning)),
    h("ul.gallery", { "aria-label": "Results" }, items),
    data?.total === 0 && h(NothingFound, { params }),
    error && error.status !== 0 && failure(error, resource),
    more && !error && h(End, { key: data?.reached, more }),
  );
}

/**
 * @param {URLSearchParams} params
 * @param {Extract<Result, { kind: "image" }>} image
 * @param {{ isChosen: boolean, toggle: (id: string) => void } | null} selecting
 */
function imageTile(params, image, selecting) {
  const { id, box, group } = image;
  /** @param {Event} event */
  function onClick(event) {
    event.preventDefault();
    event.stopPropagation();
    selecting?.toggle(id);
  }
  const key = params.get("group_by");
  const members =
    key === "duplicates"
      ? changed(params, { image: id })
      : changed(params, {
          group_by: null,
          filter: [...without(params, key), `${key}=${group?.value}`],
        });
  return h(
    Tile,
    {
      key: id,
      image,
      box,
      href: changed(params, { image: id }),
      note: reasons(image),
      onClick: selecting ? onClick : undefined,
    },
    group &&
      group.count > 1 &&
      h(
        "a.group",
        { href: members },
        `${number(group.count)} ${key === "duplicates" ? "copies" : "in this group"}`,
        key !== "duplicates" && h("span.unseen", `: ${group.value}`),
      ),
    selecting &&
      h("input.pick", {
        type: "checkbox",
        "aria-label": `Select ${title(image)}`,
        checked: selecting.isChosen,
        onChange: () => selecting.toggle(id),
      }),
  );
}

/**
 * The filters, but for the equalities on `key`, which would be alternatives to a new one.
 * @param {URLSearchParams} params
 * @param {string | null} key
 */
const without = (params, key) =>
  params.getAll("filter").filter((rule) => !rule.startsWith(`${key}=`));

/**
 * @param {URLSearchParams} params
 * @param {string} corrected
 */
function correction(params, corrected) {
  const href = changed(params, { spelling: "off" });
  return h(
    "p.note",
    "Showing results for ",
    h("strong", corrected),
    ". ",
    h("a", { href }, `Search for “${params.get("q")}” instead`),
  );
}

/**
 * @param {URLSearchParams} params
 * @param {Resource<Found>} resource
 */
function stopped(params, resource) {
  const restart = h("a.button", { href: linkTo() }, "Start over");
  const cause = resource.error?.message;
  if (params.has("picture") && !exampleOf(params))
    return message("h2", "Choose the picture again", cause, restart);
  return message(
    "h2",
    "The search did not work",
    cause,
    button("Try again", () => resource.reload()),
    restart,
  );
}

/**
 * One stop for the Tab key. The arrow keys move within it.
 * @param {{ counts: Schemas["TagCount"][] }} props
 */
function TagFacets({ counts }) {
  const { params } = usePlace();
  const [stop, setStop] = useState(0);
  const chosen = params.getAll("tag");
  const offered = counts.filter(({ tag }) => !chosen.includes(tag));
  /** @param {KeyboardEvent & { currentTarget: HTMLElement }} event */
  function onKeyDown(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    event.currentTarget.querySelectorAll("a")[stop + step]?.focus();
  }
  const chips = offered.map(({ tag, label, count }, index) =>
    h(
      "a.chip",
      {
        key: tag,
        href: changed(params, { tag: [...chosen, tag] }),
        tabindex: index === Math.min(stop, offered.length - 1) ? 0 : -1,
        onFocus: () => setStop(index),
      },
      h("span", label ?? tag),
      " ",
      h("small", number(count)),
    ),
  );
  return (
    chips.length > 0 &&
    h("div.chips.facets", { role: "toolbar", "aria-label": "Narrow by tag", onKeyDown }, chips)
  );
}

/** @param {{ more: () => unknown }} props */
function End({ more }) {
  const ref = useRef(/** @type {HTMLDivElement | null} */ (null));
  useEffect(() => {
    const watcher = new IntersectionObserver(
      (entries) => entries.at(-1)?.isIntersecting && more(),
      {
        rootMargin: "1200px",
      },
    );
    if (ref.current) watcher.observe(ref.current);
    return () => watcher.disconnect();
  }, []);
  return h("div.end", { ref });
}
