// The keys and the dropped files that the screen on show takes.

import { shortcuts } from "../../js/dom.js";
import { keepPicture } from "../../js/parts/files.js";
import { useLayoutEffect } from "../../vendor/preact-hooks.js";

/** @typedef {{ file: File, name: string }} NamedFile `name` is its path in a dropped folder. */
/** @typedef {{ hint: string, take: (files: NamedFile[]) => void }} DropTarget */

/** @type {DropTarget | null} */
export let dropTarget = null;

/** @type {Map<string, File>} Pictures from the user's computer, by their token in the URL. */
export const localPictures = new Map();

/** @param {NamedFile[]} files */
export function tokenOfFirst([first]) {
  return first && keepPicture(localPictures, first.file);
}

/** @param {DropTarget | null} target */
export function useDrop(target) {
  useLayoutEffect(() => {
    dropTarget = target;
    return () => {
      if (dropTarget === target) dropTarget = null;
    };
  });
}

/**
 * They work while the focus is in the screen, and not in a field or a dialog.
 * @param {Record<string, () => unknown>} actions By key, such as `y` or `ArrowLeft`.
 */
export function useShortcuts(actions) {
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    const listener = (event) => {
      const isElsewhere =
        event.target instanceof Element && event.target.closest("dialog, .masthead, #activity");
      if (!isElsewhere && !event.defaultPrevented) shortcuts(actions)(event);
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
