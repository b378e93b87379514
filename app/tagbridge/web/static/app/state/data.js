// What the server said. Views read it with `useData`, and keep no copy of their own.

/** @import { Problem } from "../../js/http.js" */
/** @import { Options, Reply, Route } from "../api/types" */

import { useEffect, useLayoutEffect, useRef } from "../../vendor/preact-hooks.js";
import { asProblem, Client, mayPass } from "../api/client.js";
import { keys } from "../api/keys.js";
import { notice, serverAnswered } from "./notices.js";
import { redraw } from "./redraw.js";

const UNUSED_KEPT = 80;
const RETRY_MS = 2_000;

/**
 * What makes data load again while it is on screen. "changes" are the user's own, and "everything"
 * adds the progress of jobs. With "nothing" it holds still, and catches up when it is next shown.
 * @typedef {"everything" | "changes" | "nothing"} Follows
 */

/** @template T */
export class Resource {
  /** @type {T | undefined} */
  data;
  /** @type {Problem | undefined} */
  error;
  /** Whether the collection may have changed since it was loaded. */
  isStale = true;
  /** @type {Follows[]} One entry for each component that shows it. */
  users = [];
  #running = Promise.resolve();
  /** @type {Promise<void> | null} */
  #queued = null;
  #retry = 0;

  /**
   * @param {Client} api
   * @param {(api: Client, earlier: T | undefined) => Promise<T>} load
   */
  constructor(api, load) {
    this.api = api;
    this.load = load;
  }

  /** Loads run in turn, so an older answer never replaces a newer one. */
  reload() {
    this.#queued ??= this.#running.then(() => {
      this.#queued = null;
      this.isStale = false;
      this.#running = this.#take(() => this.load(this.api, this.data));
      return this.#running;
    });
    return this.#queued;
  }

  /**
   * Adds to the data, such as a further page.
   * @param {(api: Client, data: T) => Promise<T>} more
   */
  extend(more) {
    this.#running = this.#running.then(() => {
      const { data } = this;
      return data === undefined ? undefined : this.#take(() => more(this.api, data));
    });
    return this.#running;
  }

  /** @param {() => Promise<T>} load */
  async #take(load) {
    clearTimeout(this.#retry);
    const shownBefore = notice;
    try {
      this.data = await load();
      this.error = undefined;
      // A request that was under way when the connection broke does not show that it is back.
      if (notice === shownBefore) serverAnswered();
    } catch (error) {
      this.error = asProblem(error);
      this.isStale = true;
      if (!mayPass(this.error)) this.data = undefined;
      else this.#retry = window.setTimeout(() => this.users.length && this.reload(), RETRY_MS);
    }
    redraw();
  }
}

/** @type {Map<string, Resource<any>>} */
const resources = new Map();

/**
 * `name` must hold everything that `load` depends on, except for the collection and the key.
 * @template T
 * @param {unknown[]} name
 * @param {(api: Client, earlier: T | undefined) => Promise<T>} load
 * @param {Follows} [follows]
 * @returns {Resource<T>}
 */
export function useData(name, load, follows = "everything") {
  const api = new Client();
  const key = JSON.stringify([keys.turn, api.collection, api.asVisitor, ...name]);
  /** @type {Resource<T>} */
  const resource = resources.get(key) ?? new Resource(api, load);
  resources.delete(key);
  resources.set(key, resource);
  useLayoutEffect(() => {
    const isNew = !resource.users.length && follows !== "nothing";
    if (resource.isStale || isNew) resource.reload();
    resource.users.push(follows);
    forgetUnused();
    return () => resource.users.splice(resource.users.indexOf(follows), 1);
  }, [resource, follows]);
  return resource;
}

/**
 * @template {Route} R
 * @param {R} route
 * @param {Options<R>} [options]
 * @param {Follows} [follows]
 * @returns {Resource<Reply<R>>}
 */
export function useRoute(route, options, follows) {
  return useData([route, options], (api) => api.json(route, options), follows);
}

/**
 * The data, or while that loads the data that stood here before, so that controls keep their place.
 * @template T
 * @param {Resource<T>} resource
 */
export function useLatest({ data, error }) {
  const latest = useRef(data);
  if (data !== undefined || error) latest.current = data;
  return latest.current;
}

/**
 * For what others may change without a word.
 * @param {{ reload: () => unknown }} resource
 * @param {number} ms
 */
export function usePolling(resource, ms) {
  useEffect(() => {
    const look = () => document.hidden || resource.reload();
    const timer = setInterval(look, ms);
    document.addEventListener("visibilitychange", look);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", look);
    };
  }, [resource, ms]);
}

/** @param {"change" | "progress"} cause */
export function refresh(cause) {
  for (const resource of resources.values()) {
    const { users } = resource;
    resource.isStale = true;
    if (users.includes("everything") || (cause === "change" && users.includes("changes"))) {
      resource.reload();
    }
  }
  redraw();
}

export function isDisconnected() {
  return [...resources.values()].some(({ users, error }) => users.length && error?.status === 0);
}

function forgetUnused() {
  const unused = [...resources].filter(([, resource]) => !resource.users.length);
  for (const [key] of unused.slice(0, -UNUSED_KEPT)) resources.delete(key);
}
