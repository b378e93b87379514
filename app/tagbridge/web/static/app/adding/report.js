// What has become of the files that were added in this tab.

/** @import { Client } from "../api/client.js" */
/** @import { Entry } from "./queue.js" */

import { count, number } from "../../js/format.js";
import { progress } from "../../js/parts/progress.js";
import { linkTo } from "../../js/router.js";
import { asProblem, isUnfinished } from "../api/client.js";
import { change } from "../state/changes.js";
import { usePlace } from "../state/place.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { drop, entries, isOpen, resend, update } from "./queue.js";
import { copies, importResult, Row } from "./rows.js";

const ROWS_SHOWN = 100;

export function Report() {
  const { name } = usePlace().collection;
  const own = entries.filter(({ api }) => api.collection === name);
  const inState = (/** @type {Entry["state"][]} */ ...states) =>
    own.filter(({ state }) => states.includes(state));
  const [failed, done] = [inState("failed"), inState("done", "undone").reverse()];
  const ended = failed.length + done.length;
  const isTelling = (/** @type {Entry} */ { kind, stored }) =>
    kind !== "picture" || Boolean(stored?.copyOf);
  const plain = done.filter((entry) => !isTelling(entry));
  const shown = [
    ...inState("sending"),
    ...failed,
    ...done.filter(isTelling),
    ...plain.slice(0, ROWS_SHOWN),
  ];
  const stop = () => drop((entry) => entry.state === "waiting" && own.includes(entry));
  return h(
    "section.stack",
    own.some((entry) => isOpen(entry) && entry.kind === "picture") &&
      progress("Adding", {
        done: ended,
        total: own.length,
        note: `${number(ended)} of ${count(own.length, "file")}`,
        cancel: stop,
      }),
    h("div.actions", { role: "status" }, ended > 0 && !own.some(isOpen) && summary(own)),
    h(
      "ul.uploads",
      { "aria-label": "Files" },
      shown.map((entry) => h(Row, { key: entry.number, entry })),
    ),
  );
}

/** @param {Entry[]} all */
function summary(all) {
  const failed = all.filter(({ state }) => state === "failed");
  const done = all.filter(({ state, options }) => state === "done" && !options.dry_run);
  const totals = {
    added: 0,
    copies: 0,
    updated: 0,
    moved: 0,
    removed: 0,
    unchanged: 0,
    leftOut: 0,
    failed: failed.length,
  };
  for (const { kind, stored, job } of done) {
    const result = job && !isUnfinished(job) && importResult(job);
    if (result) {
      const { added, duplicates, updated, moved, removed, unchanged } = result.images;
      totals.added += added - (duplicates ?? 0);
      totals.copies += duplicates ?? 0;
      totals.updated += updated + (result.described ?? 0);
      totals.moved += moved ?? 0;
      totals.removed += removed ?? 0;
      totals.unchanged += unchanged;
      totals.leftOut += result.ignored_files;
      totals.failed += job.failed;
    } else if (kind === "clutter") totals.leftOut += 1;
    else if (stored?.copyOf) totals.copies += 1;
    else totals[stored?.isNew ? "added" : stored?.event ? "updated" : "unchanged"] += 1;
  }
  if (!(done.length || failed.length)) return null;
  const facts = [
    (totals.added || !totals.updated) && `${count(totals.added, "new picture")} added`,
    totals.copies && `${copies(totals.copies)} of a stored one`,
    totals.updated &&
      `${totals.added ? number(totals.updated) : count(totals.updated, "picture")} updated`,
    totals.moved && `${number(totals.moved)} moved`,
    totals.removed && `${number(totals.removed)} removed`,
    totals.unchanged && `${number(totals.unchanged)} there already`,
    totals.leftOut && `${number(totals.leftOut)} left out`,
    totals.failed && `${number(totals.failed)} failed`,
  ];
  const uploads = done.filter(({ stored }) => stored?.event);
  return [
    h("strong", `${facts.filter(Boolean).join(", ")}.`),
    totals.added + totals.copies > 0 &&
      h("a", { href: linkTo({ sort: "-created_at" }) }, "See the newest pictures"),
    uploads.length > 0 &&
      button(
        `Undo ${count(uploads.length, "upload")}`,
        () => change("undo uploads", (api) => undo(api, uploads)),
        "quiet",
      ),
    failed.length > 1 && button("Try all again", () => resend(failed), "quiet"),
  ];
}

/**
 * @param {Client} api
 * @param {Entry[]} uploads
 */
async function undo(api, uploads) {
  const refusals = [];
  for (const entry of uploads.toReversed()) {
    try {
      await api.send("POST C/history/{event}/undo", { at: entry.stored?.event ?? "" });
      update(entry, { state: "undone" });
    } catch (error) {
      if (asProblem(error).status !== 409) throw error;
      refusals.push(`${entry.name}: ${asProblem(error).message}`);
    }
  }
  if (!refusals.length) return { said: "Undone." };
  return {
    said: `${count(refusals.length, "upload")} stayed, such as ${refusals[0]}`,
    stays: true,
  };
}
