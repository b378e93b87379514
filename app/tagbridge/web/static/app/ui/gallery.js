// Tiles for justified rows. Each grows in proportion to its width, so no picture is cropped.

/** @import { Box, Image } from "../api/types" */
/** @import { Child } from "./types" */

import { byline, title } from "../../js/format.js";
import { go, linkTo } from "../../js/router.js";
import { useRoute } from "../state/data.js";
import { Frame } from "./frame.js";
import { h } from "./h.js";

// A scroll or a panorama beyond these shapes stands in a frame with room for its caption.
const NARROWEST = 0.5;
const WIDEST = 3.2;

/**
 * @param {Image} image
 * @param {Box} box
 */
export function searchDetail(image, box) {
  go(linkTo({ like: image.id, region: box.join(",") }));
}

/**
 * @param {object} props
 * @param {Image} props.image
 * @param {string} props.href
 * @param {Box | null} [props.box]
 * @param {Child} [props.note] A part of the link.
 * @param {(event: Event) => void} [props.onClick]
 * @param {Child} [props.children]
 */
export function Tile({ image, href, box, note, onClick, children }) {
  const ratio = Math.min(Math.max(image.width / image.height, NARROWEST), WIDEST);
  const onBox = onClick ? undefined : (/** @type {Box} */ drawn) => searchDetail(image, drawn);
  return h(
    "li.tile",
    { style: { "--ratio": ratio.toFixed(4) } },
    h(
      "a",
      { href, title: title(image), draggable: false, "data-image": image.id, onClick },
      h("span.holder", h(Frame, { picture: image, size: "thumbnail", box, onBox })),
      h("span.title", title(image)),
      h("span.byline", byline(image)),
      note,
    ),
    children,
  );
}

/**
 * For lists that give only ids.
 * @param {{ id: string }} props
 */
export function TileOf({ id }) {
  const { data: image } = useRoute("GET C/images/{id}", { at: id }, "nothing");
  if (!image) return null;
  const note = h("span.why", `${id} · ${image.width} × ${image.height}`);
  return h(Tile, { image, href: linkTo({ image: id }), note });
}
