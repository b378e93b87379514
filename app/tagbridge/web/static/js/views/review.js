// The review queue: one suggestion at a time, answered with one key.

import { fill, h, oneAtATime, shortcuts, singleClicks } from "../dom.js";
import { byline, count, percent, title } from "../format.js";
import { announce, message } from "../parts/notices.js";
import { picture } from "../parts/picture.js";
import { linkTo } from "../router.js";
import { teachPage } from "./teach.js";

const BATCH = 30;
const MOST_ASKED = 1000;

export async function reviewView({ collection }) {
  const queue = new Queue(collection);
  await queue.refill();

  const mat = h("figure.mat");
  const question = h("div.stack");
  const tally = h("p.muted");
  const finished = h("div");

  const act = (step) =>
    oneStep(async () => {
      await step();
      show();
    });
  const oneStep = oneAtATime((step) => step());
  const actions = {
    y: () => act(() => queue.answer("add_tags")),
    n: () => act(() => queue.answer("reject_tags")),
    s: () => act(() => queue.answer(null)),
    u: () => act(() => queue.undo()),
  };
  const button = (selector, label, key) =>
    h(
      selector,
      { onclick: actions[key], "aria-keyshortcuts": key },
      label,
      h("kbd", { "aria-hidden": "true" }, key.toUpperCase()),
    );
  const card = h(
    "div.spread.review",
    mat,
    h(
      "div.stack",
      question,
      h("div.answers", button("button.primary", "Yes", "y"), button("button", "No", "n")),
      h("div.actions", button("button.quiet", "Skip", "s"), button("button.quiet", "Undo", "u")),
      tally,
    ),
  );

  function show() {
    const [item, following] = queue.waiting;
    card.hidden = !item;
    fill(
      finished,
      !item && nothingLeft(queue.answered, queue.past.length > 0 && button("button", "Undo", "u")),
    );
    if (!item) return view.element.focus();
    const { image, tag } = item;
    fill(mat, picture(collection, image, "preview", title(image)));
    fill(
      question,
      h("h2.question", h("span", "Does this tag fit?"), " ", h("strong", tag.tag)),
      h(
        "p.muted",
        h("a.plain", { href: linkTo({ image: image.id }) }, title(image)),
        h("br"),
        [byline(image), `suggested at ${percent(tag.confidence)}`].filter(Boolean).join(" · "),
      ),
    );
    fill(
      tally,
      `${count(queue.answered, "answer")} so far. `,
      queue.answered > 0 && h("a", { href: linkTo({ view: "train" }) }, "Train on them"),
    );
    announce(`Does ${tag.tag} fit ${title(image)}?`);
    if (document.activeElement === document.body) view.element.focus({ preventScroll: true });
    if (following) picture(collection, following.image, "preview"); // Loads it ahead of time.
  }

  const view = teachPage("review", "The most instructive suggestions come first.", card, finished);
  view.element.addEventListener("keydown", shortcuts(actions));
  singleClicks(view.element);
  show();
  return view;
}

function nothingLeft(answered, undo) {
  const text = answered
    ? `You gave ${count(answered, "answer")}. Training puts them to use.`
    : "Suggestions appear here once pictures have machine tags.";
  const [label, view] = answered ? ["Go on to training", "train"] : ["Add pictures", "add"];
  return message(
    "h2",
    "Nothing to review",
    text,
    h("a.button.primary", { href: linkTo({ view }) }, label),
    undo,
  );
}

class Queue {
  waiting = [];
  /** What was answered or skipped, with the list of the PATCH that it went into. */
  past = [];

  constructor(collection) {
    this.collection = collection;
  }

  get answered() {
    return this.past.filter(({ list }) => list).length;
  }

  /** The server knows nothing of skipping, so this asks for more and leaves those out. */
  async refill() {
    const key = ({ image, tag }) => JSON.stringify([image.id, tag.tag]);
    const skipped = new Set(this.past.filter(({ list }) => !list).map(({ item }) => key(item)));
    const items = await this.collection.review(Math.min(BATCH + skipped.size, MOST_ASKED));
    this.waiting = items.filter((item) => !skipped.has(key(item)));
  }

  async answer(list) {
    const [item] = this.waiting;
    if (!item) return;
    if (list) await this.collection.edit(item.image.id, { [list]: [item.tag.tag] });
    this.past.push({ item, list });
    this.waiting.shift();
    if (!this.waiting.length) await this.refill();
  }

  async undo() {
    if (!this.past.length) return;
    const { item, list } = this.past.at(-1);
    if (list) await this.collection.edit(item.image.id, { remove_tags: [item.tag.tag] });
    this.past.pop();
    this.waiting.unshift(item);
  }
}
