// A picture's tags, and the ways to confirm, reject, remove and add one.

/** @import { Image, Tag } from "../api/types" */
/** @import { Resource } from "../state/data.js" */

import { keyHints } from "../../js/parts/forms.js";
import { iconButton } from "../../js/parts/icons.js";
import { meter } from "../../js/parts/progress.js";
import { linkTo } from "../../js/router.js";
import { useLayoutEffect, useRef } from "../../vendor/preact-hooks.js";
import { change, editImage, undoEvent, undoLast } from "../state/changes.js";
import { useData } from "../state/data.js";
import { draft } from "../state/drafts.js";
import { useShortcuts } from "../state/input.js";
import { usePlace } from "../state/place.js";
import { TagBox } from "../ui/completion.js";
import { h } from "../ui/h.js";
import { originName } from "./origins.js";

const ANCESTORS_SHOWN = 3;
const NO_SUGGESTIONS = {
  ready: "No suggestions.",
  pending: "It is waiting to be tagged.",
  failed: null,
};
const KEYS = {
  choose: ["J", "K"],
  confirm: ["Y"],
  reject: ["N"],
  add: ["A"],
  undo: ["U"],
  browse: ["←", "→"],
};

/** @typedef {(list: "add_tags" | "reject_tags" | "remove_tags", tag: string, verb: string) => Promise<boolean>} Edit */

/** @param {{ image: Image, resource: Resource<Image>, pointAt: (tag: string | null) => void }} props */
export function Tags({ image, resource, pointAt }) {
  const { may } = usePlace();
  const list = useRef(/** @type {HTMLUListElement | null} */ (null));
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  const decided = useRef(/** @type {string | null} */ (null));
  const human = image.tags.filter(({ source }) => source === "human");
  const machine = image.tags.filter(({ source }) => source === "machine");
  const rows = () => /** @type {HTMLElement[]} */ ([...(list.current?.children ?? [])]);
  const focusedRow = () => rows().findIndex((row) => row.contains(document.activeElement));
  /** @param {number} index */
  const focusRow = (index) => rows()[Math.max(0, Math.min(index, rows().length - 1))]?.focus();

  /** @type {Edit} */
  const edit = (name, tag, verb) =>
    change(
      `tag ${image.id} ${tag}`,
      async (api) => {
        const event = await editImage(api, image.id, { [name]: [tag] });
        return { said: `${verb} ${tag}.`, undo: event ? undoEvent(event) : undefined };
      },
      { shownIn: resource },
    );
  /** @type {(index: number, fits: boolean) => Promise<void>} */
  const decide = async (index, fits) => {
    const tag = machine[index]?.tag;
    if (!tag || !may("review")) return;
    const done = await (fits
      ? edit("add_tags", tag, "Confirmed")
      : edit("reject_tags", tag, "Rejected"));
    if (done) decided.current = tag;
    if (done && document.activeElement === document.body) focusRow(index);
  };
  // A tag that an undo brings back takes the focus again, so that the next key is about it.
  useLayoutEffect(() => {
    const index = machine.findIndex(({ tag }) => tag === decided.current);
    if (index < 0) return;
    decided.current = null;
    if (focusedRow() >= 0) focusRow(index);
  });
  useShortcuts({
    j: () => focusRow(focusedRow() + 1),
    k: () => focusRow(focusedRow() - 1),
    // These act only on the tag that has the focus, so that stray typing decides nothing.
    y: () => decide(focusedRow(), true),
    n: () => decide(focusedRow(), false),
    a: () => input.current?.focus(),
    u: () => may("review") && undoLast(),
  });

  const humanRows = human.map((tag) =>
    h(
      "li.human",
      { key: tag.tag },
      h(Name, { tag }),
      tag.origins &&
        h(
          "small.origin",
          { title: tag.origins.join("\n") },
          `from ${tag.origins.map(originName).join(", ")}`,
        ),
      may("write") &&
        iconButton("cross", `Remove ${tag.tag}`, () => edit("remove_tags", tag.tag, "Removed")),
    ),
  );
  const machineRows = machine.map((tag, index) =>
    h(
      "li",
      {
        key: tag.tag,
        tabindex: -1,
        title: `Suggested by ${tag.model}`,
        onMouseEnter: () => pointAt(tag.tag),
        onMouseLeave: () => pointAt(machine[focusedRow()]?.tag ?? null),
        onFocusIn: () => pointAt(tag.tag),
        onFocusOut: () => pointAt(null),
      },
      h(Name, { tag }),
      meter(tag.confidence),
      may("review") && iconButton("check", `Confirm ${tag.tag}`, () => decide(index, true)),
      may("review") && iconButton("cross", `Reject ${tag.tag}`, () => decide(index, false)),
    ),
  );
  const rejected = image.rejected_tags.map((tag) =>
    h(
      "li.chip",
      { key: tag },
      h("s", tag),
      may("write")
        ? iconButton("undo", `Restore ${tag}`, () => edit("remove_tags", tag, "Restored"))
        : iconButton("check", `Confirm ${tag}`, () => edit("add_tags", tag, "Confirmed")),
    ),
  );
  return h(
    "div.stack.tag-editor",
    (may("review") || human.length > 0) &&
      h(
        "section",
        { "aria-label": "Human tags" },
        h("h2.label", "Human tags"),
        h("ul.tags", humanRows),
        may("review") && h(NewTag, { id: image.id, edit, input }),
      ),
    h(
      "section",
      { "aria-label": "Machine tags" },
      h("h2.label", "Machine tags"),
      h("ul.tags", { ref: list }, machineRows),
      !machine.length && h("p.muted", NO_SUGGESTIONS[image.status] ?? image.error),
    ),
    may("review") &&
      rejected.length > 0 &&
      h("section", h("h2.label", "Rejected"), h("ul.chips", rejected)),
    may("review") && keyHints(KEYS),
  );
}

