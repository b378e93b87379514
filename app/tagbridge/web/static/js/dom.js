// Builds elements. A string always becomes a text node, so users' text can never become markup.

/**
 * h("a.button", { href, onclick }, "Open"). The attributes may be left out.
 * Children may be nested lists; null, undefined and false are skipped.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  const present = (child) => child !== null && child !== undefined && child !== false;
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

/** A submit handler that keeps the browser on the page. */
export function submitting(action) {
  return (event) => {
    event.preventDefault();
    return action(event);
  };
}

/** A keydown handler from `{ y: confirm, ArrowLeft: previous }`. It leaves typing alone. */
export function shortcuts(actions) {
  return (event) => {
    const typing = event.target.matches("input, textarea, select");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const action = actions[event.key] ?? actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    return action();
  };
}

/** Ignores calls while an earlier one is still at work, so that nothing is sent twice. */
export function oneAtATime(action) {
  let busy = false;
  return async (...values) => {
    if (busy) return;
    busy = true;
    try {
      await action(...values);
    } finally {
      busy = false;
    }
  };
}

const DOUBLE_CLICK = { ms: 500, pixels: 8 };

/**
 * Drops the second click of a double click inside `element`. The first may have put something new
 * under the pointer, which the user has not seen yet.
 */
export function singleClicks(element) {
  let first = null;
  const check = (click) => {
    if (!click.detail) return; // A key pressed the button.
    const isSecond =
      first &&
      click.timeStamp - first.timeStamp < DOUBLE_CLICK.ms &&
      Math.hypot(click.clientX - first.clientX, click.clientY - first.clientY) < DOUBLE_CLICK.pixels;
    if (isSecond) {
      click.preventDefault();
      click.stopPropagation();
    } else {
      first = click;
    }
  };
  element.addEventListener("click", check, { capture: true });
}

export function download(blob, name) {
  const url = URL.createObjectURL(blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
