// Training a tagger, and how it compares with the one that was in use.

/** @import { Client } from "../api/client.js" */
/** @import { Job, Schemas, TrainingResult } from "../api/types" */

import { count, date, number, percent } from "../../js/format.js";
import { table } from "../../js/parts/forms.js";
import { isUnfinished, refusal } from "../api/client.js";
import { draft } from "../state/drafts.js";
import { usePlace } from "../state/place.js";
import { useJobs, useModels } from "../state/work.js";
import { checkBox, Fold, field, menu, split, textArea } from "../ui/controls.js";
import { Form } from "../ui/forms.js";
import { h } from "../ui/h.js";
import { heading, loaded } from "../ui/layout.js";
import { Models, WordQuality } from "./models.js";

export function TrainScreen() {
  const jobs = useJobs().data?.items ?? [];
  const trainings = jobs.flatMap((job) => {
    const result = resultOf(job);
    return result ? [{ at: job.created_at, result }] : [];
  });
  const [latest] = trainings;
  return loaded(useModels(), ({ items: taggers }) => [
    h(Trainer, {
      taggers,
      isTraining: jobs.some((job) => job.kind === "train" && isUnfinished(job)),
    }),
    latest && comparison(latest.at, latest.result),
    h(WordQuality, {}),
    h(Models, {
      taggers,
      results: trainings.map(({ result }) => result),
      isBusy: jobs.some(isUnfinished),
    }),
  ]);
}

/** @param {Job} job */
const resultOf = ({ result }) => (result && "activated" in result ? result : null);

/** @param {{ taggers: Schemas["ModelStatus"][], isTraining: boolean }} props */
function Trainer({ taggers, isTraining }) {
  const { collection } = usePlace();
  const jobs = useJobs();
  const trainable = taggers.filter(({ trains }) => trains);
  const [typed, keep] = draft("training", { tagger: "", params: "", always: false });
  const chosen =
    trainable.find(({ name }) => name === (typed.tagger || collection.tagger)) ?? trainable[0];
  const tagger = /** @type {Schemas["TrainingRequest"]["tagger"]} */ (chosen?.name);
  /** @param {Client} api */
  async function send(api) {
    if (isTraining) throw refusal("A training is running. Wait for it, or cancel it at the top.");
    const activate = typed.always ? true : /** @type {const} */ ("if-better");
    const job = await api.json("POST C/train", {
      json: { tagger, activate, params: readParams(typed.params) },
    });
    return { later: { job, ended } };
  }
  const options = () =>
    h(
      "div.stack",
      checkBox("Switch to the new model even if it is worse", typed.always, (always) =>
        keep({ ...typed, always }),
      ),
      h(
        "div.pair",
        field(
          "Parameters",
          textArea(typed.params, (params) => keep({ ...typed, params }), 2),
          "One on each line, as name=value.",
        ),
      ),
    );
  const { tagged, images } = collection.counts;
  const choices = Object.fromEntries(trainable.map(({ name, title }) => [name, title]));
  return h(
    Form,
    { class: "card", action: "Train", send, shownIn: jobs },
    h(
      "p",
      h("strong", `${number(tagged)} of ${count(images, "picture")}`),
      " carry human tags. Training learns from those tags and from your rejections. The new model is switched on only if it is no worse.",
    ),
    h(
      "div.inline",
      field(
        "Tagger",
        menu(choices, tagger ?? "", (name) => keep({ ...typed, tagger: name })),
      ),
    ),
    h(Fold, { title: "Options", isOpen: typed.always || Boolean(typed.params), content: options }),
  );
}

/** @param {string} text */
function readParams(text) {
  const pairs = split(text, "\n").map((line) => {
    const [, name, value] = line.match(/^(\w+)\s*=\s*(.+)$/) ?? [];
    if (!name) throw refusal(`Write the parameter “${line}” as name=value.`);
    return [name, value];
  });
  return Object.fromEntries(pairs);
}

/** @param {Job} job */
function ended(job) {
  const result = resultOf(job);
  if (!result) return { said: "The training was cancelled." };
  if (!result.activated) return { said: "Trained. The new model was not switched on." };
  return { said: `Trained, and retagged ${count(result.retagged, "picture")}.` };
}

/**
 * @param {string} at
 * @param {TrainingResult} result
 */
function comparison(at, { activated, reason, compared }) {
  if (!compared) return null;
  const { decisions, before, after } = compared;
  const rows = /** @type {const} */ ([
    ["precision", "Precision: suggestions that were right"],
    ["recall", "Recall: human tags that it found"],
    ["f1", "F1: both in one"],
  ]).map(([name, label]) => [label, percent(before[name]), h("strong", percent(after[name]))]);
  const verdict = activated ? "It was switched on." : "It was not switched on.";
  return h(
    "section.stack",
    { "aria-label": "Before and after" },
    heading("Before and after", `The training of ${date(at)}. ${reason ?? ""} ${verdict}`),
    decisions > 0 && [
      h(
        "div.narrow",
        table(
          "Before and after",
          [`On the same ${count(decisions, "held-out decision")}`, "Before", "After"],
          rows,
        ),
      ),
      !compared.before_is_held_out &&
        h(
          "p.muted",
          "The earlier model had seen some of these decisions, so its figures are too high.",
        ),
    ],
  );
}
