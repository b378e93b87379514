// Offers the collection's tags under a text input, as an ARIA combobox.

import { fill, h } from "../dom.js";
import { number } from "../format.js";

const PAUSE_MS = 120;

/** Wraps `input`, which needs an id. Picking a tag completes the text and submits the form. */
export function withCompletion(collection, input) {
  const list = h("ul.options", {
    id: `${input.id}-options`,
    role: "listbox",
    "aria-label": "Tags",
  });
  let options = [];
  let active = -1;
  let timer;
  let asking;

  function show(found, index = -1) {
    [options, active] = [found, index];
    fill(list, options.map(optionElement));
    list.hidden = !options.length;
    input.setAttribute("aria-expanded", String(options.length > 0));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${list.id}-${index}`);
  }

  function optionElement(option, index) {
    const state = { id: `${list.id}-${index}`, "aria-selected": String(index === active) };
    return h(
      "li",
      { role: "option", ...state, onclick: () => pick(option) },
      h("span", option.tag),
      h("span.muted", number(option.count)),
    );
  }

  function cancel() {
    clearTimeout(timer);
    asking?.abort();
  }

  function close() {
    cancel();
    show([]);
  }

  function pick({ tag, before }) {
    input.value = before + tag;
    input.form.requestSubmit();
  }

  async function suggest() {
    const { signal } = (asking = new AbortController());
    const typed = input.value;
    for (const prefix of unfinishedParts(typed)) {
      const found = await collection.completions(prefix, signal);
      const before = typed.slice(0, -prefix.length);
      if (found.length) return show(found.map((option) => ({ ...option, before })));
    }
    show([]);
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!options.length || event.isComposing) return;
    if (step)
      show(options, (Math.max(active, step > 0 ? -1 : 0) + step + options.length) % options.length);
    else if (event.key === "Enter" && active >= 0) pick(options[active]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  }

  input.setAttribute("role", "combobox");
  input.setAttribute("aria-autocomplete", "list");
  input.setAttribute("aria-controls", list.id);
  input.autocomplete = "off";
  input.addEventListener("input", () => {
    cancel();
    show(options);
    timer = setTimeout(suggest, PAUSE_MS);
  });
  input.addEventListener("keydown", onKey);
  input.addEventListener("blur", close);
  input.addEventListener("focus", () => input.form.addEventListener("submit", close));
  // A click on the list must not take the focus, which would close it first.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  show([]);
  return h("div.completion", input, list);
}

/** What may be the start of a tag: the last phrase, or else its last word. */
function unfinishedParts(text) {
  const phrase = text
    .split(/[,"]/)
    .at(-1)
    .replace(/^\s*-?/, "");
  const word = phrase.split(/\s/).at(-1).replace(/^-/, "");
  return new Set([phrase, word].filter(Boolean));
}
