// Draws the note at the foot of the window.

import { iconButton } from "../../js/parts/icons.js";
import { isDisconnected } from "../state/data.js";
import { announcement, notice, notify } from "../state/notices.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/h.js";

export function Notices() {
  const shown = notice
    ? h(
        "div.notice",
        { class: notice.problem && "failure" },
        h("p", notice.text),
        notice.undo && button("Undo", notice.undo),
        iconButton("cross", "Dismiss", () => notify(null)),
      )
    : isDisconnected() &&
      h("div.notice.plain", h("p", "The server does not answer. Trying again…"));
  return [
    h("div", { id: "notices", "aria-live": "polite" }, shown),
    h("div.unseen", { "aria-live": "polite" }, announcement),
  ];
}
