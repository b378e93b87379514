// The one way to send a change. It ignores a repetition, offers undo, and reloads what is shown.

/** @import { Problem } from "../../js/http.js" */
/** @import { Job, Schemas } from "../api/types" */

import { count } from "../../js/format.js";
import { asProblem, Client, refusal } from "../api/client.js";
import { guardClick } from "./clicks.js";
import { refresh } from "./data.js";
import { clearProblem, complain, notify } from "./notices.js";
import { redraw } from "./redraw.js";

/**
 * @typedef {object} Outcome
 * @property {string} [said] What to tell the user.
 * @property {boolean} [stays] Whether that stays until it is dismissed.
 * @property {Send} [undo]
 * @property {{ job: Job, ended: (job: Job) => Outcome }} [later] If a job does the work.
 */
/** @typedef {(api: Client) => Promise<Outcome | undefined>} Send */

/** @type {Set<string>} */
const underWay = new Set();
/** @type {{ api: Client, undo: Send }[]} Oldest first. It outlives the screens. */
const undoable = [];

/** @param {string} name */
export const isUnderWay = (name) => underWay.has(name);

/**
 * Resolves to whether the server took the change.
 * @param {string} name While a change of this name is under way, another is ignored.
 * @param {Send} send
 * @param {object} [how]
 * @param {(problem: Problem) => void} [how.onProblem] By default, a notice shows it.
 * @param {{ reload: () => Promise<void> }} [how.shownIn] It is under way until this shows it.
 * @param {Client} [how.api]
 */
export async function change(name, send, how = {}) {
  const { onProblem = complain, shownIn, api = new Client({ asksForKey: true }) } = how;
  guardClick();
  if (underWay.has(name)) return false;
  underWay.add(name);
  clearProblem();
  redraw();
  try {
    const outcome = await send(api);
    refresh("change");
    await shownIn?.reload();
    if (outcome) conclude(api, outcome);
    return true;
  } catch (error) {
    onProblem(asProblem(error));
    // The refusal may come from something that has changed unseen.
    refresh("change");
    return false;
  } finally {
    underWay.delete(name);
    redraw();
  }
}

/**
 * @param {Client} api
 * @param {Outcome} outcome
 */
function conclude(api, { said, stays, undo, later }) {
  const entry = undo && { api, undo };
  if (entry) undoable.push(entry);
  if (said) notify({ text: said, stays, undo: entry && (() => takeBack(entry)) });
  if (later) conclusionOf(api, later);
}

/**
 * @param {Client} api
 * @param {NonNullable<Outcome["later"]>} later
 */
async function conclusionOf(api, { job, ended }) {
  const last = await api.follow(job);
  refresh("change");
  if (last.status === "failed") complain(refusal(last.error ?? "The job failed. Try again."));
  else conclude(api, ended(last));
}

/** Takes back the newest change to this collection that was made in this tab. */
export function undoLast() {
  const { collection } = new Client();
  const entry = undoable.findLast(({ api }) => api.collection === collection);
  return entry ? takeBack(entry) : notify({ text: "There is nothing to undo." });
}

/** @param {(typeof undoable)[number]} entry */
function takeBack(entry) {
  const drop = () => undoable.includes(entry) && undoable.splice(undoable.indexOf(entry), 1);
  /** @type {Send} */
  const send = async (api) => {
    const outcome = await entry.undo(api);
    drop();
    return outcome ?? { said: "Undone." };
  };
  /** @param {Problem} problem */
  const onProblem = (problem) => {
    // One that can never be undone must not stand in the way of earlier ones.
    if (problem.status === 409 || problem.status === 404) drop();
    complain(problem);
  };
  return change("undo", send, { api: entry.api, onProblem });
}

/**
 * Resolves to the history event, or to null if the picture was like that already.
 * @param {Client} api
 * @param {string} id
 * @param {Schemas["ImagePatch"]} json
 */
export async function editImage(api, id, json) {
  const response = await api.send("PATCH C/images/{id}", { at: id, json });
  return response.headers.get("X-Event-ID");
}

/**
 * @param {string} event
 * @returns {Send}
 */
export const undoEvent = (event) => async (api) => {
  await api.send("POST C/history/{event}/undo", { at: event });
  return { said: "Undone." };
};

/**
 * @param {string} id
 * @returns {Send}
 */
export const undoJob = (id) => async (api) => {
  const job = await api.json("POST /v1/jobs/{id}/undo", { at: id });
  return { said: "Undoing…", later: { job, ended: undone } };
};

/** @param {Job} job */
function undone({ status, result }) {
  if (status === "cancelled") return { said: "The undo was cancelled part of the way." };
  const kept = result && "kept" in result ? result.kept : 0;
  if (!kept) return { said: "Undone." };
  const where = "Recent work, on the Collection screen, names them.";
  return { said: `Undone, but for ${count(kept, "later change")}. ${where}`, stays: true };
}
