// Asks for a key. The one in use stays until the server has accepted the new one.

/** @import { Problem } from "../../js/http.js" */

import { useRef, useState } from "../../vendor/preact-hooks.js";
import { asProblem, Client, refusal } from "../api/client.js";
import { keys } from "../api/keys.js";
import { checkBox, field } from "../ui/controls.js";
import { FormDialog } from "../ui/forms.js";
import { h } from "../ui/h.js";

/** @param {{ problem?: Problem }} props `problem` is the refusal that led here. */
export function KeyDialog({ problem }) {
  // A password manager may fill the box and send the form before the page is drawn again.
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [remember, setRemember] = useState(false);
  async function send() {
    const key = input.current?.value.trim() ?? "";
    try {
      await new Client({ key }).json("GET /v1/me");
    } catch (error) {
      if (asProblem(error).status !== 401) throw error;
      throw refusal("That key is wrong, or has expired. Check it, or ask for a new one.");
    }
    keys.use(key, remember);
    keys.stopAsking(true);
    return undefined;
  }
  const isMissing = problem?.status === 401;
  const lapsed = "The key that you entered earlier no longer works.";
  const reason = isMissing ? keys.current && lapsed : problem?.message;
  return h(
    FormDialog,
    {
      title: isMissing ? "This server needs a key" : "Use another key",
      action: "Continue",
      send,
      onClose: () => keys.stopAsking(false),
    },
    h("p.muted", reason, " Whoever runs the server can give you one."),
    field(
      "Key",
      h("input", {
        type: "password",
        required: true,
        autocomplete: "current-password",
        ref: input,
      }),
    ),
    checkBox("Remember it on this device", remember, setRemember),
  );
}
