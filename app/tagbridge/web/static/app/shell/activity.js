// The bar that shows a collection's running jobs and the model's download.

/** @import { Job, Schemas } from "../api/types" */

import { megabytes } from "../../js/format.js";
import { jobName, jobProgress, progress } from "../../js/parts/progress.js";
import { useEffect, useRef } from "../../vendor/preact-hooks.js";
import { isUnfinished, refusal } from "../api/client.js";
import { refresh, usePolling } from "../state/data.js";
import { complain } from "../state/notices.js";
import { useJobs, useModels } from "../state/work.js";
import { h } from "../ui/h.js";
import { cancelling } from "../ui/jobs.js";

const BUSY_MS = 1_500;
const IDLE_MS = 5_000;
const SELDOM_MS = 60_000;

/** @param {{ mayCancel: boolean }} props */
export function Activity({ mayCancel }) {
  const [jobs, models] = [useJobs(), useModels()];
  const running = jobs.data?.items.filter(isUnfinished) ?? [];
  const waiting = modelRow(models.data?.items ?? []);
  usePolling(jobs, running.length ? BUSY_MS : IDLE_MS);
  usePolling(models, waiting ? BUSY_MS : SELDOM_MS);
  useConsequences(jobs.data?.items);
  return h(
    "aside",
    { id: "activity", "aria-label": "Background work", hidden: !(waiting || running.length) },
    waiting,
    running.map((job) => h("div", { key: job.id }, jobProgress(job, mayCancel && cancelling(job)))),
  );
}

/**
 * When a job has moved on, what is on screen may be out of date.
 * @param {Job[] | undefined} jobs
 */
function useConsequences(jobs) {
  const seen = useRef(jobs);
  useEffect(() => {
    const earlier = seen.current;
    seen.current = jobs;
    if (!jobs || !earlier || stateOf(jobs) === stateOf(earlier)) return;
    refresh("progress");
    const wasRunning = earlier.filter(isUnfinished).map(({ id }) => id);
    const failed = jobs.find((job) => job.status === "failed" && wasRunning.includes(job.id));
    if (failed) complain(refusal(`${jobName(failed)} failed. ${failed.error}`));
  }, [jobs]);
}

/** @param {Job[]} jobs */
const stateOf = (jobs) => jobs.map((job) => `${job.id} ${job.status} ${job.done}`).join();

/** @param {Schemas["ModelStatus"][]} models */
function modelRow(models) {
  const own = models.find((model) => model.default);
  const download = models.find((model) => model.download)?.download;
  if (download) {
    const note = `${megabytes(download.done, download.total)}. This happens once.`;
    return progress("Downloading the model", { ...download, note });
  }
  return own && !own.ready && h("p", h("strong", "Tagging has to wait. "), own.detail);
}
