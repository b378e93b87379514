// The form that changes a picture's fields. Only what was changed is sent.

/** @import { Client } from "../api/client.js" */
/** @import { Image } from "../api/types" */
/** @import { Resource } from "../state/data.js" */

import { refusal } from "../api/client.js";
import { editImage, undoEvent } from "../state/changes.js";
import { draft } from "../state/drafts.js";
import { button, field, textArea, textBox } from "../ui/controls.js";
import { FormDialog } from "../ui/forms.js";
import { h } from "../ui/h.js";

const LONGEST_LINE = 80;

/** @type {{ values: [string, string][], category?: string, newKey: string, newValue: string }} */
const BLANK = { values: [], newKey: "", newValue: "" };

/** @param {{ image: Image, keys: string[], resource: Resource<Image>, onClose: () => void }} props */
export function FieldEditor({ image, keys, resource, onClose }) {
  const [typed, keep] = draft(`fields ${image.id}`, BLANK);
  const values = new Map(typed.values);

  /** @param {Client} api */
  async function send(api) {
    const newKey = typed.newKey.trim();
    if (Boolean(newKey) !== Boolean(typed.newValue.trim()))
      throw refusal("A new field needs a name and a value.");
    const taken = keys.find((key) => key.toLowerCase() === newKey.toLowerCase());
    if (taken) throw refusal(`There is a field “${taken}” already. Change its value above.`);
    const edited = [...values].filter(([key, value]) => value !== asText(image.metadata[key]));
    const entries = edited.map(([key, value]) => [key, fromText(key, value, image.metadata[key])]);
    const metadata = Object.fromEntries(newKey ? [...entries, [newKey, typed.newValue]] : entries);
    const category =
      typed.category === undefined ? {} : { category: typed.category.trim() || null };
    const event = await editImage(api, image.id, { metadata, ...category });
    keep(undefined);
    return event
      ? { said: "Saved the fields.", undo: undoEvent(event) }
      : { said: "Nothing was changed." };
  }

  const boxes = keys.map((key) => {
    const stored = asText(image.metadata[key]);
    const onText = (/** @type {string} */ value) =>
      keep({ ...typed, values: [...new Map(values).set(key, value)] });
    const value = values.get(key) ?? stored;
    const isLong = stored.length > LONGEST_LINE || stored.includes("\n");
    return field(key, isLong ? textArea(value, onText, 3) : textBox(value, onText));
  });
  const beside = typed !== BLANK && button("Discard changes", () => keep(undefined), "quiet");
  return h(
    FormDialog,
    { title: "Edit fields", action: "Save", wide: true, send, onClose, beside, shownIn: resource },
    h("p.muted", "Your edit wins over every import. Empty a field to delete it."),
    h(
      "div.pair.scrolling",
      boxes,
      field(
        "Category",
        textBox(typed.category ?? image.category ?? "", (category) => keep({ ...typed, category })),
      ),
    ),
    h(
      "div.pair",
      field(
        "New field",
        textBox(typed.newKey, (newKey) => keep({ ...typed, newKey })),
      ),
      field(
        "Its value",
        textBox(typed.newValue, (newValue) => keep({ ...typed, newValue })),
      ),
    ),
  );
}

/** @param {unknown} value */
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/**
 * A number stays a number if it still reads as one, and a list stays a list.
 * @param {string} key
 * @param {string} typed
 * @param {unknown} stored
 */
function fromText(key, typed, stored) {
  if (!typed.trim()) return null;
  if (typeof stored === "string") return typed;
  try {
    return JSON.parse(typed);
  } catch {
    if (typeof stored !== "object") return typed;
    throw refusal(`“${key}” holds JSON, and this is not valid. Check its brackets and quotes.`);
  }
}
