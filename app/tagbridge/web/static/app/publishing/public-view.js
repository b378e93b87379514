// What a read key, or a visitor without a key, sees of the collection.

/** @import { Schemas } from "../api/types" */
/** @import { Lists } from "./hidden-fields.js" */
/** @import { Send } from "../state/changes.js" */

import { count, number } from "../../js/format.js";
import { go, linkTo } from "../../js/router.js";
import { refusal, root } from "../api/client.js";
import { useData, useRoute } from "../state/data.js";
import { draft } from "../state/drafts.js";
import { usePlace } from "../state/place.js";
import { button, checkBox, field, split, textArea, textBox } from "../ui/controls.js";
import { Form } from "../ui/forms.js";
import { h } from "../ui/h.js";
import { heading, loaded } from "../ui/layout.js";
import { HiddenFields } from "./hidden-fields.js";

/** @typedef {NonNullable<Schemas["CollectionChange"]["public"]>} View */
/** @typedef {{ filter?: string, bar?: string, lists?: Lists, open?: boolean }} Typed */

/**
 * @param {View} next
 * @param {View} earlier
 * @returns {Send}
 */
const publish = (next, earlier) => async (api) => {
  await api.send("PUT C", { json: { public: next } });
  return { said: "Saved the public view.", undo: publish(earlier, next) };
};

export function PublicViewScreen() {
  const { collection, params } = usePlace();
  const described = useRoute("GET C");
  const needsKey = useRoute("GET /v1/me", {}, "nothing").data?.needs_key;
  /** @type {View} */
  const stored = collection.public ?? {};
  const [kept, keep] = draft("public view", /** @type {Typed} */ ({}));
  // An audit's result arrives in the URL.
  const typed = {
    ...(params.has("min_confidence") && { bar: params.get("min_confidence") ?? "" }),
    ...kept,
  };
  const discard = () => {
    keep(undefined);
    go(linkTo({ view: "publish" }), { replace: true });
  };
  /** @type {Send} */
  const send = (api) => {
    const bar = typed.bar?.trim().replace(",", ".").replace(/\s*%$/, "e-2");
    if (bar && !(Number(bar) >= 0 && Number(bar) <= 1))
      throw refusal("The confidence is a number from 0 to 1, such as 0.8, or a share such as 80%.");
    const next = {
      filter: typed.filter === undefined ? undefined : split(typed.filter, "\n"),
      min_confidence: bar === undefined ? undefined : bar ? Number(bar) : null,
      ...typed.lists,
      open: typed.open,
    };
    return publish(next, { shown_fields: null, ...stored })(api);
  };
  const isEdited = Object.keys(typed).length > 0;
  const beside = isEdited && [
    button("Discard changes", discard),
    h("span.muted", "Unsaved changes"),
  ];
  return [
    h(Status, { isOpen: Boolean(stored.open), isEdited, needsKey }),
    h(
      Form,
      { action: "Save", send, beside, onDone: discard, shownIn: described },
      field(
        "Show only pictures that pass these rules",
        textArea(
          typed.filter ?? stored.filter?.join("\n") ?? "",
          (filter) => keep({ ...kept, filter }),
          3,
        ),
        "One on each line, such as Is Public Domain=True or year<=1925. Any rule hides the documents.",
      ),
      h(
        "div.narrow",
        field(
          "Show machine tags from this confidence on",
          textBox(
            typed.bar ?? String(stored.min_confidence ?? ""),
            (bar) => keep({ ...kept, bar }),
            { placeholder: "All" },
          ),
          "Such as 0.8 or 80%. An audit, under Teach, finds the value for the precision that you want.",
        ),
      ),
      h(HiddenFields, {
        lists: typed.lists ?? stored,
        onChange: (lists) => keep({ ...kept, lists }),
      }),
      checkBox(
        "Open: anyone may see this view without a key",
        typed.open ?? stored.open ?? false,
        (open) => keep({ ...kept, open }),
      ),
    ),
  ];
}

/** @param {{ isOpen: boolean, isEdited: boolean, needsKey?: boolean }} props */
function Status({ isOpen, isEdited, needsKey }) {
  const { collection } = usePlace();
  const seen = useData(
    ["seen by visitors"],
    (api) => api.of(api.collection, true).json("GET C"),
    "changes",
  );
  const address = new URL(linkTo({ collection: collection.name }), root).href;
  const who = isOpen ? "Anyone sees" : "A read key sees";
  return h(
    "section.card.stack",
    loaded(seen, ({ counts }) =>
      heading(
        `${who} ${number(counts.images)} of ${count(collection.counts.images, "picture")}.`,
        isOpen && ["The address is ", h("a", { href: address }, address)],
      ),
    ),
    collection.warnings?.map((warning) => h("p.note.error", warning)),
    needsKey === false &&
      h(
        "p.note",
        "This server has no key, so whoever reaches it may see and change everything. ",
        h("a", { href: linkTo({ view: "keys" }) }, "Create a key"),
        " before you publish.",
      ),
    isEdited
      ? h("p.note", "This counts what is saved. Save your changes, and then preview them.")
      : h("div", h("a.button", { href: linkTo({ as: "visitor" }) }, "Preview as a visitor")),
  );
}
