// A text box that offers the collection's tags, as an ARIA combobox.

/** @import { Ref } from "preact" */

import { number } from "../../js/format.js";
import { Problem } from "../../js/http.js";
import { useEffect, useId, useState } from "../../vendor/preact-hooks.js";
import { Client } from "../api/client.js";
import { h } from "./h.js";

const PAUSE_MS = 120;
const OFFERED = 8;

/** @typedef {{ tag: string, count: number, text: string }} Option `text` is the box's, once picked. */

/**
 * @param {object} props
 * @param {string} props.label
 * @param {string} props.value
 * @param {(text: string) => void} props.onText
 * @param {(text: string) => void} [props.onPick] By default, the same as typing.
 * @param {string} [props.placeholder]
 * @param {boolean} [props.isQuery] Whether only the end of the text is completed.
 * @param {Ref<HTMLInputElement>} [props.inputRef]
 */
export function TagBox({ label, value, onText, onPick = onText, placeholder, isQuery, inputRef }) {
  const id = useId();
  const [typed, setTyped] = useState("");
  const [found, setFound] = useState(/** @type {Option[]} */ ([]));
  const [active, setActive] = useState(-1);
  const options = typed && typed === value ? found : [];

  useEffect(() => {
    if (!typed) return setFound([]);
    const asking = new AbortController();
    const timer = setTimeout(async () => {
      const offered = await suggest(typed, isQuery, asking.signal);
      if (!asking.signal.aborted) setFound(offered);
    }, PAUSE_MS);
    return () => {
      clearTimeout(timer);
      asking.abort();
    };
  }, [typed, isQuery]);

  /** @param {string} text The empty text closes the list. */
  function offerFor(text) {
    setTyped(text);
    setActive(-1);
  }

  /** @param {Option} option */
  function pick({ text }) {
    offerFor("");
    onPick(text);
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.isComposing) return;
    const [chosen, size] = [options[active], options.length];
    if (event.key === "Enter" && !chosen) return offerFor("");
    if (!size) return;
    if (event.key === "ArrowDown") setActive((active + 1) % size);
    else if (event.key === "ArrowUp") setActive((Math.max(active, 0) + size - 1) % size);
    else if (event.key === "Enter" && chosen) pick(chosen);
    else if (event.key === "Escape") offerFor("");
    else return;
    event.preventDefault();
  }

  const input = h("input", {
    ref: inputRef,
    type: "text",
    role: "combobox",
    value,
    placeholder,
    autocomplete: "off",
    enterkeyhint: isQuery ? "search" : "done",
    "aria-label": label,
    "aria-autocomplete": "list",
    "aria-controls": id,
    "aria-expanded": options.length > 0,
    "aria-activedescendant": options[active] ? `${id}-${active}` : undefined,
    onInput: (/** @type {{ currentTarget: HTMLInputElement }} */ { currentTarget }) => {
      offerFor(currentTarget.value);
      onText(currentTarget.value);
    },
    onKeyDown,
    onBlur: () => offerFor(""),
  });
  const items = options.map((option, index) =>
    h(
      "li",
      {
        id: `${id}-${index}`,
        role: "option",
        "aria-selected": index === active,
        onClick: (/** @type {Event} */ event) => {
          event.preventDefault(); // In a label, the click would go on to the box.
          pick(option);
        },
      },
      h("span", option.tag),
      h("span.muted", number(option.count)),
    ),
  );
  // A click on the list must not take the focus, which would close it first.
  const onMouseDown = (/** @type {Event} */ event) => event.preventDefault();
  return h(
    "div.completion",
    input,
    h(
      "ul.options",
      { id, role: "listbox", "aria-label": "Tags", hidden: !items.length, onMouseDown },
      items,
    ),
  );
}

/**
 * @param {string} typed
 * @param {boolean | undefined} isQuery
 * @param {AbortSignal} signal
 * @returns {Promise<Option[]>}
 */
async function suggest(typed, isQuery, signal) {
  try {
    for (const part of isQuery ? endsOf(typed) : [typed]) {
      const query = { contains: part, limit: OFFERED };
      const { items } = await new Client().json("GET C/tags", { query, signal });
      const before = typed.slice(0, -part.length);
      if (items.length) return items.map(({ tag, count }) => ({ tag, count, text: before + tag }));
    }
  } catch (error) {
    // Typing works without offers, and sending the text will name what is wrong.
    if (!(error instanceof Problem || signal.aborted)) throw error;
  }
  return [];
}

/**
 * What may be the start of a tag: the last phrase, or else its last word.
 * @param {string} text
 */
function endsOf(text) {
  const phrase = text.replace(/^.*[,"]/, "").replace(/^\s*-?/, "");
  const word = phrase.replace(/^.*\s/, "").replace(/^-/, "");
  return new Set([phrase, word].filter(Boolean));
}
