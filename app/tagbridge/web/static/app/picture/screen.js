// One picture: its preview, tags, fields and history, and pictures like it.

/** @import { Client } from "../api/client.js" */
/** @import { Box, Image } from "../api/types" */
/** @import { Resource } from "../state/data.js" */

import { byline, title } from "../../js/format.js";
import { icon } from "../../js/parts/icons.js";
import { changed, go, linkTo } from "../../js/router.js";
import { useEffect, useState } from "../../vendor/preact-hooks.js";
import { History } from "../collection/history.js";
import { DetailButton } from "../search/detail.js";
import { useSearch } from "../search/query.js";
import { useRoute } from "../state/data.js";
import { saveFile } from "../state/downloads.js";
import { useShortcuts } from "../state/input.js";
import { usePlace } from "../state/place.js";
import { button, Fold } from "../ui/controls.js";
import { FormDialog, Opener } from "../ui/forms.js";
import { Frame } from "../ui/frame.js";
import { h } from "../ui/h.js";
import { message, useTitle } from "../ui/layout.js";
import { searchDetail } from "../ui/tiles.js";
import { Details } from "./details.js";
import { Copies, Similar } from "./related.js";
import { Tags } from "./tags.js";

export function PictureScreen() {
  const { params } = usePlace();
  const id = params.get("image") ?? "";
  const query = { lang: params.get("lang") ?? undefined };
  const resource = useRoute("GET C/images/{id}", { at: id, query });
  // The results hold still here, so that an edit does not take the picture from its neighbours.
  const { resource: search, more } = useSearch(params, "nothing");
  const results = search.data?.results.filter((result) => result.kind === "image") ?? [];
  const index = results.findIndex((result) => result.id === id);
  const [previous, next] = [index - 1, index + 1].map(
    (place) => index >= 0 && results[place] && changed(params, { image: results[place].id }),
  );
  const isLast = index >= 0 && !next;
  useEffect(() => {
    if (isLast) more?.();
  }, [isLast, id]);

  const back = changed(params, { image: null });
  useShortcuts({
    Escape: () => go(back),
    ArrowLeft: () => previous && go(previous, { replace: true }),
    ArrowRight: () => next && go(next, { replace: true }),
    m: () => go(linkTo({ like: id })),
  });
  const { data: image, error } = resource;
  useTitle(image ? title(image) : "Picture");
  return h(
    "div.image",
    h(
      "nav.pager",
      { "aria-label": "Results" },
      h("a.button.quiet", { href: back }, icon("left"), "Results"),
      stepLink("left", "Previous picture", previous),
      stepLink("right", "Next picture", next),
    ),
    image
      ? h(Picture, { key: id, image, resource, back, match: results[index]?.box })
      : error &&
          message(
            "h1",
            "This picture cannot be shown",
            error.message,
            button("Try again", () => resource.reload()),
          ),
  );
}

/**
 * Stepping replaces the history entry, so that Back leads to the results.
 * @param {"left" | "right"} side
 * @param {string} label
 * @param {string | false | undefined} href
 */
function stepLink(side, label, href) {
  if (!href) return h("span.button.round.off", icon(side));
  return h(
    "a.button.round",
    { href, "data-replace": true, "aria-label": label, title: label },
    icon(side),
  );
}

/** @param {{ image: Image, resource: Resource<Image>, back: string, match?: Box | null }} props */
function Picture({ image, resource, back, match }) {
  const { may } = usePlace();
  const [pointedAt, pointAt] = useState(/** @type {string | null} */ (null));
  const tag = image.tags.find((one) => one.tag === pointedAt);
  const onBox = (/** @type {Box | null} */ box) => box && searchDetail(image, box);
  const { id } = image;
  const saveOriginal = () =>
    saveFile(
      (api) => api.send("GET C/originals/{id}", { at: id }),
      image.file_name ?? id.replace(/^.*\//, ""),
    );
  return [
    h(
      "div.spread",
      h(
        "figure.mat",
        { style: { "--shape": image.width / image.height, "--shade": tag ? undefined : 0 } },
        h(Frame, { picture: image, alt: title(image), box: tag ? tag.box : match, onBox }),
      ),
      h(
        "div.stack.wall-label",
        h("header", h("h1", title(image)), h("p.muted", byline(image))),
        image.missing && h("p.note", "Its file has gone from where it was imported."),
        h(
          "div.actions",
          h("a.button", { href: linkTo({ like: id }) }, "More like this"),
          h(DetailButton, { label: "Search a detail…", picture: image, onBox }),
        ),
        h(Tags, { image, resource, pointAt }),
        h(Details, { image, resource }),
        may("write") && h(Fold, { title: "History", content: () => h(History, { id }) }),
        h(
          "div.actions",
          may("write") && button("Download original", saveOriginal),
          may("read") &&
            h("a.button", { href: linkTo({ view: "compare", id }) }, "Compare taggers"),
          may("write") &&
            h(Opener, {
              label: "Delete…",
              kind: "quiet",
              dialog: (close) => deletion(image, back, close),
            }),
        ),
      ),
    ),
    tag?.box && h("div.holder.peek", h(Frame, { picture: image, box: tag.box })),
    may("read") && h(Copies, { id }),
    h(Similar, { id }),
  ];
}

/**
 * @param {Image} image
 * @param {string} back
 * @param {() => void} onClose
 */
function deletion(image, back, onClose) {
  /** @param {Client} api */
  async function send(api) {
    await api.send("DELETE C/images/{id}", { at: image.id });
    const link = new URL(back, location.href).searchParams;
    const like = link.getAll("like").filter((other) => other !== image.id);
    go(changed(link, { like }), { replace: true });
    return { said: `Deleted “${title(image)}”.` };
  }
  return h(
    FormDialog,
    { title: "Delete this picture?", action: "Delete", danger: true, send, onClose },
    h(
      "p",
      `“${title(image)}” and its tags leave the collection for good. A file in an imported folder stays.`,
    ),
  );
}
