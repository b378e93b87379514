// A modal form.

import { fill, h, oneAtATime, submitting } from "../dom.js";
import { Problem } from "../http.js";

/** Resolves to false if cancelled. If `submit` fails, the dialog stays open and shows why. */
export function formDialog({ title, body, action, danger = false, submit = () => {} }) {
  const error = h("p.error", { role: "alert" });
  const finish = oneAtATime(async () => {
    try {
      await submit();
      dialog.close("done");
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      fill(error, problem.message);
    }
  });
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h(
      "form.stack",
      { onsubmit: submitting(finish) },
      h("h2", title),
      body,
      error,
      h(
        "div.actions",
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h(danger ? "button.danger" : "button.primary", action),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}