/** @param {{ id: string, edit: Edit, input: { current: HTMLInputElement | null } }} props */
function NewTag({ id, edit, input }) {
  const [typed, keep, typedByNow] = draft(`new tag ${id}`, "");
  /** @param {string} text */
  async function add(text) {
    // The focus stays in the box, so that the next word is text and not a row of shortcuts.
    input.current?.focus();
    if (!text.trim()) return;
    keep(undefined);
    const isAdded = await edit("add_tags", text.trim(), "Added");
    if (!isAdded) keep([text, typedByNow()].filter(Boolean).join(" "));
  }
  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    add(typed);
  }
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key !== "Escape" || event.defaultPrevented) return;
    event.preventDefault();
    document.querySelector("main")?.focus({ preventScroll: true });
  }
  return h(
    "form.inline",
    { onSubmit, onKeyDown },
    h(TagBox, {
      label: "Add a tag",
      placeholder: "Add a tag",
      value: typed,
      onText: keep,
      onPick: add,
      inputRef: input,
    }),
    h("button", "Add"),
  );
}

/**
 * The tag, over its ancestors. Each of them finds the pictures under it.
 * @param {{ tag: Tag }} props
 */
function Name({ tag: { tag, label } }) {
  const concept = useData(
    ["concept", tag],
    (api) =>
      api.json("GET /v1/concepts/{word}", { at: tag, query: { collection: api.collection } }),
    "nothing",
  );
  const ancestors = concept.data?.ancestors ?? [];
  const links = ancestors
    .slice(0, ANCESTORS_SHOWN)
    .map((word, index) => [
      index > 0 && " · ",
      h("a.plain", { href: linkTo({ tag: word }) }, word),
    ]);
  return h(
    "span.name",
    h("a.plain", { href: linkTo({ tag }) }, label ?? tag),
    h("span.ancestors", { title: ancestors.join(" · ") }, links),
  );
}
