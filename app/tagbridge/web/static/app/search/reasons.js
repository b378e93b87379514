// Why a result is there.

/** @import { Result } from "../api/types" */

import { h } from "../ui/h.js";

/** @type {Record<string, string>} */
const FIELD_NAMES = {
  id: "Id",
  file_name: "File name",
  folder: "Folder",
  tags: "Tag",
  title: "Title",
  text: "Text",
};

/**
 * A line for the tags and the look, such as "feline → tiger · by look", and one for each text.
 * @param {Result} result
 */
export function reasons({ matches, matched_by: signs }) {
  const tags = matches
    .filter(({ field }) => !field)
    .map(({ query, tag }) => (singular(query) === singular(tag) ? tag : `${query} → ${tag}`));
  const brief = [
    signs.includes("tags") && [...new Set(tags)].join(", "),
    signs.includes("look") && "by look",
  ];
  const texts = Map.groupBy(
    matches.filter(({ field }) => field),
    ({ field, excerpt }) => `${field} ${excerpt}`,
  );
  const lines = [
    brief.filter(Boolean).join(" · "),
    ...[...texts.values()].map((same) => {
      const { field, excerpt } = same[0] ?? {};
      const words = same.map(({ tag }) => tag);
      return [
        `${FIELD_NAMES[field ?? ""] ?? field}: `,
        h("span.excerpt", marked(excerpt ?? "", words)),
      ];
    }),
  ].filter(Boolean);
  return lines.map((line) => h("span.why", h("span.unseen", "Matched: "), line));
}

/**
 * Rough, since it only decides whether an arrow is worth its room.
 * @param {string} word
 */
const singular = (word) => word.toLowerCase().replace(/e?s?$/, "");

/**
 * @param {string} text
 * @param {string[]} words As they stand in the text.
 */
function marked(text, words) {
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  return text
    .split(new RegExp(`(${pattern})`))
    .map((part, index) => (index % 2 ? h("mark", part) : part));
}
