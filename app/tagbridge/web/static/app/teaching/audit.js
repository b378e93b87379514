// The audit: a round of random questions, and what the answers prove.

/** @import { Schemas } from "../api/types" */

import { count, number, percent } from "../../js/format.js";
import { figures } from "../../js/parts/forms.js";
import { changed, go, linkTo } from "../../js/router.js";
import { useEffect } from "../../vendor/preact-hooks.js";
import { useRoute } from "../state/data.js";
import { draft } from "../state/drafts.js";
import { usePlace } from "../state/place.js";
import { button, field, menu } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { failure, loaded } from "../ui/layout.js";
import { QuestionCard } from "./card.js";
import { answerCount, useQuestions } from "./questions.js";

const PRECISIONS = { 0.8: "80%", 0.9: "90%", 0.95: "95%" };
const ROUNDS = { 30: "30 questions", 100: "100 questions", 200: "200 questions" };

/** `until` in the URL is the number of this tab's answers at which the round ends. */
export function AuditScreen() {
  const until = Number(usePlace().params.get("until"));
  const answered = answerCount("audit");
  return answered < until ? h(Round, { left: until - answered }) : h(Verdict, { answered });
}

/** @param {{ left: number }} props */
function Round({ left }) {
  const { params } = usePlace();
  const queue = useQuestions("audit");
  const {
    batch,
    waiting: [question],
  } = queue;
  const end = changed(params, { until: null });
  const isOver = !question && batch.data !== undefined && !queue.isRefilling;
  useEffect(() => {
    if (isOver) go(changed(params, { until: null, exhausted: "yes" }), { replace: true });
  }, [isOver]);
  if (!question)
    return batch.error ? failure(batch.error, batch) : h("p.muted.waiting", "Loading…");
  const tally = [`${number(left)} to go. `, h("a", { href: end }, "Stop here")];
  return h(QuestionCard, { question, queue, tally, isAudit: true });
}

/** @param {{ answered: number }} props */
function Verdict({ answered }) {
  const { params, may } = usePlace();
  const precision = params.get("precision") ?? "0.9";
  const quality = useRoute("GET C/quality", { query: { precision: Number(precision) } });
  const [size, setSize] = draft("audit round", "100");
  const start = () => go(changed(params, { until: answered + Number(size), exhausted: null }));
  /** @param {Schemas["Quality"]} found */
  const show = (found) => {
    const {
      min_confidence: bar,
      precision: { estimate },
    } = found;
    return [
      h("h2", { "aria-live": "polite" }, sentence(found, Number(precision))),
      h("p.muted", found.detail),
      found.answers > 0 &&
        figures({
          Answers: number(found.answers),
          [bar === null ? "Right in the sample" : "Right among those"]:
            estimate !== null && percent(estimate),
        }),
      bar !== null &&
        h(
          "div.actions",
          may("admin") &&
            h(
              "a.button.primary",
              { href: linkTo({ view: "publish", min_confidence: bar }) },
              "Publish only these",
            ),
          h("a.button", { href: linkTo({ min_confidence: bar }) }, "Search with them"),
        ),
    ];
  };
  return [
    h(
      "section.card.stack",
      loaded(quality, show),
      h(
        "div.inline",
        field(
          "Precision wanted",
          menu(PRECISIONS, precision, (value) => go(changed(params, { precision: value }))),
        ),
      ),
    ),
    h(
      "section.stack",
      params.has("exhausted") && h("p.note", "There is no machine tag left to ask about."),
      h(
        "p.muted",
        "Choose the number of questions first, and answer each. Stopping when the result looks good makes it less sure. Training, or a change of vocabulary, starts the audit anew.",
      ),
      h(
        "div.inline",
        field("Next round", menu(ROUNDS, size, setSize)),
        button("Start the round", start, "primary"),
      ),
    ),
  ];
}

/**
 * @param {Schemas["Quality"]} quality
 * @param {number} precision
 */
function sentence({ min_confidence: bar, coverage, answers, stale }, precision) {
  const goal = `${percent(precision)} precision`;
  if (bar !== null) return `${percent(coverage)} of the machine tags can be published at ${goal}.`;
  if (stale) return "The tags have changed since the last audit.";
  if (!answers) return "The machine tags have not been audited yet.";
  return `After ${count(answers, "answer")}, no machine tag can be published at ${goal} yet.`;
}
