// Every screen, by the `view` in the URL: its section of the masthead, and the role that it needs.

/** @import { ComponentType } from "preact" */
/** @import { Role } from "../state/place.js" */

import { AddScreen } from "../adding/screen.js";
import { DuplicatesScreen } from "../collection/duplicates.js";
import { HistoryScreen } from "../collection/history.js";
import { CollectionScreen } from "../collection/overview.js";
import { CompareScreen } from "../compare/screen.js";
import { KeysScreen } from "../publishing/keys.js";
import { PublicViewScreen } from "../publishing/public-view.js";
import { SearchScreen } from "../search/screen.js";
import { AuditScreen } from "../teaching/audit.js";
import { ReviewScreen } from "../teaching/review.js";
import { TrainScreen } from "../teaching/train.js";
import { VocabularyScreen } from "../vocabulary/screen.js";

/**
 * @typedef {object} Screen
 * @property {string | null} view
 * @property {string} section
 * @property {string} [tab] In a section with several screens.
 * @property {Role} role
 * @property {ComponentType} component
 * @property {string} [title] Puts the screen under a common header. "" is the collection's name.
 * @property {string} [about]
 * @property {boolean} [wide]
 */

/** @type {Screen[]} */
export const SCREENS = [
  { view: null, section: "Search", role: "visitor", component: SearchScreen },
  {
    view: "add",
    section: "Add",
    role: "write",
    component: AddScreen,
    title: "Add pictures",
    about: "Each is tagged as it arrives. Keywords inside a file are kept.",
  },
  {
    view: "review",
    section: "Teach",
    role: "review",
    component: ReviewScreen,
    title: "Review",
    wide: true,
    about: "The most instructive suggestions come first.",
  },
  {
    view: "train",
    section: "Teach",
    role: "write",
    component: TrainScreen,
    title: "Train",
    wide: true,
    about: "Human tags never change, and you can go back to an earlier model.",
  },
  {
    view: "audit",
    section: "Teach",
    role: "review",
    component: AuditScreen,
    title: "Audit",
    wide: true,
    about: "Judge a random sample, to learn which machine tags are fit to publish.",
  },
  {
    view: "vocabulary",
    section: "Teach",
    role: "write",
    component: VocabularyScreen,
    title: "Vocabulary",
    wide: true,
    about: "The words that this collection is tagged with.",
  },
  {
    view: "compare",
    section: "Compare",
    role: "read",
    component: CompareScreen,
    title: "Compare taggers",
    wide: true,
    about: "What each tagger makes of one picture. Nothing is stored.",
  },
  {
    view: "publish",
    section: "Publish",
    role: "admin",
    component: PublicViewScreen,
    title: "Public view",
    about: "What visitors and read keys see of this collection.",
  },
  {
    view: "keys",
    section: "Publish",
    role: "admin",
    component: KeysScreen,
    title: "Keys",
    about: "Give each person and each program a key of its own.",
  },
  {
    view: "collection",
    section: "Collection",
    role: "visitor",
    component: CollectionScreen,
    title: "",
    tab: "Overview",
  },
  {
    view: "history",
    section: "Collection",
    role: "write",
    component: HistoryScreen,
    title: "History",
    about: "Who changed what. A change can be undone for 30 days.",
  },
  {
    view: "duplicates",
    section: "Collection",
    role: "read",
    component: DuplicatesScreen,
    title: "Duplicates",
    about: "Copies, and the same picture resized or slightly cropped.",
  },
];
