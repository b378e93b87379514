// Buttons and labelled fields.

/** @import { Child } from "./types" */

import { useState } from "../../vendor/preact-hooks.js";
import { h } from "./h.js";

/**
 * @param {Child} label
 * @param {() => unknown} onClick
 * @param {"primary" | "quiet" | "danger"} [kind]
 */
export function button(label, onClick, kind) {
  return h("button", { type: "button", class: kind, onClick }, label);
}

/** @typedef {[value: string, label: string][]} Choices */

/**
 * A value that `choices` lacks, as a link may hold, is shown as it is.
 * @param {Choices | Record<string, string>} choices
 * @param {string} value
 * @param {(value: string) => void} onChoice
 * @param {string} [name] For a menu without a visible label.
 */
export function menu(choices, value, onChoice, name) {
  const all = Array.isArray(choices) ? [...choices] : Object.entries(choices);
  if (!all.some(([other]) => other === value)) all.push([value, value]);
  return h(
    "select",
    { value, "aria-label": name, onChange: (event) => onChoice(event.currentTarget.value) },
    all.map(([other, label]) => h("option", { key: other, value: other }, label)),
  );
}

/**
 * @param {string} value
 * @param {(value: string) => void} onText
 * @param {{ placeholder?: string, required?: boolean, autofocus?: boolean, "aria-label"?: string }} [more]
 */
export function textBox(value, onText, more) {
  return h("input", {
    value,
    autocomplete: "off",
    onInput: (event) => onText(event.currentTarget.value),
    ...more,
  });
}

/**
 * @param {string} value
 * @param {(value: string) => void} onText
 * @param {number} rows
 */
export function textArea(value, onText, rows) {
  return h("textarea", { value, rows, onInput: (event) => onText(event.currentTarget.value) });
}

/**
 * @param {string} label
 * @param {Child} control
 * @param {string} [help]
 */
export function field(label, control, help) {
  return h("label.field", h("span", label), control, help && h("small", help));
}

/**
 * @param {Child} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} onCheck
 */
export function checkBox(label, checked, onCheck) {
  return h(
    "label.check",
    h("input", {
      type: "checkbox",
      checked,
      onChange: (event) => onCheck(event.currentTarget.checked),
    }),
    h("span", label),
  );
}

/**
 * A section that opens. What is in it is made, and loads its data, only then.
 * @param {{ title: Child, isOpen?: boolean, content: () => Child }} props
 */
export function Fold({ title, isOpen = false, content }) {
  const [open, setOpen] = useState(isOpen);
  return h(
    "details",
    { open, onToggle: (event) => setOpen(event.currentTarget.open) },
    h("summary", title),
    open && content(),
  );
}

/**
 * The parts of a list that a person typed.
 * @param {string} text
 * @param {string} separator
 */
export function split(text, separator) {
  return text
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);
}
