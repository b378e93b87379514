// Sorts what was dropped into requests. What a folder holds is for the server's import to decide.

/** @import { NamedFile } from "../state/input.js" */

import { downloadZip } from "../../vendor/client-zip.js";
import { refusal } from "../api/client.js";

const ARCHIVE = /\.zip$/i;
const CATALOGUE = /\.(csv|tsv|txt|xlsx|jsonl)$/i;
const SIDECAR = /\.xmp$/i;
// What a file manager adds to a selection. An upload would take it for a picture.
const CLUTTER = /^\.|^(thumbs\.db|desktop\.ini)$/i;

/**
 * @typedef {object} Parcel
 * @property {"picture" | "folder" | "zip" | "catalogue" | "clutter"} kind
 * @property {string} name A picture's id, or the name of a source.
 * @property {NamedFile[]} files A folder's are named by their paths inside it.
 */

/**
 * @param {NamedFile[]} files
 * @param {boolean} isPreview Only an import can be tried without a change.
 * @returns {Parcel[]}
 */
export function parcelsOf(files, isPreview) {
  const byFolder = Map.groupBy(files, ({ name }) => name.slice(0, name.indexOf("/") + 1));
  const loose = (byFolder.get("") ?? []).map((one) => ({
    kind: kindOf(one),
    name: one.name,
    files: [one],
  }));
  /** @type {Parcel[]} */
  const folders = [...byFolder]
    .filter(([prefix]) => prefix)
    .map(([prefix, inside]) => ({
      kind: "folder",
      name: prefix.slice(0, -1),
      files: inside.map(({ file, name }) => ({ file, name: name.slice(prefix.length) })),
    }));
  const pictures = loose.filter(({ kind }) => kind === "picture");
  if (!(pictures.length && (isPreview || pictures.some(({ name }) => SIDECAR.test(name))))) {
    return [...loose, ...folders];
  }
  // Only an import pairs sidecars with pictures. A name of its own keeps it apart from other drops.
  const name = `files of ${new Date().toISOString()}`;
  const others = loose.filter(({ kind }) => kind !== "picture");
  return [
    { kind: "folder", name, files: pictures.flatMap((one) => one.files) },
    ...others,
    ...folders,
  ];
}

/**
 * @param {NamedFile} file
 * @returns {Parcel["kind"]}
 */
function kindOf({ name }) {
  if (CLUTTER.test(name)) return "clutter";
  return ARCHIVE.test(name) ? "zip" : CATALOGUE.test(name) ? "catalogue" : "picture";
}

/** @param {Parcel} folder */
export const cataloguesIn = ({ files }) =>
  files.filter(({ file, name }) => !/(^|\/)[.~]|\.txt$/i.test(name) && CATALOGUE.test(file.name));

/**
 * A folder travels as one zip without compression. The browser keeps a large one on disk.
 * @param {Parcel} folder
 */
export async function pack({ name, files }) {
  try {
    const zip = downloadZip(files.map((one) => ({ name: one.name, input: one.file })));
    return new File([await zip.blob()], name);
  } catch {
    throw refusal(
      "The browser could not read all of this folder. Drop it again, or import it on the server with `tagbridge import`.",
    );
  }
}

/**
 * "a.jpg" gives "a (2).jpg", and that gives "a (3).jpg".
 * @param {string} name
 */
export function nextName(name) {
  const [, stem, copy = 1, suffix = ""] = name.match(/^(.*?)(?: \((\d+)\))?(\.[^./]*)?$/s) ?? [];
  return `${stem} (${Number(copy) + 1})${suffix}`;
}
