// Choosing a part of a picture to search for, by pointer, finger or keyboard.

/** @import { Box, Image } from "../api/types" */

import { useState } from "../../vendor/preact-hooks.js";
import { button, field } from "../ui/controls.js";
import { Dialog, Opener } from "../ui/forms.js";
import { Frame } from "../ui/frame.js";
import { h } from "../ui/h.js";

const SIDES = ["Left", "Top", "Right", "Bottom"];
const MIDDLE = [0.25, 0.25, 0.75, 0.75];
const STEP = 0.05;

/**
 * @typedef {object} Props
 * @property {Image | File} picture
 * @property {Box} [box]
 * @property {(box: Box | null) => void} onBox Null stands for the whole picture.
 */

/** @param {Props & { label: string, kind?: "quiet" }} props */
export function DetailButton({ label, kind, ...props }) {
  return h(Opener, { label, kind, dialog: (onClose) => h(DetailDialog, { ...props, onClose }) });
}

/** @param {Props & { onClose: () => void }} props */
function DetailDialog({ picture, box: given, onBox, onClose }) {
  const [box, setBox] = useState(given ?? MIDDLE);
  /** @param {Box | null} chosen */
  function finish(chosen) {
    onClose();
    onBox(chosen);
  }
  /** @type {(index: number, wanted: number) => void} */
  const move = (index, wanted) => {
    const opposite = box[(index + 2) % 4] ?? 0;
    const place = index < 2 ? Math.min(wanted, opposite - STEP) : Math.max(wanted, opposite + STEP);
    setBox(box.with(index, Number(Math.min(Math.max(place, 0), 1).toFixed(3))));
  };
  const sliders = SIDES.map((side, index) =>
    field(
      side,
      h("input", {
        type: "range",
        min: 0,
        max: 1,
        step: STEP,
        value: box[index],
        onInput: (/** @type {{ currentTarget: HTMLInputElement }} */ event) =>
          move(index, event.currentTarget.valueAsNumber),
      }),
    ),
  );
  return h(
    Dialog,
    { title: "Search for a detail", wide: true, onClose },
    h(
      "div.stack",
      h("p.muted", "Drag a box on the picture, or move its sides."),
      h(
        "div.mat",
        h(Frame, {
          picture,
          box,
          onBox: setBox,
          byTouch: true,
          alt: "The picture, with the detail outlined",
        }),
      ),
      h("div.sides", sliders),
      h(
        "div.actions",
        button("Search", () => finish(box), "primary"),
        button("Cancel", onClose),
        given && button("Use the whole picture", () => finish(null), "quiet"),
      ),
    ),
  );
}
