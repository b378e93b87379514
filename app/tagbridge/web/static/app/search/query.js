// The search that a URL describes, and its results.

/** @import { Client } from "../api/client.js" */
/** @import { Options, SearchReply } from "../api/types" */
/** @import { Follows } from "../state/data.js" */

import { refusal } from "../api/client.js";
import { useData } from "../state/data.js";
import { localPictures } from "../state/input.js";

const PAGE = 60;
// Each page of a search by a dropped picture sends and reads that picture again.
const PAGE_WITH_EXAMPLE = 240;
const MOST_AT_ONCE = 1000;

export const LISTS = ["like", "tag", "filter", "any", "has", "lacks", "folder"];
const SINGLE = [
  "q",
  "region",
  "scope",
  "ranker",
  "bag",
  "min_confidence",
  "cutoff",
  "spelling",
  "sort",
  "group_by",
  "lang",
];

/** These belong to one question, and do not carry over to the next. */
export const FOR_ONE_QUESTION = { cutoff: null, spelling: null };

/** @typedef {NonNullable<Options<"GET C/search">["query"]>} Query */
/** @typedef {SearchReply & { reached: number }} Found `reached` is the offset of the next page. */

/**
 * The API's parameters in a URL of the page. The server checks their values.
 * @param {URLSearchParams} params
 * @returns {Query}
 */
export function queryOf(params) {
  const lists = LISTS.filter((name) => params.has(name)).map((name) => [name, params.getAll(name)]);
  const single = SINGLE.filter((name) => params.get(name)).map((name) => [name, params.get(name)]);
  return Object.fromEntries([...lists, ...single]);
}

/**
 * Equal for two URLs of the same search.
 * @param {URLSearchParams} params
 */
export const identityOf = (params) => JSON.stringify([queryOf(params), params.get("picture")]);

/** @param {URLSearchParams} params */
export const exampleOf = (params) => localPictures.get(params.get("picture") ?? "");

/**
 * @param {Client} api
 * @param {URLSearchParams} params
 * @param {Query} more
 */
export async function search(api, params, more) {
  const [query, file] = [{ ...queryOf(params), ...more }, exampleOf(params)];
  if (file) return api.json("POST C/search", { query, form: { file } });
  if (params.has("picture")) throw refusal("A link cannot hold a file from your computer.");
  return api.json("GET C/search", { query });
}

/**
 * The pages that have been reached so far, and a function that adds the next.
 * @param {URLSearchParams} params
 * @param {Follows} follows
 */
export function useSearch(params, follows) {
  const size = params.has("picture") ? PAGE_WITH_EXAMPLE : PAGE;
  /** @type {(api: Client, earlier: Found | undefined) => Promise<Found>} */
  const load = async (api, earlier) => {
    const wanted = earlier?.reached ?? size;
    let found = await page(api, params, undefined, wanted);
    while (found.reached < Math.min(wanted, found.total)) {
      found = await page(api, params, found, wanted - found.reached);
    }
    return found;
  };
  const resource = useData(["search", identityOf(params)], load, follows);
  const { data } = resource;
  const more = () =>
    resource.extend(async (api, found) =>
      found.reached === data?.reached ? page(api, params, found, size) : found,
    );
  return { resource, more: data && data.reached < data.total ? more : null };
}

/**
 * @param {Client} api
 * @param {URLSearchParams} params
 * @param {Found | undefined} earlier
 * @param {number} wanted
 * @returns {Promise<Found>}
 */
async function page(api, params, earlier, wanted) {
  const [offset, limit] = [earlier?.reached ?? 0, Math.min(wanted, MOST_AT_ONCE)];
  const reply = await search(api, params, { offset, limit });
  // A picture added between two pages shifts the later ones.
  const all = [...(earlier?.results ?? []), ...reply.results];
  const results = [...new Map(all.map((result) => [result.id, result])).values()];
  return { ...reply, results, reached: offset + limit };
}
