// Starts the page.

import { Problem } from "../js/http.js";
import { acceptFiles } from "../js/parts/files.js";
import { startRouter } from "../js/router.js";
import { render } from "../vendor/preact.js";
import { App } from "./shell/app.js";
import { arrive, leave } from "./shell/arrival.js";
import { watchClicks } from "./state/clicks.js";
import { dropTarget } from "./state/input.js";
import { clearProblem, complain } from "./state/notices.js";
import { drawWith } from "./state/redraw.js";
import { h } from "./ui/h.js";

const page = /** @type {HTMLElement} */ (document.getElementById("page"));
let returns = 0;

const draw = () => render(h(App, { returns }), page);

drawWith(draw);
watchClicks();
acceptFiles(() => dropTarget);
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason instanceof Problem) event.preventDefault();
  const detail = `Something went wrong in this page (${reason}). Reload it, and try again.`;
  complain(reason instanceof Problem ? reason : new Problem({ status: 500, detail }));
});
startRouter((/** @type {{ returning: boolean }} */ { returning }) => {
  returns += Number(returning);
  leave();
  // An effect may change the URL in the middle of a drawing, which must end before the next.
  queueMicrotask(() => {
    clearProblem();
    draw();
    arrive(returning);
  });
});
