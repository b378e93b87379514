// Describes elements for Preact. A string always becomes a text node, never markup.

/** @import { H } from "./types" */

import { createElement } from "../../vendor/preact.js";

/**
 * `h("a.button", { href }, "Open")` or `h(Component, props)`. An element needs no attributes.
 * Unlike a template, this lets the type check see every attribute and prop.
 * @type {H}
 */
export const h = (/** @type {any} */ type, /** @type {any[]} */ ...rest) => {
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  if (typeof type !== "string") return createElement(type, props, ...rest);
  const [tag = "", ...classes] = type.split(".");
  const all = [...classes, props.class].filter(Boolean).join(" ");
  return createElement(tag, { ...props, class: all || undefined }, ...rest);
};
