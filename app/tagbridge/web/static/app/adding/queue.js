// The files on their way to the server. The queue keeps going while other screens are shown.

/** @import { Problem } from "../../js/http.js" */
/** @import { Job, Schemas } from "../api/types" */
/** @import { NamedFile } from "../state/input.js" */
/** @import { Parcel } from "./parcels.js" */

import { asProblem, Client, mayPass, pause, refusal } from "../api/client.js";
import { guardClick } from "../state/clicks.js";
import { refresh } from "../state/data.js";
import { draft } from "../state/drafts.js";
import { redraw } from "../state/redraw.js";
import { pack, parcelsOf } from "./parcels.js";

const AT_ONCE = 3;
const ATTEMPTS = 5;
const RETRY_MS = 2_000;
const REFRESH_MS = 1_500;

const DEFAULTS = {
  id_column: "",
  tags_column: "",
  source: "",
  keywords: true,
  keep_original: true,
  sync: false,
  dry_run: false,
};

/**
 * @typedef {object} Progress
 * @property {number} number
 * @property {Client} api
 * @property {typeof DEFAULTS} options
 * @property {"waiting" | "sending" | "done" | "failed" | "undone"} state
 * @property {Problem} [problem]
 * @property {boolean} [replace]
 * @property {{ done: number, total: number }} [sent] Bytes.
 * @property {Job} [job]
 * @property {{ image: Schemas["UploadedImage"], isNew: boolean, event: string | null, copyOf?: string }} [stored]
 */
/** @typedef {Parcel & Progress} Entry */

/** @type {Entry[]} */
export let entries = [];
let [queue, counter, refreshedAt] = [Promise.resolve(), 0, 0];

export const importOptions = () => draft("import options", DEFAULTS);

/** @param {Entry} entry */
export const isOpen = ({ state }) => state === "waiting" || state === "sending";

addEventListener("beforeunload", (event) => {
  if (entries.some((entry) => isOpen(entry) && !entry.job)) event.preventDefault();
});

/** @param {NamedFile[]} files */
export function add(files) {
  const [api, [chosen]] = [new Client({ asksForKey: true }), importOptions()];
  // A sync removes things, so it is always shown before it is done.
  const options = { ...chosen, dry_run: chosen.dry_run || chosen.sync };
  /** @type {Entry[]} */
  const added = parcelsOf(files, options.dry_run).map((parcel) => {
    counter += 1;
    return {
      ...parcel,
      number: counter,
      api,
      options,
      state: parcel.kind === "clutter" ? "done" : "waiting",
    };
  });
  entries = [...entries, ...added];
  enqueue(added);
}

/**
 * Sends entries again, with the catalogue columns as they are set by now.
 * @param {Entry[]} again
 * @param {Partial<Pick<Entry, "name" | "replace">> & { options?: Partial<typeof DEFAULTS> }} [changes]
 */
export function resend(again, changes = {}) {
  guardClick();
  const [{ id_column, tags_column }] = importOptions();
  const idle = again.filter((entry) => !isOpen(entry));
  for (const entry of idle) {
    const columns = entry.state === "failed" && { id_column, tags_column };
    const options = { ...entry.options, ...columns, ...changes.options };
    Object.assign(entry, changes, {
      options,
      state: "waiting",
      problem: undefined,
      job: undefined,
      sent: undefined,
    });
  }
  enqueue(idle);
}

/** @param {(entry: Entry) => boolean} isUnwanted */
export function drop(isUnwanted) {
  entries = entries.filter((entry) => !isUnwanted(entry));
  redraw();
}

/** @param {Entry[]} added */
function enqueue(added) {
  redraw();
  const of = (/** @type {Entry["kind"][]} */ ...kinds) =>
    added.filter(({ kind }) => kinds.includes(kind));
  const sendAll = async () => {
    const pictures = of("picture").values();
    await Promise.all(Array.from({ length: AT_ONCE }, () => sendEach(pictures)));
    // Catalogues go last: the pictures' names show which column holds the ids.
    await sendEach([...of("folder", "zip"), ...of("catalogue")]);
    refresh("progress");
  };
  queue = queue.then(sendAll, sendAll);
}

/** @param {Iterable<Entry>} some */
async function sendEach(some) {
  for (const entry of some) {
    if (entry.state !== "waiting" || !entries.includes(entry)) continue;
    update(entry, { state: "sending" });
    try {
      await (entry.kind === "picture" ? upload(entry) : runImport(entry));
      update(entry, { state: "done" });
    } catch (error) {
      const problem = asProblem(error);
      update(entry, { state: "failed", problem });
      // Without a key that may write, each further file would only ask for one again.
      const isBarred = problem.status === 401 || problem.status === 403;
      for (const other of isBarred ? entries : []) {
        if (other.state === "waiting") update(other, { state: "failed", problem });
      }
    }
    if (Date.now() - refreshedAt > REFRESH_MS) {
      refreshedAt = Date.now();
      refresh("progress");
    }
  }
}

/** @param {Entry} entry */
async function upload(entry) {
  const { api, name, options, replace = false } = entry;
  const form = {
    file: entry.files[0]?.file,
    id: name,
    keywords: options.keywords,
    keep_original: options.keep_original,
  };
  const send = (/** @type {boolean} */ wait) =>
    patiently(() => api.send("POST C/images", { query: { wait, replace }, form }));
  // Without the model, it is stored now and tagged by a job later.
  const response = await send(true).catch((error) =>
    asProblem(error).kind === "model-unavailable" ? send(false) : Promise.reject(error),
  );
  const event = response.headers.get("X-Event-ID");
  const isNew = response.status === 201 || (response.status === 202 && event !== null && !replace);
  const stored = { image: await response.json(), isNew, event };
  // The picture is stored, whether or not this question is answered.
  const groups =
    isNew && (await api.json("GET C/duplicates", { query: { id: name } }).catch(() => null));
  const oldest = groups ? groups.items[0]?.ids[0] : undefined;
  entry.stored = { ...stored, copyOf: oldest === name ? undefined : oldest };
}

/** @param {Entry} entry */
async function runImport(entry) {
  const { keep_original: _, ...options } = entry.options;
  const isFolder = entry.kind === "folder";
  const chosen = entry.files[0]?.file ?? new Blob();
  const form = {
    ...options,
    as_folder: isFolder,
    // A file chosen with its folder would be sent under its path, and so count as another source.
    file: isFolder ? await pack(entry) : new File([chosen], entry.name),
  };
  /** @type {(done: number, total: number) => void} */
  const onProgress = (done, total) => update(entry, { sent: { done, total } });
  const started = await patiently(() => entry.api.json("POST C/imports", { form, onProgress }));
  refresh("change");
  entry.job = await entry.api.follow(started, (job) => update(entry, { job }));
  if (entry.job.status === "succeeded") return;
  throw refusal(entry.job.error ?? "The import was cancelled. What it stored until then stays.");
}

/**
 * Waits out a lost connection or a full queue. Sending the same file twice does no harm.
 * @template T
 * @param {() => Promise<T>} request
 */
async function patiently(request) {
  for (let attempt = 1; ; attempt += 1) {
    try {
      return await request();
    } catch (error) {
      const problem = asProblem(error);
      if (attempt === ATTEMPTS || !mayPass(problem) || problem.kind === "model-unavailable")
        throw problem;
      await pause(RETRY_MS * attempt);
    }
  }
}

/**
 * @param {Entry} entry
 * @param {Partial<Entry>} changes
 */
export function update(entry, changes) {
  Object.assign(entry, changes);
  redraw();
}
