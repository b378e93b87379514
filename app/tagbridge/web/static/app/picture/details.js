// A picture's fields, with who stated each.

/** @import { Image } from "../api/types" */
/** @import { Resource } from "../state/data.js" */
/** @import { Child } from "../ui/types" */

import { date, number, text } from "../../js/format.js";
import { linkTo } from "../../js/router.js";
import { usePlace } from "../state/place.js";
import { Opener } from "../ui/forms.js";
import { h } from "../ui/h.js";
import { FieldEditor } from "./field-editor.js";
import { originName } from "./origins.js";

const FIELDS_SHOWN = 8;
const LONGEST_LINK = 60;
const TELLING_FIELD =
  /^title$|^(object )?(date|name)$|^(artist( display name)?|creator|description|medium|dimensions|culture|credit line|department|capture_date)$/i;

/** @param {{ image: Image, resource: Resource<Image> }} props */
export function Details({ image, resource }) {
  const { may } = usePlace();
  const origins = image.metadata_origins ?? {};
  const [usual] =
    [...Map.groupBy(Object.values(origins), String)].toSorted(
      (a, b) => b[1].length - a[1].length,
    )[0] ?? [];
  const keys = Object.keys(image.metadata).toSorted(
    (a, b) => Number(TELLING_FIELD.test(b)) - Number(TELLING_FIELD.test(a)),
  );
  const folder = image.id.replace(/\/?[^/]*$/, "");
  /** @type {[string, Child][]} */
  const fields = keys.map((key) => {
    const origin = origins[key];
    const note =
      origin &&
      origin !== usual &&
      h("small.origin", { title: origin }, `from ${originName(origin)}`);
    return [key, [fieldValue(key, image.metadata[key]), note]];
  });
  /** @type {[string, Child][]} */
  const facts = [
    ["Category", image.category],
    ["Id", image.id],
    ["Folder", folder && h("a.plain", { href: linkTo({ folder }) }, folder)],
    ["File name", image.file_name !== image.id && image.file_name],
    ["Size", `${number(image.width)} × ${number(image.height)} pixels`],
    ["Added", date(image.created_at)],
  ];
  const rows = [...fields, ...facts.filter(([, value]) => value)].map(([name, value]) => [
    h("dt", name),
    h("dd", value),
  ]);
  const rest = rows.slice(FIELDS_SHOWN);
  const isMixed = new Set(Object.values(origins)).size > 1;
  return h(
    "section",
    { "aria-label": "Details" },
    h(
      "div.with-action",
      h("h2.label", "Details"),
      may("write") &&
        h(Opener, {
          label: "Edit fields…",
          kind: "quiet",
          dialog: (onClose) => h(FieldEditor, { image, keys, resource, onClose }),
        }),
    ),
    usual &&
      h(
        "p.origin",
        { title: usual },
        `From ${originName(usual)}${isMixed ? ", unless noted" : ""}.`,
      ),
    h("dl.fields", rows.slice(0, FIELDS_SHOWN)),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("dl.fields", rest)),
  );
}

/**
 * A web address is a link, and a short value finds the pictures that share it.
 * @param {string} key
 * @param {unknown} value
 */
function fieldValue(key, value) {
  const shown = text(value);
  if (/^https?:\/\/[^\s|]+$/.test(shown))
    return h("a", { href: shown, target: "_blank", rel: "noreferrer" }, shown);
  if (
    typeof value === "object" ||
    !shown.trim() ||
    shown.length > LONGEST_LINK ||
    /[=<>]/.test(key)
  )
    return shown;
  return h("a.plain", { href: linkTo({ filter: `${key}=${shown}` }) }, shown);
}
