// Which fields the public view hides: those that it names, or all but those that it names.

import { count } from "../../js/format.js";
import { useFields } from "../search/fields.js";
import { draft } from "../state/drafts.js";
import { button, checkBox, Fold, field, textBox } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { loaded } from "../ui/layout.js";

/** What is hidden until one of the lists is given. */
const POSITION = ["latitude", "longitude"];
/** These are no metadata, but can be hidden like it. */
const BUILT_IN = ["category", "file_name"];

/** @typedef {{ hidden_fields?: string[] | null, shown_fields?: string[] | null }} Lists */
/** @typedef {{ lists: Lists, onChange: (lists: Lists) => void }} Props */

/** @type {(keys: string[], key: string) => string[]} */
const without = (keys, key) => keys.filter((one) => one.toLowerCase() !== key.toLowerCase());
/** @type {(keys: string[], key: string) => boolean} */
const has = (keys, key) => without(keys, key).length < keys.length;

/** @param {Lists} lists */
function read({ hidden_fields: hidden, shown_fields: shown = null }) {
  return { hidden: hidden ?? (shown ? [] : POSITION), shown };
}

/** @param {Props} props */
export function HiddenFields(props) {
  const { hidden, shown } = read(props.lists);
  const which = shown ? `all but ${count(shown.length, "field")}` : hidden.join(", ") || "none";
  return h(Fold, { title: `Hidden fields: ${which}`, content: () => h(Choices, props) });
}

/** @param {Props} props */
function Choices({ lists, onChange }) {
  const { hidden, shown } = read(lists);
  const [other, setOther] = draft("field to hide", "");
  /** @param {string} key */
  const isHidden = (key) => has(hidden, key) || (shown !== null && !has(shown, key));
  /** @type {(key: string, hides: boolean) => void} */
  const hide = (key, hides) =>
    onChange({
      hidden_fields: [...without(hidden, key), ...(hides ? [key] : [])],
      shown_fields: shown && [...without(shown, key), ...(hides ? [] : [key])],
    });
  function hideOther() {
    if (other.trim()) hide(other.trim(), true);
    setOther(undefined);
  }
  return loaded(useFields(), (fields) => {
    const known = fields.map(({ key }) => key).toSorted((a, b) => a.localeCompare(b));
    const keys = [...known, ...BUILT_IN, ...POSITION, ...hidden, ...(shown ?? [])].filter(
      (key, index, all) => !has(all.slice(0, index), key),
    );
    /** @param {boolean} hidesLater */
    const hideLater = (hidesLater) =>
      onChange({
        hidden_fields: keys.filter(isHidden),
        shown_fields: hidesLater ? keys.filter((key) => !isHidden(key)) : null,
      });
    return h(
      "div.stack",
      h(
        "div.columns",
        { role: "group", "aria-label": "Hidden fields" },
        keys.map((key) => checkBox(key, isHidden(key), (hides) => hide(key, hides))),
      ),
      checkBox("Also hide every field that is added later", shown !== null, hideLater),
      !shown &&
        h(
          "div.inline",
          field("Another field", textBox(other, setOther)),
          button("Hide it", hideOther),
        ),
    );
  });
}
