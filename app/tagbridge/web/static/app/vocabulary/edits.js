// Unsaved edits to a vocabulary, and the PATCH that saves them or takes them back.

/** @import { Schemas, Term } from "../api/types" */

import { refusal } from "../api/client.js";
import { split } from "../ui/controls.js";

export const COLUMNS = {
  tag: "Term",
  synonyms: "Synonyms (a; b)",
  parents: "Broader terms",
  description: "What it looks like",
  synset: "WordNet sense",
  uri: "URI",
  labels: "Other languages (de: a; fr: b)",
  assign: "Machine tag",
};

/** @typedef {keyof typeof COLUMNS} Column */
/**
 * @typedef {object} Row
 * @property {string} key
 * @property {Term | null} stored Null for a new term.
 * @property {Partial<Record<Column, string>>} typed
 * @property {boolean} [isRemoved]
 */
/**
 * @typedef {object} Edits
 * @property {string | null} etag Of the vocabulary that the first edit was made to.
 * @property {Row[]} rows
 * @property {{ stored: string[], typed: string }} [blocked]
 * @property {boolean} [strict]
 */

/** @type {Edits} */
export const NO_EDITS = { etag: null, rows: [] };

/**
 * What was typed while `sent` was being saved as the version `etag`, if anything.
 * @param {Edits} sent
 * @param {Edits} now
 * @param {string | null} etag
 * @returns {Edits | undefined}
 */
export function typedSince(sent, now, etag) {
  if (now === sent || now === NO_EDITS) return undefined;
  return { ...now, etag, rows: now.rows.filter((row) => !sent.rows.includes(row)) };
}

/**
 * @param {Row} row
 * @param {Column} column
 */
export function cellText({ stored, typed }, column) {
  if (typed[column] !== undefined || !stored) return typed[column] ?? "";
  if (column === "assign" && stored.default_assign) return "";
  if (column !== "labels") return [stored[column] ?? []].flat().join("; ");
  return Object.entries(stored.labels ?? {})
    .flatMap(([language, names]) => names.map((name) => `${language}: ${name}`))
    .join("; ");
}

/**
 * Only what was typed is sent, so that the rest of a term stays as others have left it.
 * @param {Edits} edits
 * @returns {{ forth: Schemas["VocabularyChange"], back: Schemas["VocabularyChange"] }}
 */
export function patchesOf({ rows, blocked, strict }) {
  const kept = rows.filter(
    (row) => !row.isRemoved && (row.stored || Object.values(row.typed).some((text) => text.trim())),
  );
  const add = kept.map(termOf);
  const originals = rows.flatMap(({ stored }) => stored ?? []);
  const remove = originals
    .map(({ tag }) => tag)
    .filter((tag) => !add.some((term) => term.tag === tag));
  const words = split(blocked?.typed ?? "", "\n");
  const block = words.filter((word) => !blocked?.stored.includes(word));
  const unblock = blocked?.stored.filter((word) => !words.includes(word)) ?? [];
  return {
    forth: { add, remove, block, unblock, strict },
    back: {
      add: originals,
      remove: add
        .map(({ tag }) => tag)
        .filter((tag) => !originals.some((term) => term.tag === tag)),
      block: unblock,
      unblock: block,
      strict: strict === undefined ? undefined : !strict,
    },
  };
}

/**
 * @param {Row} row
 * @returns {Term}
 */
function termOf(row) {
  const tag = cellText(row, "tag").trim();
  if (!tag) throw refusal("A row has no term. Fill it in, or remove the row.");
  const changes = Object.fromEntries(
    Object.entries(row.typed).map(([column, text]) => [column, parsed(column, text)]),
  );
  if (!row.stored || row.stored.tag === tag) return { ...changes, tag };
  // A renamed term is a new one. What was allowed under one name is not allowed under another.
  const { parent: _, default_assign: isDefault, assign, ...rest } = row.stored;
  return { ...rest, assign: isDefault || assign === "auto" ? null : assign, ...changes, tag };
}

/**
 * @param {string} column
 * @param {string} text
 */
function parsed(column, text) {
  if (column === "synonyms" || column === "parents") return split(text, ";");
  if (column !== "labels") return text.trim() || null;
  /** @type {Record<string, string[]>} */
  const labels = {};
  for (const part of split(text, ";")) {
    // "de: Kranich". A name without a language counts as English.
    const [, language = "en", name] = part.match(/^(?:([a-z]{2,3}(?:-\w+)*)\s*:)?\s*(.*)/is) ?? [];
    if (name) labels[language] = [...(labels[language] ?? []), name];
  }
  return labels;
}
