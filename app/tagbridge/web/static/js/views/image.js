// One image: its preview, tags and metadata, and pictures like it.

import { download, fill, h, shortcuts } from "../dom.js";
import { byline, date, number, text, title } from "../format.js";
import { formDialog } from "../parts/dialog.js";
import { keyHints } from "../parts/forms.js";
import { tile } from "../parts/gallery.js";
import { icon } from "../parts/icons.js";
import { notify } from "../parts/notices.js";
import { picture } from "../parts/picture.js";
import { changed, go, linkTo } from "../router.js";
import { TagEditor } from "./image-tags.js";

const SIMILAR = 12;
const FIELDS_SHOWN = 8;
const TELLING_FIELD =
  /^(object )?(date|name)$|^(artist( display name)?|creator|description|medium|dimensions|culture|credit line|department|capture_date)$/i;

export async function imageView(context) {
  const { collection, params, search } = context;
  const imageId = params.get("image");
  const [image, neighbours] = await Promise.all([
    collection.image(imageId),
    search?.neighbours(imageId),
  ]);
  const back = changed(params, { image: null });
  const [previous, next] = (neighbours ?? []).map((id) => id && changed(params, { image: id }));
  const alike = linkTo({ like: image.id });
  const tags = new TagEditor(collection, image);

  const keys = shortcuts({
    ...tags.shortcuts,
    Escape: () => go(back),
    ArrowLeft: () => previous && go(previous, { replace: true }),
    ArrowRight: () => next && go(next, { replace: true }),
    m: () => go(alike),
  });
  const element = h(
    "div.image",
    { onkeydown: keys },
    h(
      "nav.pager",
      { "aria-label": "Results" },
      h("a.button.quiet", { href: back }, icon("left"), "Results"),
      stepLink("left", "Previous picture", previous),
      stepLink("right", "Next picture", next),
    ),
    h(
      "div.spread",
      h("figure.mat", picture(collection, image, "preview", title(image))),
      h(
        "div.stack.wall-label",
        h("header", h("h1", title(image)), h("p.muted", byline(image))),
        h(
          "div.actions",
          h("a.button", { href: alike }, "More like this"),
          h("a.button", { href: linkTo({ view: "compare", id: image.id }) }, "Compare taggers"),
        ),
        tags.element,
        keyHints({
          choose: ["J", "K"],
          confirm: ["Y"],
          reject: ["N"],
          add: ["A"],
          browse: ["←", "→"],
        }),
        details(image),
        h(
          "div.actions",
          h("button", { onclick: () => saveOriginal(collection, image) }, "Download original"),
          h("button.quiet", { onclick: () => remove(context, image, back) }, "Delete…"),
        ),
      ),
    ),
    similar(context, image),
  );
  return { title: title(image), element, search, imageId };
}

/** Stepping replaces the history entry, so that Back leads to the results. */
function stepLink(side, label, href) {
  const attributes = {
    id: `step-${side}`,
    href,
    "data-replace": true,
    "aria-label": label,
    title: label,
  };
  return href
    ? h("a.button.round", attributes, icon(side))
    : h("span.button.round.off", icon(side));
}

function details(image) {
  const isTelling = ([key]) => TELLING_FIELD.test(key);
  const fields = Object.entries(image.metadata).filter(([key]) => key.toLowerCase() !== "title");
  const rows = [
    ...fields
      .sort((a, b) => isTelling(b) - isTelling(a))
      .map(([key, value]) => [key, fieldValue(key, value)]),
    ...(image.category ? [["Category", image.category]] : []),
    ["Id", image.id],
    ["Size", `${number(image.width)} × ${number(image.height)} pixels`],
    ["Added", date(image.created_at)],
  ];
  const list = (part) =>
    h(
      "dl.fields",
      part.map(([name, value]) => [h("dt", name), h("dd", value)]),
    );
  const rest = rows.slice(FIELDS_SHOWN);
  return h(
    "section",
    h("h2.label", "Details"),
    list(rows.slice(0, FIELDS_SHOWN)),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), list(rest)),
  );
}

/** A web address is a link, and a short value finds the pictures that share it. */
function fieldValue(key, value) {
  const shown = text(value);
  if (/^https?:\/\/[^\s|]+$/.test(shown))
    return h("a", { href: shown, target: "_blank", rel: "noreferrer" }, shown);
  if (typeof value === "object" || !shown.trim() || shown.length > 60 || /[=<>]/.test(key))
    return shown;
  return h("a.plain", { href: linkTo({ filter: `${key}=${shown}` }) }, shown);
}

function similar({ collection, signal }, image) {
  const section = h("section.similar");
  const toTile = (other) => tile(collection, other, linkTo({ like: image.id, image: other.id }));
  collection.search({ like: image.id, limit: SIMILAR }, { signal }).then(
    ({ results }) => {
      if (results.length)
        fill(
          section,
          h("h2.label", "Similar pictures"),
          h("ul.gallery.small", results.map(toTile)),
        );
    },
    (problem) =>
      fill(section, h("p.muted", `Similar pictures cannot be shown. ${problem.message}`)),
  );
  return section;
}

async function saveOriginal(collection, image) {
  download(await collection.bytes("originals", image.id), image.id.split("/").at(-1));
}

async function remove({ collection, forgetSearches }, image, back) {
  const removed = await formDialog({
    title: "Delete this picture?",
    body: h(
      "p",
      `“${title(image)}” and its tags leave the collection for good. A file in an imported folder stays.`,
    ),
    action: "Delete",
    danger: true,
    submit: () => collection.remove(image.id),
  });
  if (!removed) return;
  forgetSearches();
  notify(`Deleted “${title(image)}”.`);
  go(back, { replace: true });
}
