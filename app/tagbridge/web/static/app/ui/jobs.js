// Cancelling a job, and afterwards its report.

/** @import { Job, Schemas } from "../api/types" */

import { number } from "../../js/format.js";
import { change, undoJob } from "../state/changes.js";
import { useRoute } from "../state/data.js";
import { saveFile } from "../state/downloads.js";
import { button, Fold } from "./controls.js";
import { h } from "./h.js";
import { loaded } from "./layout.js";

/** These outcomes are listed without a click. */
const TELLING = ["failed", "skipped", "left out", "duplicate", "removed", "withdrawn", "kept"];
/** @type {Record<string, string>} */
const OUTCOMES = {
  skipped: "left out",
  "left out": "used in part",
  duplicate: "stored, but a copy",
};

/** @param {Job} job */
export const cancelling = (job) => () =>
  change(`cancel ${job.id}`, async (api) => {
    await api.send("DELETE /v1/jobs/{id}", { at: job.id });
    return { said: "Cancelled. What was done so far stays." };
  });

/**
 * What a job that has ended left out or changed, and why.
 * @param {{ job: Job, ifEmpty?: string }} props
 */
export function JobReport({ job, ifEmpty }) {
  const report = useRoute(
    "GET /v1/jobs/{id}/report",
    { at: job.id, query: { format: "json" } },
    "changes",
  );
  const undo = () => change(`undo ${job.id}`, undoJob(job.id));
  const save = () =>
    saveFile(
      (api) => api.send("GET /v1/jobs/{id}/report", { at: job.id }),
      `${job.kind}-report.csv`,
    );
  return loaded(report, ({ items, undoable }) =>
    h(
      "div.report",
      items.length ? items.map(outcome) : h("p.muted", ifEmpty),
      h(
        "div.actions",
        undoable && button(`Undo this ${job.kind}`, undo),
        items.length > 0 && button("Download the report", save, "quiet"),
      ),
    ),
  );
}

/** @param {Schemas["Outcome"]} group */
function outcome({ outcome: name, count, lines }) {
  const content = () =>
    h(
      "ul.lines",
      { class: name === "failed" ? "errors" : undefined },
      lines.map(({ item, detail }) => h("li", h("strong", item), " ", detail)),
      count > lines.length && h("li.muted", `The report has ${number(count - lines.length)} more.`),
    );
  const text = `${number(count)} ${OUTCOMES[name] ?? name}`;
  const title = name === "failed" ? h("span.error", text) : text;
  return h(Fold, { key: name, title, isOpen: TELLING.includes(name), content });
}
