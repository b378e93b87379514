// Saves what the server sends as a file. A plain link cannot, because it would not carry the key.

import { download } from "../../js/dom.js";
import { asProblem, Client, refusal } from "../api/client.js";
import { guardClick } from "./clicks.js";
import { clearProblem, complain } from "./notices.js";

/**
 * @param {(api: Client) => Promise<Response>} request
 * @param {string} name
 */
export async function saveFile(request, name) {
  guardClick();
  clearProblem();
  try {
    const response = await request(new Client({ asksForKey: true }));
    const blob = await response.blob().catch(() => {
      throw refusal("The download broke off, so nothing was saved. Try again.");
    });
    download(blob, name);
  } catch (error) {
    complain(asProblem(error));
  }
}
