// The pictures that belong with one picture: its duplicates, and those like it.

import { linkTo } from "../../js/router.js";
import { useRoute } from "../state/data.js";
import { h } from "../ui/h.js";
import { Tile, TileOf } from "../ui/tiles.js";

const SHOWN = 12;

/** @param {{ id: string }} props */
export function Copies({ id }) {
  const group = useRoute("GET C/duplicates", { query: { id } }, "nothing").data?.items[0];
  if (!group) return null;
  const others = group.ids.filter((other) => other !== id);
  return h(
    "section.similar",
    { "aria-label": "Duplicates" },
    h("h2.label", group.identical ? "Duplicates: the same file" : "Duplicates: the same picture"),
    h(
      "ul.gallery.small",
      others.slice(0, SHOWN).map((other) => h(TileOf, { key: other, id: other })),
    ),
    others.length > SHOWN && h("p.muted", `And ${others.length - SHOWN} more.`),
  );
}

/** @param {{ id: string }} props */
export function Similar({ id }) {
  const { data, error } = useRoute(
    "GET C/search",
    { query: { like: [id], limit: SHOWN } },
    "nothing",
  );
  if (error) return h("p.muted.similar", `Similar pictures cannot be shown. ${error.message}`);
  const tiles = (data?.results ?? [])
    .filter((result) => result.kind === "image")
    .map((image) => h(Tile, { key: image.id, image, href: linkTo({ like: id, image: image.id }) }));
  return (
    tiles.length > 0 &&
    h("section.similar", h("h2.label", "Similar pictures"), h("ul.gallery.small", tiles))
  );
}
