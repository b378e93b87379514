// Who changed what, for a collection or one picture, with undo.

/** @import { Schemas } from "../api/types" */

import { count, date, text } from "../../js/format.js";
import { linkTo } from "../../js/router.js";
import { change, undoEvent } from "../state/changes.js";
import { useRoute } from "../state/data.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { loaded } from "../ui/layout.js";
import { More } from "./more.js";

const PAGE = 30;
const FIELDS_NAMED = 4;
const LONGEST_VALUE = 80;

/** @type {Record<string, string>} */
const ACTIONS = {
  add: "Added",
  edit: "Edited",
  move: "Moved",
  replace: "Replaced",
  mark: "Marked",
  remove: "Removed by a sync",
  undo: "Reverted",
  delete: "Deleted",
};

/** @typedef {{ id?: string, tags?: string[], rejected_tags?: string[], category?: string | null, metadata?: Record<string, unknown>, missing?: boolean, sha256?: string }} Side */

export function HistoryScreen() {
  return h(History, {});
}

/** @param {{ id?: string, cursor?: string }} props Without `id`, it is the whole collection's. */
export function History({ id, cursor }) {
  const page = useRoute("GET C/history", { query: { id, cursor, limit: PAGE } }, "changes");
  /** @param {Schemas["HistoryEvent"]} event */
  function row(event) {
    const undo = () => change(`undo ${event.id}`, undoEvent(event.id), { shownIn: page });
    return h(
      "li",
      { key: event.id },
      h(
        "div",
        h("strong", ACTIONS[event.action] ?? event.action),
        !id && [
          " ",
          event.after ? h("a", { href: linkTo({ image: event.item }) }, event.item) : event.item,
        ],
        h("span.muted", ` · ${event.actor}${event.job ? ", in a job" : ""} · ${date(event.at)}`),
        differences(event).map((line) => h("p", line)),
      ),
      event.undoable && button("Undo", undo, "quiet"),
    );
  }
  return loaded(page, ({ items, next_cursor: next }) =>
    h(
      "div",
      items.length
        ? h("ol.events", { "aria-label": "Changes" }, items.map(row))
        : h("p.muted", "Nothing has been changed yet."),
      next &&
        h(More, { label: "Show earlier changes", content: () => h(History, { id, cursor: next }) }),
    ),
  );
}

/** @param {Schemas["HistoryEvent"]} event */
function differences(event) {
  if (!event.before || !event.after) return [];
  const [before, after] = /** @type {[Side, Side]} */ ([event.before, event.after]);
  /** @type {(label: string, some?: string[], others?: string[]) => string | false} */
  const only = (label, some = [], others = []) => {
    const words = some.filter((word) => !others.includes(word));
    return words.length > 0 && `${label}: ${words.join(", ")}`;
  };
  /** @type {(name: string, old: unknown, now: unknown) => string} */
  const step = (name, old, now) => `${name}: ${abridged(old)} → ${abridged(now)}`;
  const fields = Object.entries(after.metadata ?? {}).map(([key, value]) =>
    step(key, before.metadata?.[key], value),
  );
  return [
    only("Tagged", after.tags, before.tags),
    only("No longer tagged", before.tags, after.tags),
    only("Rejected", after.rejected_tags, before.rejected_tags),
    only("No longer rejected", before.rejected_tags, after.rejected_tags),
    "id" in after && step("Id", before.id, after.id),
    "category" in after && step("Category", before.category, after.category),
    "sha256" in after && "It has another file.",
    "missing" in after && (after.missing ? "Its file has gone." : "Its file is back."),
    ...fields.slice(0, FIELDS_NAMED),
    fields.length > FIELDS_NAMED && `And ${count(fields.length - FIELDS_NAMED, "more field")}.`,
  ].filter(Boolean);
}

/** @param {unknown} value */
function abridged(value) {
  const shown = value === null || value === undefined ? "nothing" : text(value);
  return shown.length > LONGEST_VALUE ? `${shown.slice(0, LONGEST_VALUE)}…` : shown;
}
