// The groups of pictures that show the same thing.

import { count } from "../../js/format.js";
import { useRoute } from "../state/data.js";
import { h } from "../ui/h.js";
import { loaded } from "../ui/layout.js";
import { TileOf } from "../ui/tiles.js";
import { More } from "./more.js";

const PAGE = 15;
const MEMBERS_SHOWN = 8;

export function DuplicatesScreen() {
  return h(Groups, {});
}

/** @param {{ cursor?: string }} props */
function Groups({ cursor }) {
  const page = useRoute("GET C/duplicates", { query: { cursor, limit: PAGE } }, "changes");
  return loaded(page, ({ items, total, warnings, next_cursor: next }) => [
    !cursor &&
      h(
        "p",
        total
          ? `${count(total, "group")}. Open a picture to delete it.`
          : "No picture is here twice.",
      ),
    !cursor && warnings.map((warning) => h("p.note", warning)),
    items.map(({ ids, identical }) =>
      h(
        "section",
        { key: ids[0] },
        h("h2.label", `${ids.length} times the same ${identical ? "file" : "picture"}`),
        h(
          "ul.gallery.small",
          ids.slice(0, MEMBERS_SHOWN).map((id) => h(TileOf, { key: id, id })),
        ),
      ),
    ),
    next && h(More, { label: "Show more", content: () => h(Groups, { cursor: next }) }),
  ]);
}
