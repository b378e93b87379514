// Bars: one for work under way, and one for a share such as a confidence.

import { fill, h } from "../dom.js";
import { duration, number, percent } from "../format.js";

const JOB_NAMES = {
  import: "Importing",
  tag: "Tagging",
  retag: "Retagging",
  train: "Training",
  edit: "Editing",
  undo: "Undoing",
  duplicates: "Looking for duplicates",
};

export const jobName = (job) => JOB_NAMES[job.kind] ?? job.kind;

export class Progress {
  #label = h("strong");
  #bar = h("progress");
  #note = h("span.muted");

  constructor(cancel) {
    const button = cancel && h("button.quiet", { onclick: cancel }, "Cancel");
    this.element = h("div.progress", this.#label, this.#bar, this.#note, button);
  }

  /** Without a total, the bar only shows that something is happening. */
  show(label, done, total, note) {
    fill(this.#label, label);
    fill(this.#note, note);
    this.#bar.ariaLabel = label;
    if (total) Object.assign(this.#bar, { max: total, value: done });
    else this.#bar.removeAttribute("value");
    return this;
  }

  showJob(job, label = jobName(job)) {
    const handled = job.done + job.failed;
    const notes = [
      job.status === "queued" && "waiting",
      job.total && `${number(handled)} of ${number(job.total)}`,
      job.failed && `${number(job.failed)} failed`,
      job.seconds_left && `about ${duration(job.seconds_left)} left`,
      job.error,
    ];
    return this.show(label, handled, job.total, notes.filter(Boolean).join(" · "));
  }
}

/** Each item that a job could not handle, with the cause. */
export function jobErrors({ failed, errors }, { open = false } = {}) {
  if (!failed) return null;
  const lines = errors.map(({ item, cause }) => h("li", h("strong", item), " ", cause));
  const more =
    failed > errors.length && h("li.muted", `and ${number(failed - errors.length)} more`);
  return h(
    "details",
    { open },
    h("summary.error", `${number(failed)} failed`),
    h("ul.errors", lines, more),
  );
}

export function meter(share) {
  return h("span.meter", h("span.track", { "--share": share }), percent(share));
}
