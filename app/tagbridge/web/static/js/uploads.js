// The queue of files on their way to the server. It keeps going while other views are shown.

import { Problem } from "./http.js";

const AT_ONCE = 3;
const ARCHIVE = /\.zip$/i;
const CATALOGUE = /\.(csv|tsv|txt|xlsx|jsonl)$/i;

/**
 * Emits "change". Each entry has `collection`, `file`, `name` and a `state`: "waiting", "sending",
 * "done" or "failed". It gains an `image` or a `job`, or else a `problem`.
 */
export class Uploads extends EventTarget {
  entries = [];
  /** `id_column` and `tags_column` for catalogues, where the server cannot tell. */
  columns = {};
  #queue = Promise.resolve();

  constructor(api, activity) {
    super();
    this.api = api;
    this.activity = activity;
    addEventListener("beforeunload", (event) => {
      if (this.entries.some((entry) => isOpen(entry) && !entry.job)) event.preventDefault();
    });
  }

  /** `files` is a list of `{ file, name }`. The name becomes the id, by which catalogues find it. */
  add(collection, files) {
    const added = files.map((file) => ({ ...file, collection }));
    this.entries = this.entries.concat(added);
    this.#enqueue(added);
  }

  retry(entries, { replace = false, rename = false } = {}) {
    for (const entry of entries) {
      Object.assign(entry, { replace, name: rename ? nextName(entry.name) : entry.name });
    }
    this.#enqueue(entries);
  }

  /** Drops the files that have not started. */
  stop() {
    for (const entry of this.entries) if (entry.state === "waiting") entry.state = "dropped";
    this.entries = this.entries.filter((entry) => entry.state !== "dropped");
    this.dispatchEvent(new Event("change"));
  }

  #enqueue(entries) {
    for (const entry of entries)
      Object.assign(entry, { state: "waiting", problem: null, job: null });
    this.dispatchEvent(new Event("change"));
    const named = (pattern) => entries.filter((entry) => pattern.test(entry.name));
    this.#queue = this.#queue.then(async () => {
      const pictures = entries.filter(isPicture).values();
      await Promise.all(Array.from({ length: AT_ONCE }, () => this.#sendEach(pictures)));
      // Catalogues go last: the pictures' names show which column holds the ids.
      await this.#sendEach([...named(ARCHIVE), ...named(CATALOGUE)]);
      this.activity.refresh();
    });
  }

  async #sendEach(entries) {
    for (const entry of entries) {
      if (entry.state !== "waiting") continue;
      this.#update(entry, { state: "sending" });
      try {
        await (isPicture(entry) ? this.#sendPicture(entry) : this.#import(entry));
        this.#update(entry, { state: "done" });
      } catch (problem) {
        this.#update(entry, { state: "failed", problem });
        if (problem.status === 401 || problem.status === 403) this.#failWaiting(problem);
      }
    }
  }

  async #sendPicture(entry) {
    const { collection, file, name, replace = false } = entry;
    try {
      entry.image = await collection.upload(file, name, { replace, wait: true });
    } catch (problem) {
      if (problem.kind !== "model-unavailable") throw problem;
      // Stored now, and tagged by a job once the model is there.
      entry.image = await collection.upload(file, name, { replace, wait: false });
    }
  }

  async #import(entry) {
    const onSent = (sent, size) => this.#update(entry, { sent, size });
    const started = await entry.collection.import(entry.file, this.columns, onSent);
    entry.job = await this.api.follow(started, (job) => this.#update(entry, { job }));
    if (entry.job.status !== "succeeded") {
      throw new Problem({ detail: entry.job.error ?? "The import was cancelled." });
    }
  }

  /** Without the full key, each further file would only ask for it again. */
  #failWaiting(problem) {
    for (const entry of this.entries) {
      if (entry.state === "waiting") this.#update(entry, { state: "failed", problem });
    }
  }

  #update(entry, changes) {
    Object.assign(entry, changes);
    this.dispatchEvent(new Event("change"));
  }
}

export const isOpen = ({ state }) => state === "waiting" || state === "sending";
export const isPicture = ({ name }) => !ARCHIVE.test(name) && !CATALOGUE.test(name);

/** "a.jpg" gives "a (2).jpg", and that gives "a (3).jpg". */
function nextName(name) {
  const [, stem, copy = 1, suffix = ""] = name.match(/^(.*?)(?: \((\d+)\))?(\.[^./]*)?$/s);
  return `${stem} (${Number(copy) + 1})${suffix}`;
}
