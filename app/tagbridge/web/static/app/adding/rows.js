// One file, folder or catalogue in the list of what was added.

/** @import { ImportResult, Job } from "../api/types" */
/** @import { Child } from "../ui/types" */
/** @import { Entry } from "./queue.js" */

import { count, megabytes, number } from "../../js/format.js";
import { icon } from "../../js/parts/icons.js";
import { jobProgress, progress } from "../../js/parts/progress.js";
import { linkTo } from "../../js/router.js";
import { isUnfinished } from "../api/client.js";
import { guardClick } from "../state/clicks.js";
import { useJobs } from "../state/work.js";
import { button } from "../ui/controls.js";
import { Frame } from "../ui/frame.js";
import { h } from "../ui/h.js";
import { cancelling, JobReport } from "../ui/jobs.js";
import { cataloguesIn, nextName } from "./parcels.js";
import { add, drop, entries, resend } from "./queue.js";

const CATALOGUES_OFFERED = 5;

/** @param {Job} job */
export const importResult = ({ result }) => (result && "images" in result ? result : null);

/** @param {number} n */
export const copies = (n) => `${number(n)} ${n === 1 ? "copy" : "copies"}`;

/** @param {{ entry: Entry }} props */
export function Row({ entry }) {
  const { name, state, job, stored, sent, kind } = entry;
  /** @type {(mark: Child, ...content: Child[]) => ReturnType<typeof h>} */
  const row = (mark, ...content) =>
    h(
      "li",
      { class: state },
      h("span.thumb.holder", mark),
      h("div", h("strong", name), ...content),
    );
  if (state === "failed") return row("!", failure(entry));
  if (state === "undone") return row(icon("undo"), h("p.muted", "Undone."));
  if (kind === "clutter") return row("–", h("p.muted", "Left out: it is a hidden or system file."));
  if (state === "sending") {
    const note = sent && megabytes(sent.done, sent.total);
    return row(
      null,
      job
        ? jobProgress(job, cancelling(job))
        : progress(sent || kind !== "folder" ? "Sending" : "Reading", { ...sent, note }),
    );
  }
  if (job) return row(entry.options.dry_run ? "?" : icon("check"), h(Imported, { entry, job }));
  if (!stored) return null;
  const { image, copyOf, event } = stored;
  const tags =
    image.status === "pending"
      ? "Stored, and waiting to be tagged"
      : image.tags.map(({ tag }) => tag).join(", ");
  return h(
    "li",
    h("span.thumb.holder", h(Frame, { picture: image, size: "thumbnail" })),
    h(
      "div",
      h("a.plain", { href: linkTo({ image: image.id }) }, h("strong", name)),
      copyOf &&
        h(
          "p",
          "Stored, but it is a copy of ",
          h("a", { href: linkTo({ image: copyOf }) }, copyOf),
          ".",
        ),
      !event && h("p", "It was there already. If its stored file was lost, it is back."),
      h("p.muted", tags),
      image.warnings?.map((warning) => h("p", warning)),
    ),
  );
}

/** @param {Entry} entry */
function failure(entry) {
  const { problem, kind, name, job } = entry;
  if (problem?.kind === "conflict" && kind === "picture") {
    return [
      h("p.error", "The collection has another picture of this name."),
      h(
        "div.actions",
        button("Keep both", () => resend([entry], { name: nextName(name) })),
        button("Replace it", () => resend([entry], { replace: true })),
      ),
    ];
  }
  return [
    h("p.error", problem?.message),
    job && !isUnfinished(job) && h(JobReport, { job }),
    h(
      "div.actions",
      button("Try again", () => resend([entry])),
    ),
  ];
}

/** @param {{ entry: Entry, job: Job }} props */
function Imported({ entry, job }) {
  const undoing = useJobs().data?.items.find(
    ({ result }) => result && "undone" in result && result.job === job.id,
  );
  const result = importResult(job);
  if (!result) return null;
  if (undoing) return [h("p.muted", "Undone."), h(JobReport, { job: undoing })];
  const { dry_run: isPreview, sync } = entry.options;
  const { images, no_longer_stated: stale } = result;
  const hasLapsed = Boolean(images.missing || stale?.tags || stale?.fields);
  const run = (/** @type {Partial<Entry["options"]>} */ options) => () =>
    resend([entry], { options });
  const catalogues =
    entry.kind === "folder" && !isPreview ? cataloguesIn(entry).slice(0, CATALOGUES_OFFERED) : [];
  const isUnread = (/** @type {{ file: File }} */ { file }) =>
    !entries.some(({ kind, files }) => kind === "catalogue" && files[0]?.file === file);
  const offers = catalogues.filter(isUnread).map((one) =>
    button(`Read ${one.name} as a catalogue`, () => {
      guardClick();
      add([{ file: one.file, name: one.file.name }]);
    }),
  );
  return [
    isPreview &&
      h("p", `Nothing has changed yet. This is what ${sync ? "the sync" : "the import"} will do:`),
    h("p.muted", importFacts(result)),
    h(JobReport, { job }),
    h(
      "div.actions",
      isPreview && button(sync ? "Sync" : "Import", run({ dry_run: false }), "primary"),
      isPreview && button("Leave it", () => drop((other) => other === entry)),
      !sync && hasLapsed && button("Preview a sync", run({ sync: true, dry_run: true })),
      offers,
    ),
  ];
}

/** @param {ImportResult} result */
export function importFacts({
  images,
  rows,
  withdrawn,
  catalogues,
  documents,
  ignored_files: ignored,
}) {
  const added = images.added - (images.duplicates ?? 0);
  const facts = [
    added && `${count(added, "picture")} added`,
    images.duplicates && `${copies(images.duplicates)} stored too`,
    images.updated && `${number(images.updated)} updated`,
    images.moved && `${number(images.moved)} moved`,
    images.missing && `${number(images.missing)} missing`,
    images.removed && `${count(images.removed, "picture")} removed`,
    images.unchanged && `${number(images.unchanged)} unchanged`,
    withdrawn?.tags && `${count(withdrawn.tags, "tag")} withdrawn`,
    withdrawn?.fields && `${count(withdrawn.fields, "field")} withdrawn`,
    documents && count(documents, "document"),
    ignored && `${count(ignored, "other file")} left out`,
    rows.matched && `${count(rows.matched, "row")} matched`,
    rows.waiting && `${count(rows.waiting, "row")} waiting for a picture`,
    ...catalogues.map(({ id_column: column }) => column && `joined by “${column}”`),
  ];
  return facts.filter(Boolean).join(" · ") || "Nothing was added";
}
