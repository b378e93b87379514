// Creating, renaming and deleting collections, and making their machine tags anew.

/** @import { Client } from "../api/client.js" */
/** @import { Send } from "../state/changes.js" */

import { count } from "../../js/format.js";
import { go, linkTo } from "../../js/router.js";
import { useState } from "../../vendor/preact-hooks.js";
import { refusal } from "../api/client.js";
import { usePlace } from "../state/place.js";
import { retag, sendRetag } from "../teaching/models.js";
import { button, field, textBox } from "../ui/controls.js";
import { FormDialog, Opener } from "../ui/forms.js";
import { h } from "../ui/h.js";

const NAME_HELP = "Letters, digits, dots, hyphens and underscores.";

/** @param {{ isForAll: boolean }} props Whether the caller's key is for every collection. */
export function Manage({ isForAll }) {
  const { may } = usePlace();
  const opener = (/** @type {string} */ label, /** @type {typeof NewCollection} */ dialog) =>
    h(Opener, { label, dialog: (onClose) => h(dialog, { onClose }) });
  return h(
    "section",
    h("h2.label", "Manage"),
    h(
      "div.actions",
      button("Retag", retag),
      opener("Remove machine tags…", RemoveMachineTags),
      may("admin") && isForAll && opener("Rename…", Rename),
      may("admin") && opener("Delete…", Delete),
      isForAll && opener("New collection…", NewCollection),
    ),
  );
}

/** @param {{ onClose: () => void }} props */
export function NewCollection({ onClose }) {
  const [text, setText] = useState("");
  /** @param {Client} api */
  async function send(api) {
    const name = text.trim();
    const created = await api.of(name).send("PUT C", { json: {} });
    if (created.status !== 201)
      throw refusal(`There is a collection “${name}” already. Choose another name.`);
    go(linkTo({ collection: name, view: "add" }));
    return undefined;
  }
  return h(
    FormDialog,
    { title: "New collection", action: "Create", send, onClose },
    h("p.muted", "It has its own pictures, vocabulary and tagger."),
    field("Name", textBox(text, setText, { required: true }), NAME_HELP),
  );
}

/**
 * @param {string} from
 * @param {string} to
 * @returns {Send}
 */
const rename = (from, to) => async (api) => {
  await api.of(from).send("POST C/rename", { json: { name: to } });
  go(linkTo({ collection: to, view: "collection" }), { replace: true });
  // A new, empty `default` has taken that name.
  return {
    said: `Renamed “${from}” to “${to}”.`,
    undo: from === "default" ? undefined : rename(to, from),
  };
};

/** @param {{ onClose: () => void }} props */
function Rename({ onClose }) {
  const { name } = usePlace().collection;
  const [text, setText] = useState(name);
  return h(
    FormDialog,
    { title: "Rename this collection", action: "Rename", send: rename(name, text.trim()), onClose },
    h("p.muted", "Links and programs that use its old name stop working."),
    field("Name", textBox(text, setText, { required: true }), NAME_HELP),
  );
}

/** @param {{ onClose: () => void }} props */
function Delete({ onClose }) {
  const { name, counts } = usePlace().collection;
  const [text, setText] = useState("");
  /** @param {Client} api */
  async function send(api) {
    if (text.trim() !== name) throw refusal(`To delete it, type its name: ${name}`);
    await api.send("DELETE C");
    go("./", { replace: true });
    return { said: `Deleted the collection “${name}”.` };
  }
  return h(
    FormDialog,
    { title: "Delete this collection?", action: "Delete", danger: true, send, onClose },
    h(
      "p",
      `Its ${count(counts.images, "picture")}, with their tags, history and models, go for good. Files in an imported folder stay.`,
    ),
    field(`Type “${name}” to confirm`, textBox(text, setText)),
  );
}

/** @param {{ onClose: () => void }} props */
function RemoveMachineTags({ onClose }) {
  /** @type {Send} */
  const send = async (api) => {
    const { removed } = await api.json("DELETE C/machine-tags");
    return { said: `Removed ${count(removed, "machine tag")}.`, undo: sendRetag };
  };
  return h(
    FormDialog,
    { title: "Remove all machine tags?", action: "Remove", danger: true, send, onClose },
    h("p", "Human tags and rejections stay. Retagging brings the machine tags back."),
  );
}
