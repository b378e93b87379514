// The collection's metadata fields, from which filters and orders are offered.

/** @import { Schemas } from "../api/types" */

import { useData } from "../state/data.js";

/** @typedef {Schemas["MetadataField"]} Field */

const MOST_FIELDS = 300;

/** The usual names for when a picture was made, the likeliest first. */
const DATE_NAMES = [
  /^((object|display) )?date$/i,
  /^capture_date$/i,
  /^year$/i,
  /creat|made|taken|begin/i,
];
/** A catalogue's own bookkeeping. */
const OTHER_DATES = /metadata|accession|acqui|modif|updat|artist|birth|death/i;
/** The usual names of good filters, the best first. A file's own account of itself comes last. */
const TELLING = [
  /^(artist( display name)?|maker|author)$/i,
  /^(department|classification|medium|culture)$/i,
  /^(creator|photographer|camera|city|country)$/i,
];

/**
 * The first page of fields, those most useful as filters first.
 */
export function useFields() {
  return useData(
    ["fields"],
    async (api) => {
      const { items } = await api.json("GET C/fields", {
        query: { limit: MOST_FIELDS, values: 0 },
      });
      const date = dateField(items);
      /** @param {Field} field */
      const rank = (field) => {
        if (field === date) return -1;
        if (field.distinct < 2) return TELLING.length + 1;
        const named = TELLING.findIndex((name) => name.test(field.key));
        return named < 0 ? TELLING.length : named;
      };
      // A field narrows well if many pictures have it and they share its values.
      const shared = (/** @type {Field} */ field) => field.count - field.distinct;
      return items.toSorted((a, b) => rank(a) - rank(b) || shared(b) - shared(a));
    },
    "nothing",
  );
}

/**
 * The field that says when a picture was made.
 * @param {Field[]} fields
 */
export function dateField(fields) {
  const dated = fields
    .filter(({ key, kind }) => kind === "date" || (kind === "number" && /year|date/i.test(key)))
    .filter(({ key }) => !OTHER_DATES.test(key))
    .toSorted((a, b) => b.count - a.count);
  const named = DATE_NAMES.flatMap((name) => dated.filter(({ key }) => name.test(key)));
  // A name counts only among the fields that most of the dated pictures have.
  return named.find(({ count }) => 2 * count >= (dated[0]?.count ?? 0)) ?? dated[0];
}
