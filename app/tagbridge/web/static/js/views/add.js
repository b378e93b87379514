// Adding pictures, zips and catalogues, with the fate of each file.

import { fill, h } from "../dom.js";
import { count, megabytes, number } from "../format.js";
import { chooseFiles } from "../parts/files.js";
import { icon } from "../parts/icons.js";
import { picture } from "../parts/picture.js";
import { Progress, jobErrors } from "../parts/progress.js";
import { linkTo } from "../router.js";
import { isOpen, isPicture } from "../uploads.js";

const ROWS_SHOWN = 100;
const REDRAW_MS = 150;

export function addView({ api, collection, uploads, signal }) {
  const take = (files) => uploads.add(collection, files);
  const report = new Report(api, collection, uploads);
  let timer = null;
  const redraw = () => {
    timer = null;
    report.draw();
  };
  uploads.addEventListener("change", () => (timer ??= setTimeout(redraw, REDRAW_MS)), { signal });
  const element = h(
    "div.page.stack",
    h(
      "header",
      h("h1", "Add pictures"),
      h("p.muted", "Each is tagged as it arrives. Keywords inside a file are kept."),
    ),
    h(
      "div.dropzone",
      h("h2", "Drop pictures, folders, a zip or a catalogue"),
      h(
        "p.muted",
        "A catalogue is a CSV or Excel file whose rows name the pictures. It may come before or after them.",
      ),
      h(
        "div.actions",
        h("button.primary", { onclick: chooseFiles({ multiple: true }, take) }, "Choose files"),
        h("button", { onclick: chooseFiles({ webkitdirectory: true }, take) }, "Choose a folder"),
      ),
    ),
    columnSettings(uploads.columns),
    report.element,
  );
  return { title: "Add pictures", element, drop: { hint: "Drop to add", take } };
}

function columnSettings(columns) {
  const field = (name, label) => {
    const oninput = ({ target }) => (columns[name] = target.value.trim());
    return h(
      "label.field",
      label,
      h("input", { value: columns[name], placeholder: "Found automatically", oninput }),
    );
  };
  return h(
    "details",
    { open: Object.values(columns).some(Boolean) },
    h("summary", "Catalogue columns"),
    h(
      "div.pair",
      field("id_column", "Column that names the pictures"),
      field("tags_column", "Column of tags"),
    ),
  );
}

class Report {
  #progress = new Progress(() => this.uploads.stop());
  #summary = h("p", { role: "status" });
  #list = h("ul.uploads", { "aria-label": "Files" });
  /** Each entry's row, with the state that it shows. */
  #rows = new WeakMap();

  constructor(api, collection, uploads) {
    Object.assign(this, { api, collection, uploads });
    this.element = h("section.stack", this.#progress.element, this.#summary, this.#list);
    this.draw();
  }

  draw() {
    const entries = this.uploads.entries.filter(
      (entry) => entry.collection.name === this.collection.name,
    );
    const inState = (state) => entries.filter((entry) => entry.state === state);
    const [failed, done] = [inState("failed"), inState("done")];
    const busy = entries.some(isOpen);
    const ended = failed.length + done.length;
    this.#progress.show(
      "Adding",
      ended,
      entries.length,
      `${number(ended)} of ${count(entries.length, "file")}`,
    );
    this.#progress.element.hidden = !entries.some((entry) => isOpen(entry) && isPicture(entry));
    fill(this.#summary, !busy && ended > 0 && this.#outcome(done, failed));

    const shown = [...failed, ...inState("sending"), ...done.slice(-ROWS_SHOWN).reverse()];
    const rows = new Set(shown.map((entry) => this.#row(entry)));
    // Rows that stay are not moved, so that their buttons keep the focus.
    for (const row of [...this.#list.children]) if (!rows.has(row)) row.remove();
    [...rows].forEach((row, index) => {
      if (this.#list.children[index] !== row)
        this.#list.insertBefore(row, this.#list.children[index] ?? null);
    });
  }

  #outcome(done, failed) {
    return [
      h(
        "strong",
        `${count(done.length, "file")} added`,
        failed.length > 0 && `, ${number(failed.length)} failed`,
        ". ",
      ),
      done.length > 0 &&
        h("a", { href: linkTo({ sort: "-created_at" }) }, "See the newest pictures"),
      failed.length > 1 &&
        h("button.quiet", { onclick: () => this.uploads.retry(failed) }, "Try all again"),
    ];
  }

  #row(entry) {
    let row = this.#rows.get(entry);
    const stage = [entry.state, entry.name, entry.job?.id].join();
    if (row?.stage !== stage || row.problem !== entry.problem) {
      const progress = new Progress(entry.job && (() => this.api.cancel(entry.job)));
      row = { stage, problem: entry.problem, progress, element: this.#build(entry, progress) };
      this.#rows.set(entry, row);
    }
    if (entry.job) row.progress.showJob(entry.job);
    else
      row.progress.show(
        "Sending",
        entry.sent,
        entry.size,
        entry.size && megabytes(entry.sent, entry.size),
      );
    return row.element;
  }

  #build(entry, progress) {
    const { image, job, name, state } = entry;
    const line = (...content) => h("div", h("strong", name), content);
    if (state === "failed") return h("li.failed", h("span.thumb", "!"), line(this.#failure(entry)));
    if (state === "sending") return h("li", h("span.thumb"), line(progress.element));
    if (job) return h("li", h("span.thumb", icon("check")), line(importResult(job)));
    const tags =
      image.status === "pending"
        ? "Stored, and waiting to be tagged"
        : image.tags.map(({ tag }) => tag).join(", ");
    return h(
      "li",
      h("span.thumb", picture(this.collection, image, "thumbnail")),
      h(
        "div",
        h("a.plain", { href: linkTo({ image: image.id }) }, h("strong", name)),
        h("p.muted", tags),
      ),
    );
  }

  #failure(entry) {
    const retry = (label, how) =>
      h("button", { onclick: () => this.uploads.retry([entry], how) }, label);
    if (entry.problem.kind === "conflict" && isPicture(entry)) {
      const choices = [
        retry("Keep both", { rename: true }),
        retry("Replace it", { replace: true }),
      ];
      return [
        h("p.error", "The collection has another picture of this name."),
        h("div.actions", choices),
      ];
    }
    return [h("p.error", entry.problem.message), h("div.actions", retry("Try again"))];
  }
}

function importResult(job) {
  const { images, rows, catalogues } = job.result;
  const facts = [
    images.added && `${count(images.added, "picture")} added`,
    images.updated && `${number(images.updated)} updated`,
    images.moved && `${number(images.moved)} moved`,
    images.missing && `${number(images.missing)} missing`,
    images.duplicates && count(images.duplicates, "duplicate"),
    images.unchanged && `${number(images.unchanged)} unchanged`,
    rows.matched && `${count(rows.matched, "row")} matched`,
    rows.waiting && `${count(rows.waiting, "row")} waiting for a picture`,
    ...catalogues.map(({ id_column: column }) => column && `joined by “${column}”`),
  ];
  return [
    h("p.muted", facts.filter(Boolean).join(" · ") || "Nothing was added"),
    jobErrors(job, { open: true }),
  ];
}
