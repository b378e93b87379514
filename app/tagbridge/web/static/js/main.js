// Starts the page, and shows the view that the URL names.
//
// A view is a function from a context to `{ title, element }`. It may add `drop` to take files, and
// `outdated` to hear that a job has changed the collection. A search adds `neighbours` and `reveal`
// for the image that is opened from it.

import { Activity } from "./activity.js";
import { Api } from "./api.js";
import { fill, h } from "./dom.js";
import { Http, Problem } from "./http.js";
import { Keys } from "./keys.js";
import { Masthead } from "./masthead.js";
import { acceptFiles } from "./parts/files.js";
import { message, reportProblems } from "./parts/notices.js";
import { currentParams, startRouter } from "./router.js";
import { Uploads } from "./uploads.js";
import { addView } from "./views/add.js";
import { collectionView } from "./views/collection.js";
import { compareView } from "./views/compare.js";
import { imageView } from "./views/image.js";
import { reviewView } from "./views/review.js";
import { searchView } from "./views/search.js";
import { trainView } from "./views/train.js";
import { vocabularyView } from "./views/vocabulary.js";

const VIEWS = new Map([
  ["add", addView],
  ["review", reviewView],
  ["train", trainView],
  ["vocabulary", vocabularyView],
  ["compare", compareView],
  ["collection", collectionView],
]);
const KEPT_SEARCHES = 8;

const root = new URL("./", location);
const keys = new Keys(root);
const api = new Api(new Http(root, keys));
const activity = new Activity(api, document.getElementById("activity"));
const masthead = new Masthead(api);

/** Recent searches by address, so that Back returns to the same place in the same results. */
const searches = new Map();

/** What outlives a view. */
const app = {
  api,
  keys,
  activity,
  masthead,
  uploads: new Uploads(api, activity),
  pictures: new Map(),
  vocabularyDrafts: new Map(),
  forgetSearches: () => searches.clear(),
};

let shown = null;
let leaving = new AbortController();

async function render({ returning }) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const params = currentParams();
  const collection = api.collection(params.get("collection") ?? "default");
  const context = { ...app, params, collection, signal };
  const focused = document.activeElement.id;
  document.body.classList.add("loading");
  let view;
  try {
    await masthead.show(collection.name, params.get("view"));
    activity.watch(collection);
    view = await open(context, returning);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Problem)) throw error;
    view = problemView(error);
  }
  if (!signal.aborted) present(view, focused);
}

function open(context, returning) {
  const view = VIEWS.get(context.params.get("view"));
  if (view) return view(context);
  const params = new URLSearchParams(context.params);
  params.delete("image");
  const address = params.toString();
  if (context.params.has("image")) return imageView({ ...context, search: searches.get(address) });

  const kept = searches.get(address);
  if (kept && (returning || shown?.search === kept)) return kept;
  searches.delete(address);
  searches.set(address, searchView(context));
  if (searches.size > KEPT_SEARCHES) searches.delete(searches.keys().next().value);
  return searches.get(address);
}

function present(view, focused) {
  const previous = shown;
  if (previous) previous.scrollY = scrollY;
  shown = view;
  document.body.classList.remove("loading");
  document.title = `${view.title} · Tagbridge`;
  // The focus goes to the view, where its keys work, unless the control in use is there again.
  view.element.tabIndex = -1;
  fill(document.getElementById("view"), view.element);
  (document.getElementById(focused) ?? view.element).focus({ preventScroll: true });
  scrollTo(0, view.scrollY ?? 0);
  if (previous?.search === view) view.reveal(previous.imageId);
}

function problemView(problem) {
  const title = problem.status === 401 ? "A key is needed" : "This cannot be shown";
  const detail =
    problem.status === 401 ? "This server shows nothing without one." : problem.message;
  const again = h("a.button.primary", { href: location.search || "./" }, "Try again");
  const home = h("a.button", { href: "./" }, "Go to the start");
  return { title, element: message("h1", title, detail, again, home) };
}

reportProblems();
acceptFiles(() => shown?.drop);
activity.addEventListener("change", () => shown?.outdated?.());
startRouter(render);
