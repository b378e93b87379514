// Ways to tell the user something.

import { fill, h } from "../dom.js";
import { Problem } from "../http.js";
import { iconButton } from "./icons.js";

const SHOWN_MS = 5_000;

/** A note at the foot of the window. An error stays until it is dismissed or replaced. */
export function notify(text, { error = false, stays = error } = {}) {
  const notice = h(
    error ? "div.notice.failure" : "div.notice",
    h("p", text),
    iconButton("cross", "Dismiss", () => notice.remove()),
  );
  fill(document.getElementById("notices"), notice);
  if (!stays) setTimeout(() => notice.remove(), SHOWN_MS);
}

/** For screen readers only: says what sighted users see happen. */
export function announce(text) {
  fill(document.getElementById("announcer"), text);
}

/** What stands where there is nothing else to show. */
export function message(level, title, text, ...actions) {
  return h("section.message", h(level, title), h("p", text), h("div.actions", actions));
}

/** Shows each Problem that nobody caught, so that event handlers can simply await the API. */
export function reportProblems() {
  addEventListener("unhandledrejection", (event) => {
    const { reason } = event;
    if (reason instanceof Problem) notify(reason.message, { error: true });
    if (reason instanceof Problem || reason?.name === "AbortError") event.preventDefault();
  });
}
