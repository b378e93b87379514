// One metadata field as a filter: its values with their counts, and a range for dates and numbers.

/** @import { Field } from "./fields.js" */

import { number } from "../../js/format.js";
import { changed, go } from "../../js/router.js";
import { useState } from "../../vendor/preact-hooks.js";
import { useData, useLatest } from "../state/data.js";
import { usePlace } from "../state/place.js";
import { button, field as labelled, textBox } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { identityOf, search } from "./query.js";

const VALUES_SHOWN = 6;
const PERIODS_SHOWN = 12;
const DATE = /^-?\d{1,4}(s|-\d\d(-\d\d([T ].+)?)?)?$/;
const NUMBER = /^[-+]?\d*\.?\d+$/;

/** @param {{ field: Field }} props */
export function Facet({ field }) {
  const { params, returns } = usePlace();
  const { key } = field;
  const [showsAll, setShowsAll] = useState(false);
  const rules = params.getAll("filter");
  const isOwn = (/** @type {string} */ rule) =>
    ["=", ">=", "<="].some((sign) => rule.startsWith(key + sign));
  /** A choice replaces the field's earlier one, so the counts are taken without that. */
  const linkWith = (/** @type {string[]} */ own, more = {}) =>
    changed(params, {
      filter: [...rules.filter((rule) => !isOwn(rule)), ...own],
      lacks: params.getAll("lacks").filter((other) => other !== key),
      ...more,
    });
  // Dates narrow step by step, from a century to its decades, so their choices stay in force.
  const kept = field.kind === "date" ? rules.filter(isOwn) : [];
  const rest = new URL(linkWith(kept, { sort: null }), location.href).searchParams;
  const counted = useData(
    ["facet", key, identityOf(rest)],
    async (api) =>
      (await search(api, rest, { facets: [key], limit: 1 })).facets.metadata[key] ?? [],
    "changes",
  );
  const values = useLatest(counted) ?? [];
  const shown = field.kind === "date" ? PERIODS_SHOWN : VALUES_SHOWN;
  const links = values.slice(0, showsAll ? undefined : shown).map(({ value, label, count }) => {
    const rule = `${key}=${value}`;
    const isOn = rules.includes(rule);
    const href = linkWith(isOn ? kept.filter((other) => other !== rule) : [...kept, rule]);
    return h(
      "li",
      { key: value },
      h(
        "a",
        { href, "aria-current": isOn || undefined },
        h("span", label ?? value),
        " ",
        h("small", number(count)),
      ),
    );
  });
  const bound = (/** @type {string} */ sign) =>
    rules.find((rule) => rule.startsWith(key + sign))?.slice(key.length + sign.length) ?? "";
  const [from, to] = [bound(">="), bound("<=")];
  return h(
    "div.facet",
    { role: "group", "aria-label": key },
    field.range &&
      h(Range, {
        key: `${returns} ${from} ${to}`,
        field,
        from,
        to,
        apply: (own) => go(linkWith(own)),
      }),
    h("ul", links),
    h(
      "div.actions",
      values.length > shown &&
        button(showsAll ? "Fewer" : "More", () => setShowsAll(!showsAll), "quiet"),
      h(
        "a.button.quiet",
        { href: linkWith([], { lacks: [...rest.getAll("lacks"), key] }) },
        "Not given",
      ),
    ),
  );
}

/** @param {{ field: Field, from: string, to: string, apply: (rules: string[]) => void }} props */
function Range({ field: { key, kind, range }, apply, ...given }) {
  const [from, setFrom] = useState(given.from);
  const [to, setTo] = useState(given.to);
  const [objection, setObjection] = useState("");
  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    const found = objectionTo(kind, from.trim(), to.trim());
    if (found) return setObjection(found);
    const bounds = Object.entries({ ">=": from.trim(), "<=": to.trim() });
    apply(bounds.filter(([, value]) => value).map(([sign, value]) => key + sign + value));
  }
  const form = h(
    "form.inline",
    { onSubmit, onInput: () => setObjection("") },
    labelled("From", textBox(from, setFrom, { placeholder: String(range?.min) })),
    labelled("To", textBox(to, setTo, { placeholder: String(range?.max) })),
    h("button", "Apply"),
  );
  return [form, h("p.error", { role: "alert" }, objection)];
}

/**
 * The server would compare such a bound as text, and give an answer that looks right.
 * @param {Field["kind"]} kind
 * @param {string} from
 * @param {string} to
 */
function objectionTo(kind, from, to) {
  const [form, wanted] =
    kind === "date" ? [DATE, "a date, such as 1850 or 1850-06-30"] : [NUMBER, "a number"];
  const wrong = [from, to].find((bound) => bound && !form.test(bound));
  if (wrong) return `“${wrong}” cannot be read. Type ${wanted}.`;
  return Number.parseFloat(from) > Number.parseFloat(to) && "“From” lies after “To”. Swap them.";
}
