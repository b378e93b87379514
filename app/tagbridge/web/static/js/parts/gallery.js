// Tiles for justified rows. Each grows in proportion to its width, so no picture is cropped.

import { h } from "../../app/ui/h.js";
import { byline, title } from "../format.js";

// A scroll or a panorama beyond these shapes stands in a frame with room for its caption.
const NARROWEST = 0.5;
const WIDEST = 3.2;

export function tile(image, link, picture, note, controls) {
  const ratio = Math.min(Math.max(image.width / image.height, NARROWEST), WIDEST);
  return h(
    "li.tile",
    { style: { "--ratio": ratio.toFixed(4) } },
    h(
      "a",
      { ...link, title: title(image) },
      picture,
      h("span.title", title(image)),
      h("span.byline", byline(image)),
      note,
    ),
    controls,
  );
}
