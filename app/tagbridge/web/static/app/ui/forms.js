// Forms that send a change, on the page or in a dialog. A refusal is shown in the form.

/** @import { Problem } from "../../js/http.js" */
/** @import { Send } from "../state/changes.js" */
/** @import { Child } from "./types" */

import { useId, useLayoutEffect, useRef, useState } from "../../vendor/preact-hooks.js";
import { change, isUnderWay } from "../state/changes.js";
import { button } from "./controls.js";
import { h } from "./h.js";

/**
 * @typedef {object} FormProps
 * @property {Send} send
 * @property {string} action The label of the button that sends it.
 * @property {boolean} [danger]
 * @property {Child} [beside] Stands next to that button.
 * @property {string} [class]
 * @property {() => void} [onDone]
 * @property {{ reload: () => Promise<void> }} [shownIn]
 * @property {Child} [children]
 */

/** @param {FormProps} props */
export function Form(props) {
  const { send, action, danger, beside, onDone, shownIn, children } = props;
  const name = useId();
  const [problem, onProblem] = useState(/** @type {Problem | null} */ (null));
  /** @param {Event} event */
  async function onSubmit(event) {
    event.preventDefault();
    onProblem(null);
    if (await change(name, send, { onProblem, shownIn })) onDone?.();
  }
  /** Any other button in the form, such as one that discards, outdates the refusal too.
   * @param {Event} event */
  const onClick = ({ target }) => target instanceof HTMLButtonElement && onProblem(null);
  return h(
    "form.stack",
    { class: props.class, onSubmit, onInput: () => onProblem(null), onClick },
    children,
    h("p.error", { role: "alert" }, problem?.message),
    h(
      "div.actions",
      h("button", { class: danger ? "danger" : "primary", "aria-busy": isUnderWay(name) }, action),
      beside,
    ),
  );
}

/** @param {{ title: string, onClose: () => void, wide?: boolean, children?: Child }} props */
export function Dialog({ title, onClose, wide, children }) {
  const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const opener = document.activeElement;
    ref.current?.showModal();
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  return h(
    "dialog",
    { ref, class: wide ? "wide" : undefined, "aria-label": title, onClose },
    h("h2", title),
    children,
  );
}

/** @param {FormProps & { title: string, onClose: () => void, wide?: boolean }} props */
export function FormDialog({ title, onClose, wide, children, ...form }) {
  const onDone = () => {
    form.onDone?.();
    onClose();
  };
  const beside = [button("Cancel", onClose), form.beside];
  return h(Dialog, { title, onClose, wide }, h(Form, { ...form, onDone, beside }, children));
}

/**
 * A button that opens a dialog.
 * @param {{ label: Child, kind?: "primary" | "quiet", dialog: (close: () => void) => Child }} props
 */
export function Opener({ label, kind, dialog }) {
  const [isOpen, setOpen] = useState(false);
  return [button(label, () => setOpen(true), kind), isOpen && dialog(() => setOpen(false))];
}
