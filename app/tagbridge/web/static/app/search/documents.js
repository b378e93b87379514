// Text documents: as results, and the form that writes one.

/** @import { Result } from "../api/types" */
/** @import { Client } from "../api/client.js" */

import { asProblem, refusal } from "../api/client.js";
import { draft } from "../state/drafts.js";
import { usePlace } from "../state/place.js";
import { field, split, textArea, textBox } from "../ui/controls.js";
import { FormDialog, Opener } from "../ui/forms.js";
import { h } from "../ui/h.js";
import { reasons } from "./reasons.js";

const OPENING = 240;

/** @typedef {{ id: string, title: string, text: string, tags: string[] }} Written */

/** @param {{ result: Extract<Result, { kind: "document" }> }} props */
export function DocumentCard({ result }) {
  const { may } = usePlace();
  const { id, title } = result;
  const text = "text" in result ? result.text : "";
  const tags = result.tags.filter(({ source }) => source === "human").map(({ tag }) => tag);
  const isLong = text.length > OPENING;
  /** @param {Client} api */
  async function remove(api) {
    await api.send("DELETE C/documents/{id}", { at: id });
    return { said: `Deleted “${title || id}”.` };
  }
  return h(
    "li.document",
    h("h2", title || id),
    reasons(result),
    h("p", text.slice(0, OPENING), isLong && "…"),
    isLong && h("details", h("summary", "Read all"), h("p", text)),
    may("write") &&
      h(
        "div.actions",
        h(Opener, {
          label: "Edit…",
          kind: "quiet",
          dialog: (onClose) => h(DocumentDialog, { stored: { id, title, text, tags }, onClose }),
        }),
        h(Opener, {
          label: "Delete…",
          kind: "quiet",
          dialog: (onClose) =>
            h(
              FormDialog,
              {
                title: "Delete this document?",
                action: "Delete",
                danger: true,
                send: remove,
                onClose,
              },
              h("p", `“${title || id}” leaves the collection for good.`),
            ),
        }),
      ),
  );
}

/** @param {{ stored?: Written, onClose: () => void }} props Without `stored`, it is a new one. */
export function DocumentDialog({ stored, onClose }) {
  const blank = { id: "", title: "", text: "", ...stored, tags: stored?.tags.join("; ") ?? "" };
  const [typed, keep] = draft(`document ${blank.id}`, blank);
  /** @param {Client} api */
  async function send(api) {
    const id = typed.id.trim();
    if (!stored) await refuseTaken(api, id);
    await put(api, { ...typed, id, tags: split(typed.tags, ";") });
    keep(undefined);
    /** @param {Client} later */
    async function undo(later) {
      await (stored ? put(later, stored) : later.send("DELETE C/documents/{id}", { at: id }));
      return undefined;
    }
    return { said: "Saved the document.", undo };
  }
  return h(
    FormDialog,
    {
      title: stored ? "Edit the document" : "New document",
      action: "Save",
      wide: true,
      send,
      onClose,
    },
    !stored &&
      field(
        "Id",
        textBox(typed.id, (id) => keep({ ...typed, id }), { required: true }),
      ),
    field(
      "Title",
      textBox(typed.title, (title) => keep({ ...typed, title })),
    ),
    field(
      "Text",
      textArea(typed.text, (text) => keep({ ...typed, text }), 8),
    ),
    field(
      "Tags",
      textBox(typed.tags, (tags) => keep({ ...typed, tags })),
      "With semicolons between them.",
    ),
  );
}

/**
 * @param {Client} api
 * @param {Written} document
 */
const put = (api, { id, ...json }) => api.send("PUT C/documents/{id}", { at: id, json });

/**
 * @param {Client} api
 * @param {string} id
 */
async function refuseTaken(api, id) {
  if (/(^|\/)\.{0,2}(\/|$)/.test(id)) throw refusal("No part of an id may be empty, “.” or “..”.");
  try {
    await api.send("GET C/documents/{id}", { at: id });
  } catch (error) {
    if (asProblem(error).status === 404) return;
    throw error;
  }
  throw refusal(`There is a document “${id}” already. Choose another id.`);
}
