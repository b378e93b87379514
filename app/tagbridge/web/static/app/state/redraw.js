// The page is drawn as a whole from the URL and the loaded data. Whatever changes those calls this.

/** @type {(() => void) | null} */
let draw = null;
let isDue = false;

/** @param {() => void} drawPage */
export function drawWith(drawPage) {
  draw = drawPage;
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw?.();
  });
}
