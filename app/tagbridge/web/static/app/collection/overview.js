// A collection at a glance, its export, and its recent work.

/** @import { Job } from "../api/types" */

import { count, date, number, TAGGERS } from "../../js/format.js";
import { figures } from "../../js/parts/forms.js";
import { jobName } from "../../js/parts/progress.js";
import { linkTo } from "../../js/router.js";
import { importFacts, importResult } from "../adding/rows.js";
import { isUnfinished } from "../api/client.js";
import { keys } from "../api/keys.js";
import { usePolling, useRoute } from "../state/data.js";
import { discardDrafts } from "../state/drafts.js";
import { usePlace } from "../state/place.js";
import { useJobs } from "../state/work.js";
import { button, Fold } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { JobReport } from "../ui/jobs.js";
import { Export } from "./export.js";
import { Manage } from "./manage.js";

const JOBS_SHOWN = 8;
const POLL_MS = 5_000;

export function CollectionScreen() {
  const { collection, may, params } = usePlace();
  const { counts, tagger, outdated } = collection;
  const me = useRoute("GET /v1/me", {}, "nothing").data;
  // Single uploads by others are no job, so nothing else would tell of them.
  usePolling(useRoute("GET C"), POLL_MS);
  function forgetKey() {
    keys.use(null);
    discardDrafts();
    location.reload();
  }
  const hasKeys = me?.needs_key && !params.has("as");
  return [
    figures({
      Pictures: number(counts.images),
      "With human tags": number(counts.tagged),
      Waiting: counts.pending > 0 && number(counts.pending),
      Failed: counts.failed > 0 && number(counts.failed),
      Documents: number(counts.documents),
    }),
    h(
      "p.muted",
      `Tagger: ${TAGGERS[tagger] ?? tagger}. `,
      outdated > 0 && `${count(outdated, "picture")} still to be retagged. `,
      may("write") && h("a", { href: linkTo({ view: "train" }) }, "Change it"),
    ),
    may("write") && [h(Export, {}), h(RecentWork, {}), h(Manage, { isForAll: !me?.collections })],
    hasKeys &&
      keys.current &&
      h("p.muted", `Your key is “${me.name}”, with the role “${me.role}”.`),
    h(
      "div.actions",
      h("a.button", { href: "docs" }, "API reference"),
      hasKeys && button(keys.current ? "Use another key" : "Enter a key", () => keys.ask()),
      hasKeys && keys.current && button("Forget the key", forgetKey),
    ),
  ];
}

function RecentWork() {
  const jobs = useJobs().data?.items ?? [];
  const rows = jobs.map((job) => jobRow(job, jobs));
  const rest = rows.slice(JOBS_SHOWN);
  return (
    jobs.length > 0 &&
    h(
      "section",
      h("h2.label", "Recent work"),
      h("ul.jobs", rows.slice(0, JOBS_SHOWN)),
      rest.length > 0 &&
        h(Fold, { title: `${rest.length} earlier`, content: () => h("ul.jobs", rest) }),
    )
  );
}

/** @param {Job} job */
const undoneBy = ({ result }) => (result && "undone" in result ? result.job : null);

/**
 * @param {Job} job
 * @param {Job[]} all
 */
function jobRow(job, all) {
  const result = importResult(job);
  const { about } = all.find(({ id }) => id === undoneBy(job)) ?? job;
  const status = all.some((other) => undoneBy(other) === job.id) ? "undone" : job.status;
  const title = [
    h("strong", jobName(job), about && `: ${about}`),
    ` · ${status} · ${date(job.created_at)}`,
    job.failed > 0 && h("span.error", ` · ${number(job.failed)} failed`),
    result && ` · ${importFacts(result)}`,
    job.result && "changed" in job.result && ` · ${count(job.result.changed, "picture")} changed`,
  ];
  const content = () =>
    !isUnfinished(job) && h(JobReport, { job, ifEmpty: "Nothing was left out." });
  return h(
    "li",
    { key: job.id },
    h(Fold, { title, isOpen: job.failed > 0, content }),
    h("p.error", job.error),
  );
}
