// One picture's tags from every tagger, side by side. Nothing is stored.

/** @import { Client } from "../api/client.js" */
/** @import { Image, Schemas } from "../api/types" */
/** @import { NamedFile } from "../state/input.js" */

import { byline, number, title } from "../../js/format.js";
import { chooseFiles } from "../../js/parts/files.js";
import { go, linkTo } from "../../js/router.js";
import { useState } from "../../vendor/preact-hooks.js";
import { exampleOf } from "../search/query.js";
import { useData, useRoute } from "../state/data.js";
import { tokenOfFirst, useDrop } from "../state/input.js";
import { usePlace } from "../state/place.js";
import { useModels } from "../state/work.js";
import { button } from "../ui/controls.js";
import { Frame } from "../ui/frame.js";
import { h } from "../ui/h.js";
import { loaded } from "../ui/layout.js";
import { Tile } from "../ui/tiles.js";
import { scores } from "./scores.js";

const OFFERED = 18;

/** @typedef {Schemas["ModelStatus"]} Model */

export function CompareScreen() {
  const { params } = usePlace();
  const take = (/** @type {NamedFile[]} */ files) =>
    go(linkTo({ view: "compare", picture: tokenOfFirst(files) }));
  useDrop({ hint: "Drop to compare the taggers on it", take });
  const [file, id] = [exampleOf(params), params.get("id")];
  return [
    h(
      "div.actions",
      button("Choose a file", chooseFiles({}, take)),
      h("p.muted", "Or drop or paste a picture."),
    ),
    file ? h(Comparison, { picture: file }) : id ? h(Stored, { id }) : h(Newest, {}),
  ];
}

function Newest() {
  return loaded(
    useRoute("GET C/search", { query: { sort: "-created_at", limit: OFFERED } }, "changes"),
    ({ results }) => {
      const images = results.filter((result) => result.kind === "image");
      const tiles = images.map((image) =>
        h(Tile, { key: image.id, image, href: linkTo({ view: "compare", id: image.id }) }),
      );
      return (
        tiles.length > 0 &&
        h("section", h("h2.label", "Or pick one of the newest"), h("ul.gallery.small", tiles))
      );
    },
  );
}

/** @param {{ id: string }} props */
function Stored({ id }) {
  return loaded(useRoute("GET C/images/{id}", { at: id }), (picture) => h(Comparison, { picture }));
}

/** @param {{ picture: Image | File }} props */
function Comparison({ picture }) {
  const caption =
    picture instanceof File
      ? h("strong", picture.name)
      : [
          h("a.plain", { href: linkTo({ image: picture.id }) }, h("strong", title(picture))),
          " ",
          byline(picture),
        ];
  return loaded(useModels(), ({ items }) => [
    h(
      "div.studies",
      h("figure", h("div.mat", h(Frame, { picture })), h("figcaption", caption)),
      items
        .filter(({ ready }) => ready)
        .map((model) => h(Segmentation, { key: model.name, picture, model })),
    ),
    h(
      "div.taggers",
      items.map((model) => h(Column, { key: model.name, picture, model })),
    ),
  ]);
}

/**
 * A stored picture is read from its preview, which a read key may fetch too.
 * @param {Image | File} picture
 * @param {Model} model
 */
function useAnnotation(picture, { name: tagger, version }) {
  const subject =
    picture instanceof File ? [picture.name, picture.size, picture.lastModified] : picture.id;
  /** @param {Client} api */
  async function load(api) {
    const body =
      picture instanceof File
        ? picture
        : await (await api.send("GET C/previews/{id}", { at: picture.id })).blob();
    return api.json("POST /v1/annotate", {
      query: { collection: api.collection, tagger, explain: true },
      body,
    });
  }
  return useData(["annotation", subject, tagger, version], load, "nothing");
}

/** @param {{ picture: Image | File, model: Model }} props */
function Segmentation({ picture, model }) {
  const src = useAnnotation(picture, model).data?.segmentation;
  return (
    src &&
    h(
      "figure",
      h("div.mat", h("img", { src, alt: "The picture divided into regions of colour" })),
      h("figcaption", h("strong", "Segmentation"), " as the structure-composition model sees it"),
    )
  );
}

/** @param {{ picture: Image | File, model: Model }} props */
function Column({ picture, model }) {
  const { collection, may } = usePlace();
  const [isTried, setTried] = useState(false);
  const exists = model.built_in || collection.versions.some(({ tagger }) => tagger === model.name);
  const facts = [
    model.name,
    model.vocabulary_size && `${number(model.vocabulary_size)} words`,
    model.default && "chosen for this collection",
  ];
  const unready = exists
    ? [
        h("p.muted", model.detail),
        h(
          "div",
          button("Try it now", () => setTried(true)),
        ),
      ]
    : [
        h("p.muted", "Not trained for this collection yet."),
        may("write") && h("a", { href: linkTo({ view: "train" }) }, "Train it"),
      ];
  return h(
    "section.card.stack",
    { "aria-label": model.name },
    h("header", h("h2", model.title), h("small.muted", facts.filter(Boolean).join(" · "))),
    model.ready || isTried ? h(Scores, { picture, model }) : unready,
  );
}

/** @param {{ picture: Image | File, model: Model }} props */
function Scores({ picture, model }) {
  return loaded(useAnnotation(picture, model), scores);
}
