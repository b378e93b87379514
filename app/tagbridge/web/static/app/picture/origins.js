// Who stated a tag or a field, in words.

/** @type {Record<string, string>} */
const RESERVED = { person: "a person", upload: "the upload", unknown: "an earlier release" };

/**
 * A local source is known by its whole path, of which the end says enough.
 * @param {string} source
 */
export const originName = (source) => RESERVED[source] ?? source.replace(/^.*[/\\](?=.)/, "");
