// A button that gives way to the next page of a list.

/** @import { Child } from "../ui/types" */

import { useState } from "../../vendor/preact-hooks.js";
import { guardClick } from "../state/clicks.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/h.js";

/** @param {{ label: string, content: () => Child }} props */
export function More({ label, content }) {
  const [isOpen, setOpen] = useState(false);
  function open() {
    guardClick();
    setOpen(true);
  }
  return isOpen ? content() : h("div.actions", button(label, open));
}
