// Keeps the API key, and asks for it when the server wants one.

import { h } from "./dom.js";
import { formDialog } from "./parts/dialog.js";

export class Keys {
  #asking = null;

  /** `root` keeps apart the keys of servers that share a host. */
  constructor(root) {
    this.slot = `tagbridge key ${root.pathname}`;
  }

  get current() {
    return sessionStorage.getItem(this.slot) ?? localStorage.getItem(this.slot);
  }

  forget() {
    sessionStorage.removeItem(this.slot);
    localStorage.removeItem(this.slot);
  }

  /** Requests that are refused at the same time share one dialog. */
  ask(problem) {
    this.#asking ??= this.#prompt(problem).finally(() => (this.#asking = null));
    return this.#asking;
  }

  async #prompt(problem) {
    const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
    const remember = h("input", { type: "checkbox" });
    const given = await formDialog({
      title: problem.status === 403 ? "This needs the full key" : "This server needs a key",
      action: "Continue",
      body: [
        h("p.muted", this.#reason(problem)),
        h("label.field", "Key", key),
        h("label.check", remember, "Remember it on this device"),
      ],
    });
    if (given) {
      this.forget();
      (remember.checked ? localStorage : sessionStorage).setItem(this.slot, key.value.trim());
    }
    return given;
  }

  #reason(problem) {
    if (problem.status === 403) return "Your key may search and view, but not change or download.";
    return this.current ? "That key is wrong. Try again." : "Whoever runs it can give you one.";
  }
}
