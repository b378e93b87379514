// The bar that shows a collection's running jobs and the model's download.

import { isUnfinished } from "./api.js";
import { fill, h } from "./dom.js";
import { megabytes } from "./format.js";
import { Problem } from "./http.js";
import { notify } from "./parts/notices.js";
import { Progress, jobName } from "./parts/progress.js";

const BUSY_MS = 1_500;
const IDLE_MS = 15_000;

/** Emits "change" when a job has moved on, so that what is on screen may be out of date. */
export class Activity extends EventTarget {
  #rows = new Map();
  #download = new Progress();
  #timer;

  constructor(api, element) {
    super();
    this.api = api;
    this.element = element;
    document.addEventListener("visibilitychange", () => this.collection && this.refresh());
  }

  watch(collection) {
    if (collection.name === this.collection?.name) return;
    this.collection = collection;
    this.modelReady = false;
    this.state = null;
    this.#rows.clear();
    this.element.hidden = true;
    this.refresh();
  }

  /** Looks at once. Call it after starting a job. */
  async refresh() {
    if (document.hidden) return;
    const { collection } = this;
    let busy = false;
    try {
      const [jobs, models] = await Promise.all([
        collection.jobs(),
        this.modelReady && !this.#rows.size ? [] : collection.models(),
      ]);
      if (collection === this.collection) busy = this.#show(jobs, models);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      // Asking for the key over and over would nag. Other trouble may pass by the next round.
      if (error.status === 401) return;
    }
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.refresh(), busy ? BUSY_MS : IDLE_MS);
  }

  #show(jobs, models) {
    this.#updateJobs(jobs);
    const rows = [
      ...this.#modelRows(models),
      ...[...this.#rows.values()].map((row) => row.element),
    ];
    const shown = [...this.element.children];
    // Replacing rows that stay would take the focus from their Cancel button.
    if (rows.length !== shown.length || rows.some((row, i) => row !== shown[i])) {
      fill(this.element, rows);
    }
    this.element.hidden = !rows.length;
    const state = jobs.map((job) => `${job.id} ${job.status} ${job.done}`).join();
    if (this.state !== null && state !== this.state) this.dispatchEvent(new Event("change"));
    this.state = state;
    return rows.length > 0;
  }

  #updateJobs(jobs) {
    const earlier = this.#rows;
    this.#rows = new Map();
    for (const job of jobs) {
      if (isUnfinished(job)) {
        const row = earlier.get(job.id) ?? new Progress(() => this.#cancel(job));
        this.#rows.set(job.id, row.showJob(job));
      } else if (earlier.has(job.id) && job.status === "failed") {
        notify(`${jobName(job)} failed. ${job.error}`, { error: true });
      }
    }
  }

  #modelRows(models) {
    const own = models.find((model) => model.default);
    const download = models.find((model) => model.download)?.download;
    if (own) this.modelReady = own.ready && !download;
    if (download) {
      const { done, total } = download;
      const note = `${megabytes(done, total)}. This happens once.`;
      return [this.#download.show("Downloading the model", done, total, note).element];
    }
    return own && !own.ready ? [h("p", h("strong", "Tagging has to wait. "), own.detail)] : [];
  }

  async #cancel(job) {
    await this.api.cancel(job);
    await this.refresh();
  }
}
