// A tagger's tags and categories, each of which opens to show what its score is made of.

/** @import { Schemas } from "../api/types" */

import { meter } from "../../js/parts/progress.js";
import { h } from "../ui/h.js";

const CATEGORIES_SHOWN = 5;
const WORDS_IN_A_NAME = 3;

/** @type {Record<string, [name: string, meaning: string]>} */
const PARTS = {
  match: ["Whole picture", "How well the word fits the picture as a whole."],
  cell_match: ["Best parts", "How well it fits the parts where it fits best."],
  word: ["The word itself", "Allows for words that fit almost any picture."],
  competition: ["Other words", "Counts against it when other words fit well too."],
  plainness: ["Plain word", "Favours a word that people would use."],
  prior: ["Usualness", "How likely the word is before the picture is seen."],
  zero_shot: ["Before teaching", "What the untaught model says."],
  examples: ["Your examples", "Likeness to pictures that people gave this tag."],
  rejections: ["Your rejections", "Likeness to pictures on which people rejected it."],
  frequency: ["Frequency", "How often the likely categories have this tag."],
  saliency: ["Rarity", "Higher for a tag that few categories have."],
  congruity: ["Fit with the others", "How close its meaning is to the other tags."],
  score: ["Score", "What the percentage is worked out from. Higher is better."],
  log_likelihood: ["Fit", "How well the picture fits the tag's model. Higher is better."],
  ct_log_likelihood: ["Colour and texture", "How well they fit the category. Higher is better."],
  sc_log_likelihood: ["Structure", "How well the borders between regions fit. Higher is better."],
  colour_pair_log_likelihood: [
    "Colour pairs",
    "How usual its touching colours are there. Higher is better.",
  ],
  ct_rank: ["Place by colour and texture", "1 is the best of all categories."],
  sc_rank: ["Place by structure", "1 is the best of all categories."],
};

/** @param {Schemas["Annotation"]} annotation */
export function scores({ tags, categories }) {
  // The built-in categories have only numbers for names, so their commonest tags stand for them.
  const kinds = categories?.slice(0, CATEGORIES_SHOWN).map((one, index) => {
    const isCode = /^\D{0,3}\d+$/.test(one.category);
    const words = one.tags?.slice(0, WORDS_IN_A_NAME).join(", ") || `Unnamed group ${index + 1}`;
    return score(isCode ? words : one.category, one.score, one.parts);
  });
  return [
    tags.length
      ? h(
          "div",
          tags.map(({ tag, confidence, parts }) => score(tag, confidence, parts)),
        )
      : h("p.muted", "No tag is likely enough."),
    kinds && h("div", h("h3.label", "Most like pictures of"), kinds),
  ];
}

/**
 * @param {string} name
 * @param {number} share
 * @param {Record<string, number> | null | undefined} parts
 */
function score(name, share, parts) {
  const rows = Object.entries(parts ?? {}).map(([key, value]) => {
    const [label, meaning] = PARTS[key] ?? [key.replaceAll("_", " "), ""];
    return [
      h("dt", h("strong", label), " ", meaning),
      h("dd", value.toLocaleString("en", { maximumFractionDigits: 2 })),
    ];
  });
  return h("details.score", h("summary", h("span", name), meter(share)), h("dl", rows));
}
