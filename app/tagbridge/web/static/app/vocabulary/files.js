// Replacing the vocabulary from a file.

/** @import { Client } from "../api/client.js" */
/** @import { Schemas } from "../api/types" */
/** @import { Outcome } from "../state/changes.js" */

import { useState } from "../../vendor/preact-hooks.js";
import { field, textBox } from "../ui/controls.js";
import { FormDialog } from "../ui/forms.js";
import { h } from "../ui/h.js";

const SKOS_FILE = /\.(ttl|rdf|xml|nt|owl|skos)$/i;

/**
 * What to say of a saved vocabulary. The undo is refused if someone has changed it again.
 * @param {Response} response
 * @param {(api: Client, ifMatch: string | null) => Promise<unknown>} restore
 * @returns {Promise<Outcome>}
 */
export async function saved(response, restore) {
  /** @type {Schemas["VocabularyJob"]} */
  const { warnings } = await response.json();
  return {
    said: ["Saved. The pictures are being retagged.", ...warnings].join(" "),
    stays: warnings.length > 0,
    async undo(api) {
      await restore(api, response.headers.get("ETag"));
      return undefined;
    },
  };
}

/** @param {{ file: File, onClose: () => void }} props */
export function LoadDialog({ file, onClose }) {
  const [language, setLanguage] = useState("");
  const isSkos = SKOS_FILE.test(file.name);
  /** @param {Client} api */
  async function send(api) {
    // History does not cover the vocabulary, so the undo needs a copy. It is never parsed here.
    const earlier = await (await api.send("GET C/vocabulary")).blob();
    const response = await api.send("PUT C/vocabulary", {
      form: { file },
      query: { lang: language.trim() },
    });
    return saved(response, (later, ifMatch) =>
      later.send("PUT C/vocabulary", { body: earlier, ifMatch }),
    );
  }
  return h(
    FormDialog,
    { title: "Replace the vocabulary?", action: "Replace", send, onClose },
    h(
      "p",
      `The words in ${file.name} take the place of ${isSkos ? "all terms" : "all terms and blocked words"}.`,
    ),
    isSkos &&
      field(
        "Language of the tags, such as de or fr",
        textBox(language, setLanguage, { placeholder: "en" }),
      ),
  );
}
