// A collection at a glance, its export, and the way to other collections.

import { download, fill, h, oneAtATime, submitting } from "../dom.js";
import { TAGGERS, date, number } from "../format.js";
import { figures, select } from "../parts/forms.js";
import { jobErrors, jobName } from "../parts/progress.js";
import { linkTo } from "../router.js";

const JOBS_SHOWN = 8;
const FORMATS = {
  csv: "CSV, a row for each tag",
  table: "CSV, a row for each picture",
  jsonl: "JSON Lines, for a program",
  xmp: "XMP sidecars, for photo software",
};
const ENDINGS = { csv: ".csv", table: "-table.csv", jsonl: ".jsonl", xmp: "-xmp.zip" };
const SOURCES = { both: "Human and machine", human: "Human only", machine: "Machine only" };
const CONFIDENCES = { "": "All", 0.5: "At least 50% sure", 0.8: "At least 80% sure" };

export async function collectionView({ collection, keys, masthead }) {
  const [{ counts, tagger }, jobs] = await Promise.all([collection.describe(), collection.jobs()]);
  const forgetKey = () => {
    keys.forget();
    location.reload();
  };
  const element = h(
    "div.page.stack",
    h(
      "header",
      h("h1", collection.name),
      h(
        "p.muted",
        `Tagger: ${TAGGERS[tagger] ?? tagger}. `,
        h("a", { href: linkTo({ view: "train" }) }, "Change it"),
      ),
    ),
    figures({
      Pictures: number(counts.images),
      "With human tags": number(counts.tagged),
      ...(counts.pending && { Waiting: number(counts.pending) }),
      ...(counts.failed && { Failed: number(counts.failed) }),
      Documents: number(counts.documents),
    }),
    exportForm(collection),
    jobs.length > 0 && recentWork(jobs.slice(0, JOBS_SHOWN)),
    h(
      "div.actions",
      h("button", { onclick: () => masthead.createCollection() }, "New collection…"),
      h("a.button", { href: "docs" }, "API reference"),
      keys.current && h("button", { onclick: forgetKey }, "Forget the key"),
    ),
  );
  return { title: collection.name, element };
}

function recentWork(jobs) {
  const rows = jobs.map((job) =>
    h(
      "li",
      h("strong", jobName(job)),
      h("span.muted", ` ${job.status} · ${date(job.created_at)}`),
      h("p.error", job.error),
      jobErrors(job),
    ),
  );
  return h("section", h("h2.label", "Recent work"), h("ul.jobs", rows));
}

function exportForm(collection) {
  const button = h("button.primary", "Export");
  const run = oneAtATime(async ({ target }) => {
    const query = Object.fromEntries(new FormData(target));
    fill(button, "Exporting…");
    try {
      download(await collection.export(query), collection.name + ENDINGS[query.format]);
    } finally {
      fill(button, "Export");
    }
  });
  return h(
    "form.card.stack",
    { onsubmit: submitting(run) },
    h("header", h("h2", "Export"), h("p.muted", "Every picture's tags, rejections and metadata.")),
    h(
      "div.pair",
      h("label.field", "Format", select({ name: "format" }, FORMATS)),
      h("label.field", "Tags", select({ name: "source" }, SOURCES)),
      h("label.field", "Machine tags", select({ name: "min_confidence" }, CONFIDENCES)),
    ),
    h("div", button),
  );
}
