// One edit to the selected results, or to all that a search finds.

/** @import { Client } from "../api/client.js" */
/** @import { Job, Schemas } from "../api/types" */
/** @import { Found } from "./query.js" */

import { count, number } from "../../js/format.js";
import { refusal } from "../api/client.js";
import { undoJob } from "../state/changes.js";
import { draft } from "../state/drafts.js";
import { usePlace } from "../state/place.js";
import { TagBox } from "../ui/completion.js";
import { button, field, menu, textBox } from "../ui/controls.js";
import { FormDialog, Opener } from "../ui/forms.js";
import { h } from "../ui/h.js";
import { queryOf } from "./query.js";

/** @typedef {string[] | "all"} Selection Ids, or every match of the search. */

/**
 * @typedef {object} Kind
 * @property {string} label
 * @property {[string, string?]} asks The labels of what must be typed.
 * @property {(first: string, second: string) => Schemas["BulkEdit"]} edit
 */

/** @satisfies {Record<string, Kind>} */
const KINDS = {
  add: { label: "Add a tag", asks: ["Tag"], edit: (tag) => ({ add_tags: [tag] }) },
  reject: { label: "Reject a tag", asks: ["Tag"], edit: (tag) => ({ reject_tags: [tag] }) },
  remove: {
    label: "Remove a human tag or a rejection",
    asks: ["Tag"],
    edit: (tag) => ({ remove_tags: [tag] }),
  },
  rename: {
    label: "Rename a human tag",
    asks: ["Tag", "New name"],
    edit: (from, to) => ({ rename_tag: { from, to } }),
  },
  field: {
    label: "Set a field",
    asks: ["Field", "Value, or nothing to delete it"],
    edit: (key, value) => ({ metadata: { [key]: value || null } }),
  },
  category: { label: "Set the category", asks: ["Category"], edit: (category) => ({ category }) },
};

/** @param {{ selection: Selection, select: (next: Selection) => void, found?: Found }} props */
export function BulkBar({ selection, select, found }) {
  const { params } = usePlace();
  const shown = found?.results.map(({ id }) => id) ?? [];
  // An edit may have taken selected pictures out of the results.
  const ids = selection === "all" ? null : shown.filter((id) => selection.includes(id));
  const size = ids?.length ?? found?.total ?? 0;
  // An edit cannot carry a dropped picture, and a group stands for more than is shown.
  const isWhole = !params.has("picture") && !params.has("group_by");
  const search = {
    scope: "images",
    ...queryOf(params),
    ...(found?.corrected && { q: found.corrected }),
  };
  const target = /** @type {Schemas["BulkEdit"]} */ (ids ? { ids } : { search });
  return h(
    "section.bulk",
    { "aria-label": "Selection" },
    h("strong", { role: "status" }, `${number(size)} selected`),
    found &&
      found.total > 0 &&
      selection !== "all" &&
      (isWhole
        ? button(`Select all ${number(found.total)}`, () => select("all"), "quiet")
        : button(`Select the ${number(shown.length)} shown`, () => select(shown), "quiet")),
    size > 0 && button("Select none", () => select([]), "quiet"),
    size > 0 &&
      h(Opener, {
        key: "edit",
        label: "Edit…",
        kind: "primary",
        dialog: (onClose) => h(BulkDialog, { target, size, onClose }),
      }),
  );
}

/** @param {{ target: Schemas["BulkEdit"], size: number, onClose: () => void }} props */
function BulkDialog({ target, size, onClose }) {
  const [typed, keep] = draft("bulk edit", { kind: "add", first: "", second: "" });
  /** @type {Kind} */
  const kind = KINDS[/** @type {keyof typeof KINDS} */ (typed.kind)];
  const [firstLabel, secondLabel] = kind.asks;
  const onFirst = (/** @type {string} */ first) => keep({ ...typed, first });
  /** @param {Client} api */
  async function send(api) {
    if (!typed.first.trim()) throw refusal(`Fill in “${firstLabel}”.`);
    const json = { ...target, ...kind.edit(typed.first.trim(), typed.second.trim()) };
    const job = await api.json("POST C/edits", { json });
    keep(undefined);
    return { said: `Editing ${count(size, "picture")}…`, later: { job, ended } };
  }
  const labels = Object.fromEntries(
    Object.entries(KINDS).map(([name, { label }]) => [name, label]),
  );
  return h(
    FormDialog,
    { title: `Edit ${count(size, "picture")}`, action: "Apply", send, onClose },
    field(
      "Change",
      menu(labels, typed.kind, (chosen) => keep({ ...typed, kind: chosen })),
    ),
    firstLabel === "Tag"
      ? h(
          "div.field",
          h("span", { "aria-hidden": true }, "Tag"),
          h(TagBox, { label: "Tag", value: typed.first, onText: onFirst }),
        )
      : field(firstLabel, textBox(typed.first, onFirst)),
    secondLabel &&
      field(
        secondLabel,
        textBox(typed.second, (second) => keep({ ...typed, second })),
      ),
  );
}

/** @param {Job} job */
function ended({ id, result, failed, errors: [error], status }) {
  const undo = undoJob(id);
  if (status === "cancelled" || !result || !("changed" in result)) {
    return { said: "The edit was cancelled part of the way.", undo };
  }
  const { changed, selected } = result;
  const said = `Changed ${number(changed)} of ${count(selected, "picture")}.`;
  if (!(changed || failed))
    return { said: `${said} They are like that already, or lack that tag.` };
  const trouble = error ? ` ${number(failed)} failed, such as ${error.item}: ${error.cause}` : "";
  return { said: said + trouble, stays: failed > 0, undo: changed ? undo : undefined };
}
