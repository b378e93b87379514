// The menu that sorts the results.

/** @import { Choices } from "../ui/controls.js" */

import { changed, go } from "../../js/router.js";
import { usePlace } from "../state/place.js";
import { menu } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { dateField, useFields } from "./fields.js";

const DIRECTIONS = {
  text: ["A to Z", "Z to A"],
  number: ["lowest first", "highest first"],
  date: ["earliest first", "latest first"],
};

export function Order() {
  const { params } = usePlace();
  const fields = useFields().data ?? [];
  const date = dateField(fields);
  /** @type {Choices} */
  const choices = [["", "Best first"]];
  if (date) choices.push([date.key, "Oldest first"], [`-${date.key}`, "Newest first"]);
  choices.push(["-created_at", "Added last"], ["created_at", "Added first"]);
  // An order by a field that most pictures lack, or by addresses, would tell nothing.
  const most = Math.max(...fields.map(({ count }) => count));
  const others = fields
    .filter((field) => field !== date && field.distinct > 1 && 2 * field.count >= most)
    .filter(({ key }) => !/\b(url|uri|link)\b/i.test(key));
  for (const { key, kind } of others.toSorted((a, b) => a.key.localeCompare(b.key))) {
    const [up, down] = DIRECTIONS[kind];
    choices.push([key, `${key}, ${up}`], [`-${key}`, `${key}, ${down}`]);
  }
  const choose = (/** @type {string} */ sort) => go(changed(params, { sort }));
  return h("label", h("span", "Order"), menu(choices, params.get("sort") ?? "", choose));
}
