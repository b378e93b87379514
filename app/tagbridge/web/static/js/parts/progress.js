// Bars: one for work under way, and one for a share such as a confidence.

import { h } from "../../app/ui/h.js";
import { duration, number, percent } from "../format.js";

const JOB_NAMES = {
  import: "Importing",
  tag: "Tagging",
  retag: "Retagging",
  train: "Training",
  edit: "Editing",
  undo: "Undoing",
  duplicates: "Looking for duplicates",
  cells: "Reading the parts of pictures",
};

export const jobName = (job) => JOB_NAMES[job.kind] ?? job.kind;

/** Without a total, the bar only shows that something is happening. */
export function progress(label, state) {
  const { done, total, note, cancel } = state;
  const filled = total ? { key: "known", max: total, value: done } : { key: "unknown" };
  const bar = h("progress", { "aria-label": label, ...filled });
  const button = cancel && h("button.quiet", { type: "button", onclick: cancel }, "Cancel");
  return h("div.progress", h("strong", label), bar, h("span.muted", note), button);
}

export function jobProgress(job, cancel) {
  const handled = job.done + job.failed;
  const notes = [
    job.status === "queued" && "waiting",
    job.total && `${number(handled)} of ${number(job.total)}`,
    job.failed && `${number(job.failed)} failed`,
    job.seconds_left && `about ${duration(job.seconds_left)} left`,
    job.error,
  ];
  const note = notes.filter(Boolean).join(" · ");
  return progress(jobName(job), { done: handled, total: job.total, note, cancel });
}

export function meter(share) {
  return h("span.meter", h("span.track", { style: { "--share": share } }), percent(share));
}
