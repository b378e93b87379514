// Calls the API by the names of its routes, which the type check compares with the server's schema.

/** @import { Job, Options, Reply, Route } from "./types" */

import { Http, Problem } from "../../js/http.js";
import { currentParams } from "../../js/router.js";
import { keys } from "./keys.js";

const FOLLOW_MS = 500;

export const root = new URL("./", location.href);

/** It stays with the collection that the URL named when it was made. */
export class Client {
  /** @param {{ asksForKey?: boolean, key?: string }} [how] `key` replaces the stored one. */
  constructor({ asksForKey = false, key } = {}) {
    const params = currentParams();
    this.collection = params.get("collection") ?? "default";
    this.asVisitor = params.get("as") === "visitor";
    this.http = new Http(root, {
      get current() {
        return key ?? keys.current;
      },
      ask: (/** @type {Problem} */ problem) => asksForKey && keys.ask(problem),
    });
  }

  /**
   * The same client for another collection, or for what a visitor sees.
   * @param {string} collection
   */
  of(collection, asVisitor = this.asVisitor) {
    return Object.assign(new Client(), this, { collection, asVisitor });
  }

  /**
   * @template {Route} R
   * @param {R} route
   * @param {Options<R>} [options]
   * @returns {Promise<Response>}
   */
  send(route, options = {}) {
    const [method, pattern = ""] = route.split(" ");
    // In a URL, such a name would stand for another route.
    if (pattern.startsWith("C") && /[/\\]|^\.*$/.test(this.collection)) {
      const rule = "Use letters, digits, dots, hyphens and underscores.";
      return Promise.reject(refusal(`“${this.collection}” cannot name a collection. ${rule}`));
    }
    // An id's slashes stay slashes.
    const at = (options.at ?? "").split("/").map(encodeURIComponent).join("/");
    const path = pattern
      .replace(/\{\w+\}/, () => at)
      .replace(/^C/, () => `/v1/collections/${encodeURIComponent(this.collection)}`);
    const headers = {
      ...(options.ifMatch && { "If-Match": options.ifMatch }),
      ...(this.asVisitor && { "X-View": "public" }),
    };
    return this.http.request(method, `.${path}`, { ...options, headers });
  }

  /**
   * @template {Route} R
   * @param {R} route
   * @param {Options<R>} [options]
   * @returns {Promise<Reply<R>>}
   */
  async json(route, options) {
    const response = await this.send(route, options);
    return response.json().catch(() => {
      throw new Problem({ detail: "The server's answer broke off. Try again." });
    });
  }

  /**
   * Resolves to the job once it has ended. The job outlives a lost connection, and so does this.
   * @param {Job} job
   * @param {(job: Job) => void} [onUpdate]
   */
  async follow(job, onUpdate) {
    let latest = job;
    while (isUnfinished(latest)) {
      onUpdate?.(latest);
      await pause(FOLLOW_MS);
      try {
        latest = await this.json("GET /v1/jobs/{id}", { at: job.id });
      } catch (error) {
        if (!mayPass(asProblem(error))) throw error;
      }
    }
    return latest;
  }
}

/** @param {Job} job */
export const isUnfinished = (job) => job.status === "queued" || job.status === "running";

/**
 * Whether the same request may work in a moment. Status 0 is a lost connection.
 * @param {Problem} problem
 */
export const mayPass = (problem) => [0, 502, 503, 504].includes(problem.status);

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Anything but a Problem is a bug, and is thrown on.
 * @param {unknown} error
 */
export function asProblem(error) {
  if (error instanceof Problem) return error;
  throw error;
}

/**
 * A Problem that the page itself finds in what it was given.
 * @param {string} detail
 */
export const refusal = (detail) => new Problem({ status: 422, detail });
