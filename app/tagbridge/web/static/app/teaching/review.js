// The review queue: the suggestions whose answers teach the most.

import { count } from "../../js/format.js";
import { linkTo } from "../../js/router.js";
import { useShortcuts } from "../state/input.js";
import { usePlace } from "../state/place.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { failure, loaded, message } from "../ui/layout.js";
import { QuestionCard } from "./card.js";
import { useQuestions } from "./questions.js";

export function ReviewScreen() {
  const { may } = usePlace();
  const queue = useQuestions("teach");
  const {
    batch,
    log,
    waiting: [question],
  } = queue;
  if (!question) {
    if (batch.error) return failure(batch.error, batch);
    return queue.isRefilling
      ? h("p.muted.waiting", "Loading…")
      : loaded(batch, () => h(NothingLeft, { queue }));
  }
  const tally = [
    `${count(log.answered, "answer")} so far. `,
    log.answered > 0 &&
      may("write") &&
      h("a", { href: linkTo({ view: "train" }) }, "Train on them"),
  ];
  return h(QuestionCard, { question, queue, tally });
}

/** @param {{ queue: ReturnType<typeof useQuestions> }} props */
function NothingLeft({ queue: { log, undo, askSkipped } }) {
  const { may } = usePlace();
  useShortcuts({ u: undo });
  const text = log.answered
    ? `You gave ${count(log.answered, "answer")}. Training puts them to use.`
    : "Suggestions appear here once pictures have machine tags.";
  const [label, view] = log.answered ? ["Go on to training", "train"] : ["Add pictures", "add"];
  return message(
    "h2",
    "Nothing to review",
    text,
    may("write") && h("a.button.primary", { href: linkTo({ view }) }, label),
    log.skipped.length > 0 && button("Ask the skipped ones again", askSkipped),
    log.past.length > 0 && button("Undo", undo),
  );
}
