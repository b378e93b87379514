// Where the user is, and what they may do there.

/** @import { Collection } from "../api/types" */

import { createContext } from "../../vendor/preact.js";
import { useContext } from "../../vendor/preact-hooks.js";

/** Each may do all that those before it may. */
export const ROLES = /** @type {const} */ (["visitor", "read", "review", "write", "admin"]);

/** @typedef {(typeof ROLES)[number]} Role */
/**
 * @typedef {object} Place
 * @property {URLSearchParams} params
 * @property {Collection} collection
 * @property {(role: Role) => boolean} may Whether the caller has at least that role.
 * @property {number} returns How often Back or Forward has been used.
 */

export const PlaceContext = createContext(/** @type {Place | null} */ (null));

export function usePlace() {
  return /** @type {Place} */ (useContext(PlaceContext));
}
