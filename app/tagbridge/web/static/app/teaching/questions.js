// The questions of a review or an audit, and this tab's answers to them.

/** @import { Schemas } from "../api/types" */

import { useEffect, useMemo } from "../../vendor/preact-hooks.js";
import { asProblem } from "../api/client.js";
import { change, editImage, isUnderWay, undoEvent } from "../state/changes.js";
import { guardClick } from "../state/clicks.js";
import { useData } from "../state/data.js";
import { draft } from "../state/drafts.js";

const BATCH = 30;
const MOST_ASKED = 1000;
const MOST_UNDONE = 50;

/** @typedef {Schemas["Question"]} Question */
/** @typedef {{ question: Question, fits: boolean | null, event: string | null }} Answer Null skips. */
/**
 * @typedef {object} Log
 * @property {number} answered
 * @property {Answer[]} past The latest answers, which can be taken back.
 * @property {string[]} skipped
 * @property {Question[]} again Those whose answers were taken back. They come first.
 */

/** @type {Log} */
const BLANK = { answered: 0, past: [], skipped: [], again: [] };
let visits = 0;

/** @param {Question} question */
export const keyOf = ({ image, tag }) => JSON.stringify([image.id, tag.tag]);

/** @param {"teach" | "audit"} purpose */
export function useQuestions(purpose) {
  const [log, keep, logByNow] = draft(`${purpose} answers`, BLANK);
  // The queue holds still under the user's fingers, so each visit asks for one of its own.
  const visit = useMemo(() => ({ number: ++visits, settled: new Set() }), []);
  const progress = () => visit.settled.size + logByNow().skipped.length;
  const batch = useData(
    ["questions", purpose, visit.number],
    async (api) => {
      // The server knows nothing of skipping, so this asks for more and leaves those out.
      const limit = Math.min(BATCH + logByNow().skipped.length, MOST_ASKED);
      return { at: progress(), ...(await api.json("GET C/review", { query: { purpose, limit } })) };
    },
    "nothing",
  );
  const passed = new Set([...visit.settled, ...log.skipped, ...log.again.map(keyOf)]);
  const waiting = [
    ...log.again,
    ...(batch.data?.items ?? []).filter((one) => !passed.has(keyOf(one))),
  ];
  const [question] = waiting;
  // A batch that is used up is followed by the next, unless it was loaded since the last answer.
  const isRefilling = !question && batch.data !== undefined && batch.data.at !== progress();
  useEffect(() => {
    if (isRefilling) batch.reload();
  }, [isRefilling, batch]);

  /** @param {Answer} given */
  function record(given) {
    const { answered, past, skipped, again } = logByNow();
    const key = keyOf(given.question);
    if (given.fits !== null) visit.settled.add(key);
    keep({
      answered: answered + Number(given.fits !== null),
      past: [...past, given].slice(-MOST_UNDONE),
      skipped: given.fits === null ? [...skipped, key] : skipped,
      again: again.filter((other) => keyOf(other) !== key),
    });
  }

  /** @param {boolean} fits */
  const answer = (fits) =>
    question &&
    change("answer", async (api) => {
      const patch = { [fits ? "add_tags" : "reject_tags"]: [question.tag.tag] };
      record({ question, fits, event: await editImage(api, question.image.id, patch) });
      return undefined;
    });

  function skip() {
    guardClick();
    if (question && !isUnderWay("answer")) record({ question, fits: null, event: null });
  }

  const last = log.past.at(-1);
  const undo = () =>
    last &&
    change("answer", async (api) => {
      const key = keyOf(last.question);
      try {
        if (last.event) await undoEvent(last.event)(api);
      } catch (error) {
        // Then it was undone elsewhere, or overtaken. Either way, the question is open again.
        if (asProblem(error).status !== 409) throw error;
      }
      visit.settled.delete(key);
      keep({
        answered: log.answered - Number(last.fits !== null),
        past: log.past.slice(0, -1),
        skipped: log.skipped.filter((other) => other !== key),
        again: [last.question, ...log.again],
      });
      return undefined;
    });

  const askSkipped = () => keep({ ...log, skipped: [] });
  return { batch, log, waiting, isRefilling, answer, skip, undo, askSkipped };
}

/** @param {"teach" | "audit"} purpose */
export const answerCount = (purpose) => draft(`${purpose} answers`, BLANK)[0].answered;
