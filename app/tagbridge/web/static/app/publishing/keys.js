// Making and revoking keys.

/** @import { Client } from "../api/client.js" */
/** @import { Options, Reply } from "../api/types" */

import { date } from "../../js/format.js";
import { table } from "../../js/parts/forms.js";
import { keys } from "../api/keys.js";
import { useRoute } from "../state/data.js";
import { draft } from "../state/drafts.js";
import { usePlace } from "../state/place.js";
import { redraw } from "../state/redraw.js";
import { button, checkBox, field, menu, textBox } from "../ui/controls.js";
import { Form, FormDialog, Opener } from "../ui/forms.js";
import { h } from "../ui/h.js";
import { heading, loaded } from "../ui/layout.js";

const ROLES = {
  read: "Read: the public view",
  review: "Review: also confirm, reject and add tags",
  write: "Write: also import, edit and train",
  admin: "Admin: also publish and make keys",
};

/** @type {{ name: string, key: string }[]} The server shows a key once. It is never stored. */
let made = [];

export function KeysScreen() {
  const me = useRoute("GET /v1/me", {}, "nothing").data;
  if (me?.collections) return h("p", "Only an admin key for all collections may manage keys.");
  return [made.map(madeKey), h(KeyList, { own: me?.name }), h(NewKey, { isFirst: !me?.needs_key })];
}

/** @param {(typeof made)[number]} secret */
function madeKey({ name, key }) {
  function hide() {
    made = made.filter((other) => other.key !== key);
    redraw();
  }
  return h(
    "section.card.stack",
    { key, role: "status" },
    heading(`The key “${name}”`, "Copy it now. It cannot be shown again."),
    h("input.secret", {
      readOnly: true,
      value: key,
      "aria-label": "The new key",
      onFocus: (/** @type {{ currentTarget: HTMLInputElement }} */ event) =>
        event.currentTarget.select(),
    }),
    h("div", button("I have copied it", hide)),
  );
}

/** @param {{ own?: string }} props `own` names the caller's key. */
function KeyList({ own }) {
  /** @param {Reply<"GET /v1/keys">["items"][number]} key */
  function row({ name, role, collections, expires_at: expires }) {
    /** @param {Client} api */
    async function send(api) {
      await api.send("DELETE /v1/keys/{name}", { at: name });
      if (name === own) keys.use(null);
      return { said: `Revoked the key “${name}”.` };
    }
    const dialog = (/** @type {() => void} */ onClose) =>
      h(
        FormDialog,
        { title: `Revoke the key “${name}”?`, action: "Revoke", danger: true, send, onClose },
        h(
          "p",
          name === own ? "This is the key that you are using. " : "",
          "It stops working at once, and for good.",
        ),
      );
    const revoke = h(Opener, {
      label: h("span", "Revoke", h("span.unseen", ` ${name}`), "…"),
      kind: "quiet",
      dialog,
    });
    return [
      name,
      role,
      collections?.join(", ") ?? "All",
      expires ? date(expires) : "Never",
      revoke,
    ];
  }
  return loaded(useRoute("GET /v1/keys", {}, "changes"), ({ items }) =>
    items.length
      ? table(
          "Keys",
          ["Name", "Role", "Collections", "Expires", h("span.unseen", "Revoke")],
          items.map(row),
          items.map(({ name }) => name),
        )
      : h("p.muted", "No key has been made here yet."),
  );
}

/** @param {{ isFirst: boolean }} props On a server without keys, the first must be able to do all. */
function NewKey({ isFirst }) {
  const { collection } = usePlace();
  const [typed, keep] = draft("new key", { name: "", role: "read", isForAll: false, expires: "" });
  /** @param {Client} api */
  async function send(api) {
    const json = /** @type {Options<"POST /v1/keys">["json"]} */ ({
      name: typed.name.trim(),
      role: isFirst ? "admin" : typed.role,
      collections: isFirst || typed.isForAll ? null : [collection.name],
      expires_at:
        typed.expires && !isFirst ? new Date(`${typed.expires}T23:59:59`).toISOString() : null,
    });
    const secret = await api.json("POST /v1/keys", { json });
    made = [secret, ...made];
    if (isFirst) keys.use(secret.key);
    keep(undefined);
    scrollTo(0, 0);
    return undefined;
  }
  const first =
    "The first key is yours: an admin key for all collections. From then on, the server asks everyone for a key.";
  const expires = h("input", {
    type: "date",
    min: new Date().toLocaleDateString("sv"), // Today, as 2030-12-31.
    value: typed.expires,
    onInput: (/** @type {{ currentTarget: HTMLInputElement }} */ event) =>
      keep({ ...typed, expires: event.currentTarget.value }),
  });
  return h(
    Form,
    { class: "card", action: "Create the key", send },
    heading("New key", isFirst ? first : "History names each change after the key that made it."),
    h(
      "div.pair",
      field(
        "Name",
        textBox(typed.name, (name) => keep({ ...typed, name }), { required: true }),
      ),
      !isFirst && [
        field(
          "Role",
          menu(ROLES, typed.role, (role) => keep({ ...typed, role })),
        ),
        field("Last day", expires, "Empty for no end."),
      ],
    ),
    !isFirst &&
      checkBox(`For all collections, not just “${collection.name}”`, typed.isForAll, (isForAll) =>
        keep({ ...typed, isForAll }),
      ),
  );
}
