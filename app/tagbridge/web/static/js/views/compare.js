// One picture's tags from every tagger, side by side. Nothing is stored.

import { fill, h } from "../dom.js";
import { byline, number, title } from "../format.js";
import { Problem } from "../http.js";
import { chooseFiles, keepPicture } from "../parts/files.js";
import { tile } from "../parts/gallery.js";
import { localPicture, picture } from "../parts/picture.js";
import { meter } from "../parts/progress.js";
import { go, linkTo } from "../router.js";

const OFFERED = 18;
const CATEGORIES_SHOWN = 5;

export async function compareView(context) {
  const { collection, params, pictures } = context;
  const take = ([{ file }]) =>
    go(linkTo({ view: "compare", picture: keepPicture(pictures, file) }));
  const subject = await loadSubject(
    collection,
    params.get("id"),
    pictures.get(params.get("picture")),
  );
  const element = h(
    "div.page.wide.stack",
    h(
      "header.with-tabs",
      h(
        "div",
        h("h1", "Compare taggers"),
        h("p.muted", "What each tagger makes of one picture. Nothing is stored."),
      ),
      h("button", { onclick: chooseFiles({}, take) }, "Choose a file"),
    ),
    subject ? await comparison(context, subject) : await offer(collection),
  );
  return { title: "Compare", element, drop: { hint: "Drop to compare the taggers on it", take } };
}

/** A stored image is read from its preview, which the read key may fetch too. */
async function loadSubject(collection, id, file) {
  if (file) return { file, img: localPicture(file), caption: h("strong", file.name) };
  if (!id) return null;
  const [image, preview] = await Promise.all([
    collection.image(id),
    collection.bytes("previews", id),
  ]);
  const name = h("a.plain", { href: linkTo({ image: id }) }, h("strong", title(image)));
  return {
    file: preview,
    img: picture(collection, image, "preview"),
    caption: [name, " ", byline(image)],
  };
}

async function offer(collection) {
  const { results } = await collection.search({ sort: "-created_at", limit: OFFERED });
  const toTile = (image) => tile(collection, image, linkTo({ view: "compare", id: image.id }));
  return [
    h(
      "p",
      results.length
        ? "Drop or paste a picture, or pick one of the newest."
        : "Drop or paste a picture.",
    ),
    h("ul.gallery.small", results.map(toTile)),
  ];
}

async function comparison({ collection, signal }, { file, img, caption }) {
  const [models, { versions }] = await Promise.all([collection.models(), collection.describe()]);
  const figures = h("div.studies", h("figure", h("div.mat", img), h("figcaption", caption)));

  function column(model) {
    const body = h("div.stack");

    async function run() {
      fill(body, h("progress", { "aria-label": "Tagging" }));
      try {
        const annotation = await collection.explain(file, model.name, signal);
        fill(body, scores(annotation));
        if (annotation.segmentation) figures.append(segmentation(annotation.segmentation));
      } catch (problem) {
        if (!(problem instanceof Problem)) throw problem;
        unavailable(problem.message);
      }
    }

    function unavailable(reason) {
      fill(body, h("p.muted", reason), h("div", h("button", { onclick: run }, "Try it now")));
    }

    if (model.ready) run();
    else if (model.built_in || versions.some(({ tagger }) => tagger === model.name))
      unavailable(model.detail);
    else
      fill(
        body,
        h("p.muted", "Not trained for this collection yet."),
        h("a", { href: linkTo({ view: "train" }) }, "Train it"),
      );

    const facts = [
      model.name,
      model.vocabulary_size && `${number(model.vocabulary_size)} words`,
      model.default && "in use",
    ];
    return h(
      "section.card.stack",
      { "aria-label": model.name },
      h(
        "header",
        h("h2", model.title),
        h("small.muted", facts.filter(Boolean).join(" · ")),
      ),
      body,
    );
  }

  return [figures, h("div.taggers", models.map(column))];
}

function segmentation(src) {
  return h(
    "figure",
    h("div.mat", h("img", { src, alt: "The picture divided into regions of colour" })),
    h("figcaption", h("strong", "Segmentation"), " as the structure-composition model sees it"),
  );
}

function scores({ tags, categories }) {
  return [
    tags.length
      ? h(
          "div",
          tags.map(({ tag, confidence, parts }) => score(tag, confidence, parts)),
        )
      : h("p.muted", "No tag is likely enough."),
    categories &&
      h(
        "div",
        h("h3.label", "Top categories"),
        categories
          .slice(0, CATEGORIES_SHOWN)
          .map((entry) => score(entry.category, entry.score, entry.parts)),
      ),
  ];
}

/** Opens to show what the score is made of. */
function score(name, share, parts) {
  const part = ([key, value]) => [h("dt", key.replaceAll("_", " ")), h("dd", number(value))];
  return h(
    "details.score",
    h("summary", h("span", name), meter(share)),
    h("dl", Object.entries(parts ?? {}).map(part)),
  );
}
