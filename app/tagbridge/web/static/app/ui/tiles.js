// Tiles whose picture can show a match, and takes a dragged box.

/** @import { Box, Image } from "../api/types" */
/** @import { Child } from "./types" */

import { tile } from "../../js/parts/gallery.js";
import { go, linkTo } from "../../js/router.js";
import { useRoute } from "../state/data.js";
import { Frame } from "./frame.js";
import { h } from "./h.js";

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
  const onBox = onClick ? undefined : (/** @type {Box} */ drawn) => searchDetail(image, drawn);
  const link = { href, draggable: false, "data-image": image.id, onClick };
  const picture = h("span.holder", h(Frame, { picture: image, size: "thumbnail", box, onBox }));
  return tile(image, link, picture, note, children);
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
