// The URL's query holds the whole state, so that Back, reloading and shared links all work.

import { pairs } from "./http.js";

export function currentParams() {
  return new URLSearchParams(location.search);
}

/** A link to a fresh state in the current collection. Without `view`, it is a search. */
export function linkTo(state = {}) {
  return changed(new URLSearchParams(), {
    collection: currentParams().get("collection"),
    as: currentParams().get("as"),
    ...state,
  });
}

/** A link to `params` with some replaced. Null removes one, and a list repeats it. */
export function changed(params, changes) {
  const next = new URLSearchParams(params);
  for (const name of Object.keys(changes)) next.delete(name);
  for (const [name, value] of pairs(changes)) next.append(name, value);
  return next.size ? `?${next}` : "./";
}

export function go(link, { replace = false } = {}) {
  const same = new URL(link, location).href === location.href;
  history[replace || same ? "replaceState" : "pushState"](null, "", link);
  dispatchEvent(new Event("route"));
}

/** Calls `render` now and on each change. `returning` is true for Back and Forward. */
export function startRouter(render) {
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => render({ returning: true }));
  addEventListener("route", () => render({ returning: false }));
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    const plain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (plain && link?.origin === location.origin && link.pathname === location.pathname) {
      event.preventDefault();
      go(link.href, { replace: link.hasAttribute("data-replace") });
    }
  });
  return render({ returning: false });
}
