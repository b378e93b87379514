// Puts the focus and the scroll position where the user expects them after a change of URL.

import { currentParams } from "../../js/router.js";

/** @type {Map<string, number>} */
const scrolled = new Map();
let earlier = currentParams();

export function leave() {
  scrolled.set(earlier.toString(), scrollY);
}

/** @param {boolean} returning Whether by Back or Forward. */
export function arrive(returning) {
  const [from, to] = [earlier, currentParams()];
  earlier = to;
  const differs = (/** @type {string} */ name) => from.get(name) !== to.get(name);
  const isNewScreen = ["collection", "view", "image", "like", "region"].some(differs);
  const main = document.querySelector("main");
  const focused = document.activeElement;
  // The focus goes to the screen, where its keys work, unless the control in use is still there.
  if (focused === document.body || (isNewScreen && focused?.closest("nav:not(.pager)"))) {
    main?.focus({ preventScroll: true });
  }
  const opened = to.has("image") ? null : from.get("image");
  const tile = opened && main?.querySelector(`.results [data-image="${CSS.escape(opened)}"]`);
  if (returning || tile) scrollTo(0, scrolled.get(to.toString()) ?? 0);
  else if (isNewScreen) scrollTo(0, 0);
  if (tile instanceof HTMLElement) tile.focus();
}
