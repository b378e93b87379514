// An image's tags, and the ways to confirm, reject, remove and add one.

import { fill, h, oneAtATime, singleClicks, submitting } from "../dom.js";
import { withCompletion } from "../parts/completion.js";
import { iconButton } from "../parts/icons.js";
import { announce } from "../parts/notices.js";
import { meter } from "../parts/progress.js";
import { linkTo } from "../router.js";

const ANCESTORS_SHOWN = 3;
const NO_SUGGESTIONS = { ready: "No suggestions.", pending: "It is waiting to be tagged." };

export class TagEditor {
  #input = h("input", { id: "new-tag", placeholder: "Add a tag", "aria-label": "Add a tag" });
  #human = h("ul.tags");
  #machine = h("div");
  #rejected = h("section");
  #concepts = new Map();
  /** The suggestion that the keys act on. */
  #cursor = 0;

  shortcuts = {
    j: () => this.#move(1),
    k: () => this.#move(-1),
    y: () => this.#decide("add_tags", "Confirmed"),
    n: () => this.#decide("reject_tags", "Rejected"),
    a: () => this.#input.focus(),
  };

  constructor(collection, image) {
    this.collection = collection;
    this.image = image;
    const leaveInput = (event) => {
      if (event.key !== "Escape" || event.defaultPrevented) return;
      event.stopPropagation();
      this.#focus();
    };
    const form = h(
      "form.inline",
      { onsubmit: submitting(() => this.#add()), onkeydown: leaveInput },
      withCompletion(collection, this.#input),
      h("button", "Add"),
    );
    this.element = h(
      "div.stack.tag-editor",
      { tabindex: -1 },
      h("section", { "aria-label": "Human tags" }, h("h2.label", "Human tags"), this.#human, form),
      h("section", { "aria-label": "Machine tags" }, h("h2.label", "Machine tags"), this.#machine),
      this.#rejected,
    );
    singleClicks(this.element);
    this.#render();
  }

  get #suggestions() {
    return this.image.tags.filter((tag) => tag.source === "machine");
  }

  #render() {
    const { tags, rejected_tags: rejected, status, error } = this.image;
    const suggestions = this.#suggestions;
    this.#cursor = Math.max(0, Math.min(this.#cursor, suggestions.length - 1));
    fill(
      this.#human,
      tags.filter((tag) => tag.source === "human").map((tag) => this.#humanRow(tag)),
    );
    fill(
      this.#machine,
      suggestions.length
        ? h(
            "ul.tags",
            suggestions.map((tag, index) => this.#machineRow(tag, index)),
          )
        : h("p.muted", NO_SUGGESTIONS[status] ?? error),
    );
    this.#rejected.hidden = !rejected.length;
    fill(
      this.#rejected,
      h("h2.label", "Rejected"),
      h(
        "ul.chips",
        rejected.map((tag) => this.#rejectedChip(tag)),
      ),
    );
  }

  #humanRow(tag) {
    const remove = () => this.#edit("remove_tags", tag.tag, "Removed");
    return h("li.human", this.#name(tag), iconButton("cross", `Remove ${tag.tag}`, remove));
  }

  #machineRow(tag, index) {
    return h(
      "li",
      { "aria-current": index === this.#cursor && "true" },
      this.#name(tag),
      meter(tag.confidence),
      iconButton("check", `Confirm ${tag.tag}`, () => this.#edit("add_tags", tag.tag, "Confirmed")),
      iconButton("cross", `Reject ${tag.tag}`, () =>
        this.#edit("reject_tags", tag.tag, "Rejected"),
      ),
    );
  }

  #rejectedChip(tag) {
    const restore = () => this.#edit("remove_tags", tag, "Restored");
    return h("li.chip", h("s", tag), iconButton("undo", `Restore ${tag}`, restore));
  }

  /** The tag, over its ancestors. Each of them finds the pictures under it. */
  #name({ tag }) {
    const link = (word) => h("a.plain", { href: linkTo({ tag: word }) }, word);
    const line = h("span.ancestors");
    if (!this.#concepts.has(tag)) {
      this.#concepts.set(
        tag,
        this.collection.concept(tag).catch(() => ({ ancestors: [] })),
      );
    }
    this.#concepts.get(tag).then(({ ancestors }) => {
      line.title = ancestors.join(" · ");
      fill(
        line,
        ancestors.slice(0, ANCESTORS_SHOWN).map((word, index) => [index > 0 && " · ", link(word)]),
      );
    });
    return h("span.name", link(tag), line);
  }

  #move(step) {
    this.#cursor += step;
    this.#render();
    this.#focus();
    const row = this.#machine.querySelector("[aria-current]");
    row?.scrollIntoView({ block: "nearest" });
    if (row) announce(this.#suggestions[this.#cursor].tag);
  }

  /** A second key press waits for the first, since the user has not yet seen what it would hit. */
  #decide = oneAtATime(async (list, verb) => {
    const chosen = this.#suggestions[this.#cursor];
    if (chosen) await this.#edit(list, chosen.tag, verb);
  });

  async #add() {
    const typed = this.#input.value;
    if (!typed.trim()) return;
    this.#input.value = "";
    try {
      await this.#edit("add_tags", typed, "Added");
    } catch (problem) {
      this.#input.value ||= typed;
      throw problem;
    }
  }

  async #edit(list, tag, verb) {
    const edited = await this.collection.edit(this.image.id, { [list]: [tag] });
    // Replies to quick clicks may arrive out of order.
    if (new Date(edited.updated_at) >= new Date(this.image.updated_at)) this.image = edited;
    this.#render();
    this.#focus({ onlyIfLost: true });
    const next = this.#suggestions[this.#cursor];
    announce(`${verb} ${tag}.${next ? ` Next: ${next.tag}.` : ""}`);
  }

  #focus({ onlyIfLost = false } = {}) {
    if (!onlyIfLost || document.activeElement === document.body) {
      this.element.focus({ preventScroll: true });
    }
  }
}
