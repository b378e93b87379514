// The links to each section, and the collection switcher.

import { fill, h } from "./dom.js";
import { Problem } from "./http.js";
import { formDialog } from "./parts/dialog.js";
import { go, linkTo } from "./router.js";

/** Each section's views. Its link opens the first. */
const SECTIONS = {
  Search: [null],
  Add: ["add"],
  Teach: ["review", "train", "vocabulary"],
  Compare: ["compare"],
  Collection: ["collection"],
};

export class Masthead {
  #names = [];

  constructor(api) {
    this.api = api;
  }

  async show(name, view) {
    document.querySelector(".brand").href = linkTo();
    fill(
      document.getElementById("sections"),
      Object.entries(SECTIONS).map(([label, views]) => {
        const current = views.includes(view) && "page";
        return h("a", { href: linkTo({ view: views[0] }), "aria-current": current }, label);
      }),
    );
    if (!this.#names.includes(name)) await this.#loadNames();
    fill(document.getElementById("switcher"), this.#switcher(name, view));
    if (!this.#names.includes(name)) {
      throw new Problem({ status: 404, detail: `There is no collection named “${name}”.` });
    }
  }

  async createCollection() {
    const input = h("input", { required: true, maxlength: 64, autocomplete: "off" });
    const name = () => input.value.trim();
    const created = await formDialog({
      title: "New collection",
      action: "Create",
      body: [
        h("p.muted", "It has its own pictures, vocabulary and tagger."),
        h(
          "label.field",
          "Name",
          input,
          h("small", "Letters, digits, dots, hyphens and underscores."),
        ),
      ],
      submit: () => this.api.collection(name()).put(),
    });
    if (created) go(linkTo({ collection: name(), view: "add" }));
  }

  async #loadNames() {
    this.#names = (await this.api.collections()).map((collection) => collection.name);
  }

  #switcher(name, view) {
    const onchange = ({ target }) => {
      if (target.value) return go(linkTo({ collection: target.value, view }));
      target.value = name;
      return this.createCollection();
    };
    return h(
      "select",
      { id: "collection", "aria-label": "Collection", onchange },
      !this.#names.includes(name) && h("option", { selected: true, disabled: true }, "Choose…"),
      this.#names.map((other) => h("option", { selected: other === name }, other)),
      h("option", { value: "" }, "New collection…"),
    );
  }
}
