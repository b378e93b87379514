// Drops the second click of a double click. The first may have put something new under the
// pointer, which the user has not seen yet.

const DOUBLE_CLICK = { ms: 500, pixels: 8 };

/** @type {MouseEvent | null} */
let latest = null;
/** @type {MouseEvent | null} */
let guarded = null;

/** Call it while handling a click whose repetition would do harm. */
export function guardClick() {
  guarded = latest;
}

export function watchClicks() {
  addEventListener("click", check, { capture: true });
  addEventListener("keydown", () => (latest = null), { capture: true });
  // Text that was typed or pasted in between makes it a new click.
  addEventListener("beforeinput", () => (guarded = null), { capture: true });
}

/** @param {MouseEvent} click */
function check(click) {
  if (!click.detail) return; // A key pressed the button.
  const first = guarded;
  const isSecond =
    first &&
    // The system counts a slower pair as a double click if the user has set it so.
    (click.timeStamp - first.timeStamp < DOUBLE_CLICK.ms ||
      (click.detail === 2 && first.detail === 1 && first === latest)) &&
    Math.hypot(click.clientX - first.clientX, click.clientY - first.clientY) < DOUBLE_CLICK.pixels;
  if (isSecond) {
    click.preventDefault();
    click.stopPropagation();
  } else {
    latest = click;
  }
}
