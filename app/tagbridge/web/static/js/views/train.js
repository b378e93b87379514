// Training a tagger, how well it does on each word, and choosing which model the collection uses.

import { fill, h, oneAtATime, submitting } from "../dom.js";
import { count, date, number, percent } from "../format.js";
import { Problem } from "../http.js";
import { figures, select, table } from "../parts/forms.js";
import { notify } from "../parts/notices.js";
import { meter } from "../parts/progress.js";
import { linkTo } from "../router.js";
import { teachPage } from "./teach.js";

export async function trainView({ api, collection, activity, signal }) {
  const taggers = await collection.models();
  let info = await collection.describe();
  const results = h("div.stack");
  const error = h("p.error", { role: "alert" });
  const trainable = taggers.filter(({ trains }) => trains);
  const choices = Object.fromEntries(trainable.map(({ name, title }) => [name, title]));
  const tagger = select({}, choices, info.tagger in choices ? info.tagger : trainable[0].name);
  const button = h("button.primary", "Train");

  const train = oneAtATime(async () => {
    fill(error);
    fill(button, "Training…");
    try {
      const started = await collection.train(tagger.value);
      activity.refresh();
      const job = await api.follow(started, () => signal.throwIfAborted());
      if (job.status === "failed") fill(error, job.error);
      if (job.status === "succeeded") notify(outcome(job.result));
      activity.refresh();
      await reload();
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      fill(error, problem.message);
    } finally {
      fill(button, "Train");
    }
  });

  async function use(change) {
    await collection.put(change);
    notify("Switched. The pictures are being retagged.");
    activity.refresh();
    await reload();
  }

  async function reload() {
    const state = ({ tagger, model_version, versions }) =>
      [tagger, model_version, versions.length].join();
    const earlier = info;
    info = await collection.describe();
    if (state(info) !== state(earlier)) show();
  }

  function show() {
    const active = info.versions.find((version) => version.active);
    fill(results, active && quality(active), models(info, taggers, use));
  }

  show();
  const { tagged, images } = info.counts;
  const form = h(
    "form.card.stack",
    { onsubmit: submitting(train) },
    h(
      "p",
      h("strong", `${number(tagged)} of ${count(images, "picture")}`),
      " carry human tags. Training learns from those tags and from your rejections, then makes the machine tags anew.",
    ),
    h("div.inline", h("label.field", "Tagger", tagger), button),
    error,
  );
  const view = teachPage(
    "train",
    "Human tags never change, and you can go back to an earlier model.",
    form,
    results,
  );
  return { ...view, outdated: reload };
}

function outcome({ retagged, compared: { decisions, before, after } }) {
  const done = `Trained, and retagged ${count(retagged, "picture")}.`;
  if (!decisions) return done;
  const change = `F1 went from ${percent(before.f1)} to ${percent(after.f1)}`;
  return `${done} On ${count(decisions, "held-out decision")}, ${change}.`;
}

function quality({ quality: { held_out: heldOut, precision, recall, f1, words } }) {
  const heading = h("h2", "How well it does");
  if (!heldOut)
    return h(
      "section",
      heading,
      h("p.muted", "There were too few pictures to hold some out for a test."),
    );
  const row = (word) => [
    h("a.plain", { href: linkTo({ tag: word.tag }) }, word.tag),
    number(word.examples),
    meter(word.precision),
    meter(word.recall),
  ];
  return h(
    "section.stack",
    h(
      "header",
      heading,
      h(
        "p.muted",
        `Measured on ${count(heldOut, "picture")}, each unseen by the model that tagged it. A word with few pictures has a rough figure.`,
      ),
    ),
    figures({
      "Precision: suggestions that were right": percent(precision),
      "Recall: human tags that it found": percent(recall),
      "F1: both in one": percent(f1),
    }),
    h(
      "div.tall",
      table("Quality by word", ["Word", "Pictures", "Precision", "Recall"], words.map(row)),
    ),
  );
}

function models(info, taggers, use) {
  const titles = Object.fromEntries(taggers.map(({ name, title }) => [name, title]));
  function row(tagger, version, ...cells) {
    const inUse = tagger === info.tagger && version === info.model_version;
    const label = `Use ${tagger} ${version ?? "built in"}`;
    const onclick = () => use({ tagger, model_version: version });
    const state = inUse
      ? h("strong.accent", "In use")
      : h("button", { onclick, "aria-label": label }, "Use");
    return [[titles[tagger], " ", h("code.muted", tagger)], ...cells, state];
  }
  const trained = ({ tagger, version, created_at: made, quality }) =>
    row(tagger, version, date(made), quality.held_out ? percent(quality.f1) : "");
  const builtIn = taggers.filter((each) => each.built_in);
  const rows = [
    ...info.versions.map(trained),
    ...builtIn.map(({ name }) => row(name, null, "Built\u00a0in", "")),
  ];
  return h(
    "section.stack",
    h("h2", "Models"),
    table("Models", ["Tagger", "Trained", "F1", "State"], rows),
  );
}
