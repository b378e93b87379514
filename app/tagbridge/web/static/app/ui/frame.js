// A picture that can have a part outlined, and a box dragged on it.

/** @import { Box, Image } from "../api/types" */

import { useEffect, useMemo, useRef, useState } from "../../vendor/preact-hooks.js";
import { asProblem, Client } from "../api/client.js";
import { h } from "./h.js";

/** @typedef {Pick<Image, "id" | "width" | "height" | "thumbnail_url" | "preview_url">} Stored */

/** A shorter drag, in pixels each way, is a click that slipped. */
const SMALLEST_DRAG = 12;

/**
 * It takes the largest size that its parent, a CSS size container, has room for.
 * @param {object} props
 * @param {Stored | File} props.picture
 * @param {"thumbnail" | "preview"} [props.size]
 * @param {string} [props.alt]
 * @param {Box | null} [props.box]
 * @param {(box: Box) => void} [props.onBox]
 * @param {boolean} [props.byTouch] Whether a finger draws too, where it would scroll.
 */
export function Frame({ picture, size = "preview", alt = "", box, onBox, byTouch }) {
  const [measured, setMeasured] = useState(1.5);
  const { src, onError } = useSource(picture, size);
  const { dragged, handlers } = useDrag(onBox, byTouch);
  const shape = picture instanceof File ? measured : picture.width / picture.height;
  const shown = dragged ?? box;
  return h(
    "span.frame",
    {
      class: onBox && (byTouch ? "drawable touch" : "drawable"),
      style: { "--shape": shape },
      ...handlers,
    },
    h("img", {
      key: src,
      src,
      alt,
      loading: size === "thumbnail" ? "lazy" : "eager",
      draggable: !onBox,
      onError,
      onLoad: (/** @type {{ currentTarget: HTMLImageElement }} */ { currentTarget: img }) =>
        picture instanceof File && setMeasured(img.naturalWidth / img.naturalHeight),
    }),
    shown && outline(shown),
  );
}

/** @param {Box} box */
function outline([left = 0, top = 0, right = 1, bottom = 1]) {
  const inset = [top, 1 - right, 1 - bottom, left].map((share) => `${share * 100}%`).join(" ");
  return h("span.outline", { style: { inset } });
}

/**
 * @param {Stored | File} picture
 * @param {"thumbnail" | "preview"} size
 */
function useSource(picture, size) {
  const [renewed, setRenewed] = useState({ expired: "", fresh: "" });
  const file = picture instanceof File ? picture : null;
  const local = useMemo(() => (file ? URL.createObjectURL(file) : ""), [file]);
  useEffect(() => () => local && URL.revokeObjectURL(local), [local]);
  if (picture instanceof File) return { src: local, onError: undefined };

  const given = picture[`${size}_url`];
  // A signed URL expires after an hour or two, and the image's record always has a fresh one.
  const onError = () =>
    new Client()
      .json("GET C/images/{id}", { at: picture.id })
      .then((image) => setRenewed({ expired: given, fresh: image[`${size}_url`] }), asProblem);
  return { src: renewed.expired === given ? renewed.fresh : given, onError };
}

/**
 * @param {((box: Box) => void) | undefined} onBox
 * @param {boolean | undefined} byTouch
 */
function useDrag(onBox, byTouch) {
  const start = useRef(/** @type {PointerEvent | null} */ (null));
  const hasDragged = useRef(false);
  const [dragged, setDragged] = useState(/** @type {Box | null} */ (null));
  /** @typedef {PointerEvent & { currentTarget: HTMLElement }} Pointer */

  /** @param {Pointer} event */
  const boxTo = (event) =>
    start.current && between(start.current, event, event.currentTarget.getBoundingClientRect());
  const stop = () => {
    start.current = null;
    setDragged(null);
  };
  const handlers = onBox && {
    onPointerDown(/** @type {Pointer} */ event) {
      hasDragged.current = false;
      if (event.button !== 0 || (event.pointerType === "touch" && !byTouch)) return;
      start.current = event;
      event.currentTarget.setPointerCapture(event.pointerId);
    },
    onPointerMove: (/** @type {Pointer} */ event) => setDragged(boxTo(event)),
    onPointerUp(/** @type {Pointer} */ event) {
      const box = boxTo(event);
      stop();
      hasDragged.current = box !== null;
      if (box) onBox(box);
    },
    onPointerCancel: stop,
    // A drag ends in a click, which must not follow the link around the picture.
    onClick(/** @type {Event} */ event) {
      if (!hasDragged.current) return;
      event.preventDefault();
      event.stopPropagation();
    },
  };
  return { dragged, handlers };
}

/**
 * @param {PointerEvent} from
 * @param {PointerEvent} to
 * @param {DOMRect} frame
 * @returns {Box | null}
 */
function between(from, to, frame) {
  /** @type {(share: number) => number} */
  const within = (share) => Number(Math.min(Math.max(share, 0), 1).toFixed(3));
  const xs = [from, to].map(({ clientX }) => within((clientX - frame.left) / frame.width));
  const ys = [from, to].map(({ clientY }) => within((clientY - frame.top) / frame.height));
  const [left, top, right, bottom] = [
    Math.min(...xs),
    Math.min(...ys),
    Math.max(...xs),
    Math.max(...ys),
  ];
  const side = Math.min((right - left) * frame.width, (bottom - top) * frame.height);
  return side < SMALLEST_DRAG ? null : [left, top, right, bottom];
}
