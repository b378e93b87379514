// The links to each section, and the collection switcher.

/** @import { Reply } from "../api/types" */
/** @import { Role } from "../state/place.js" */

import { go, linkTo } from "../../js/router.js";
import { useState } from "../../vendor/preact-hooks.js";
import { Client } from "../api/client.js";
import { NewCollection } from "../collection/manage.js";
import { useData } from "../state/data.js";
import { menu } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { SCREENS } from "./screens.js";

/** @typedef {Reply<"GET /v1/me">} Caller */

/** @param {{ me?: Caller, may: (role: Role) => boolean, section: string, view: string | null }} props */
export function Masthead({ me, may, section, view }) {
  const allowed = me ? SCREENS.filter(({ role }) => may(role)) : [];
  const firsts = allowed.filter(
    (one) => one === allowed.find((other) => other.section === one.section),
  );
  const links = firsts.map((one) =>
    h(
      "a",
      {
        key: one.section,
        href: linkTo({ view: one.view }),
        "aria-current": one.section === section ? "page" : undefined,
      },
      one.section,
    ),
  );
  return h(
    "header.masthead",
    h("a.brand", { href: linkTo() }, h("img", { src: "static/icon.svg", alt: "" }), "Tagbridge"),
    h("nav", { id: "sections", "aria-label": "Sections" }, links),
    me &&
      !new Client().asVisitor &&
      h(Switcher, { me, view, mayCreate: may("write") && !me.collections }),
  );
}

/** @param {{ me: Caller, view: string | null, mayCreate: boolean }} props */
function Switcher({ me, view, mayCreate }) {
  const [isCreating, setCreating] = useState(false);
  const names = useData(
    ["collection names", me.role],
    async (api) => {
      if (me.role === "visitor") return me.collections ?? [];
      return (await api.json("GET /v1/collections")).items.map(({ name }) => name);
    },
    "changes",
  );
  const choices = (names.data ?? []).map((name) => /** @type {[string, string]} */ ([name, name]));
  if (mayCreate) choices.push(["", "New collection…"]);
  const choose = (/** @type {string} */ collection) =>
    collection ? go(linkTo({ collection, view })) : setCreating(true);
  return h(
    "div",
    { id: "switcher" },
    menu(choices, new Client().collection, choose, "Collection"),
    isCreating && h(NewCollection, { onClose: () => setCreating(false) }),
  );
}
