// The collection's models: how well the one in use does, and switching to another.

/** @import { Collection, Schemas, TrainingResult } from "../api/types" */
/** @import { Send } from "../state/changes.js" */

import { count, date, number, percent } from "../../js/format.js";
import { table } from "../../js/parts/forms.js";
import { meter } from "../../js/parts/progress.js";
import { linkTo } from "../../js/router.js";
import { change } from "../state/changes.js";
import { usePlace } from "../state/place.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { heading } from "../ui/layout.js";

const WORDS_SHOWN = 300;

/** @typedef {Pick<Collection, "tagger" | "model_version">} Choice */

/** @type {Send} */
export const sendRetag = async (api) => {
  await api.send("POST C/retag");
  return { said: "The pictures are being retagged." };
};

export const retag = () => change("retag", sendRetag);

/**
 * @param {Choice} to
 * @param {Choice} from
 * @returns {Send}
 */
const switchTo = (to, from) => async (api) => {
  await api.send("PUT C", { json: { tagger: to.tagger, model_version: to.model_version } });
  return { said: "Switched. The pictures are being retagged.", undo: switchTo(from, to) };
};

/** @param {{ taggers: Schemas["ModelStatus"][], results: TrainingResult[], isBusy: boolean }} props */
export function Models({ taggers, results, isBusy }) {
  const { collection } = usePlace();
  const { outdated } = collection;
  const inUse = !outdated
    ? h("strong.accent", "In use")
    : h(
        "div.actions",
        h("strong", isBusy ? "Switching" : "Chosen, but not finished"),
        `${count(outdated, "picture")} with earlier tags`,
        !isBusy && button("Finish retagging", retag),
      );
  /** @type {(choice: Choice, made: string) => import("../ui/types").Child[]} */
  const row = (choice, made) => {
    const { tagger, model_version: version } = choice;
    // Each model's own figures come from other decisions, so only this pair can be compared.
    const compared = results.find((result) => result.version === version)?.compared;
    const onClick = () => change("switch model", switchTo(choice, collection));
    return [
      [taggers.find(({ name }) => name === tagger)?.title, " ", h("code.muted", tagger)],
      made,
      compared &&
        compared.decisions > 0 &&
        `${percent(compared.before.f1)} → ${percent(compared.after.f1)}`,
      tagger === collection.tagger && version === collection.model_version
        ? inUse
        : h("button", { onClick, "aria-label": `Use ${tagger} ${version ?? "built in"}` }, "Use"),
    ];
  };
  const rows = [
    ...collection.versions.map(({ tagger, version, created_at: at }) =>
      row({ tagger, model_version: version }, date(at)),
    ),
    ...taggers
      .filter((one) => one.built_in)
      .map(({ name }) => row({ tagger: name, model_version: null }, "Built\u00a0in")),
  ];
  return h(
    "section.stack",
    heading(
      "Models",
      results.length
        ? "A row sets a model against the one in use when it was trained, on the same decisions. Two rows cannot be compared."
        : "Switching retags the pictures.",
    ),
    table("Models", ["Tagger", "Trained", "F1", "State"], rows),
  );
}

export function WordQuality() {
  const active = usePlace().collection.versions.find((version) => version.active);
  if (!active) return null;
  const { held_out: heldOut, words } = /** @type {Schemas["HeldOutQuality"]} */ (active.quality);
  const title = "How well the chosen model knows each word";
  if (!heldOut)
    return h("section", heading(title, "There were too few pictures to hold some out for a test."));
  const commonest =
    words.length > WORDS_SHOWN
      ? words.toSorted((a, b) => b.examples - a.examples).slice(0, WORDS_SHOWN)
      : words;
  const rows = commonest.map((word) => [
    h("a.plain", { href: linkTo({ tag: word.tag }) }, word.tag),
    number(word.examples),
    meter(word.precision),
    meter(word.recall),
  ]);
  return h(
    "section.stack",
    heading(
      title,
      `Measured on ${count(heldOut, "picture")}, each unseen by the model that tagged it. A word with few pictures has a rough figure.`,
    ),
    h("div.tall", table("Quality by word", ["Word", "Pictures", "Precision", "Recall"], rows)),
    commonest !== words &&
      h("p.muted", `These are the ${WORDS_SHOWN} commonest of ${count(words.length, "word")}.`),
  );
}
