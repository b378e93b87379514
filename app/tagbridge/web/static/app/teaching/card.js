// One question: the picture with the tag's place outlined, answered with one key.

/** @import { Child } from "../ui/types" */
/** @import { Question, useQuestions } from "./questions.js" */

import { byline, percent, title } from "../../js/format.js";
import { linkTo } from "../../js/router.js";
import { useEffect } from "../../vendor/preact-hooks.js";
import { useShortcuts } from "../state/input.js";
import { announce } from "../state/notices.js";
import { Frame } from "../ui/frame.js";
import { h } from "../ui/h.js";
import { keyOf } from "./questions.js";

/**
 * @param {object} props
 * @param {Question} props.question
 * @param {ReturnType<typeof useQuestions>} props.queue
 * @param {boolean} [props.isAudit] An audit allows no skipping, and hides what might sway it.
 * @param {Child} props.tally
 */
export function QuestionCard({ question, queue, isAudit, tally }) {
  const { image, tag, sensitive } = question;
  const following = queue.waiting[1]?.image.preview_url;
  const actions = {
    y: () => queue.answer(true),
    n: () => queue.answer(false),
    s: () => isAudit || queue.skip(),
    u: queue.undo,
  };
  useShortcuts(actions);
  useEffect(() => {
    announce(`${sensitive ? "Sensitive. " : ""}Does ${tag.tag} fit ${title(image)}?`);
    if (following) new Image().src = following; // Loads it ahead of time.
  }, [keyOf(question)]);
  useEffect(() => () => announce(""), []);

  /** @type {(label: string, key: keyof typeof actions, kind?: string) => Child} */
  const button = (label, key, kind) =>
    h(
      "button",
      { class: kind, onClick: actions[key], "aria-keyshortcuts": key },
      label,
      h("kbd", { "aria-hidden": true }, key.toUpperCase()),
    );
  const facts = [!isAudit && `Suggested at ${percent(tag.confidence)}`, byline(image)];
  return h(
    "div.spread.review",
    h("figure.mat", h(Frame, { picture: image, alt: title(image), box: tag.box })),
    h(
      "div.stack",
      h(
        "h2.question",
        h("span", "Does this tag fit?", sensitive && h("b.badge", "Sensitive")),
        " ",
        h("strong", tag.tag),
      ),
      h(
        "p.muted",
        h("a.plain", { href: linkTo({ image: image.id }) }, title(image)),
        h("br"),
        facts.filter(Boolean).join(" · "),
      ),
      h("div.answers", button("Yes", "y", "primary"), button("No", "n")),
      h("div.actions", !isAudit && button("Skip", "s", "quiet"), button("Undo", "u", "quiet")),
      h("p.muted", tally),
      h(
        "div.caution",
        { role: "note" },
        sensitive &&
          "This word says something about a person that a picture cannot prove. The machine never gives it by itself. Say yes only if you know it from another source.",
      ),
    ),
  );
}
