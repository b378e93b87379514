// Keeps the API key, and the open request for another one.

/** @import { Problem } from "../../js/http.js" */

import { redraw } from "../state/redraw.js";

// The path keeps apart the keys of servers that share a host.
const SLOT = `tagbridge key ${new URL("./", location.href).pathname}`;

class Keys {
  /** Rises with each change of key, so that nothing read with one key is shown under another. */
  turn = 0;
  /** @type {{ problem?: Problem, answer: PromiseWithResolvers<boolean> } | null} */
  asking = null;

  get current() {
    return sessionStorage.getItem(SLOT) ?? localStorage.getItem(SLOT);
  }

  /**
   * @param {string | null} key
   * @param {boolean} [remember]
   */
  use(key, remember = false) {
    sessionStorage.removeItem(SLOT);
    localStorage.removeItem(SLOT);
    if (key) (remember ? localStorage : sessionStorage).setItem(SLOT, key);
    this.turn += 1;
    redraw();
  }

  /**
   * Resolves to whether there is a new key. Requests that are refused together share one dialog.
   * @param {Problem} [problem]
   */
  ask(problem) {
    this.asking ??= { problem, answer: Promise.withResolvers() };
    redraw();
    return this.asking.answer.promise;
  }

  /** @param {boolean} given */
  stopAsking(given) {
    this.asking?.answer.resolve(given);
    this.asking = null;
    redraw();
  }
}

export const keys = new Keys();
