// Numbers and records as people read them.

export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const megabytes = (done, total) =>
  `${number(Math.round(done / 1e6))} of ${number(Math.round(total / 1e6))} MB`;

export function date(timestamp) {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function duration(seconds) {
  if (seconds < 90) return count(Math.ceil(seconds), "second");
  if (seconds < 90 * 60) return count(Math.round(seconds / 60), "minute");
  return count(Math.round(seconds / 3600), "hour");
}

/** A metadata value may be any JSON. */
export function text(value) {
  if (Array.isArray(value)) return value.map(text).join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export function title(image) {
  return field(image, /^title$/i) ?? image.id;
}

/** "Winslow Homer, 1899", from whichever columns a catalogue uses for that. */
export function byline(image) {
  // The `creator` inside a painting's file is often whoever photographed it.
  const maker =
    field(image, /^(artist|maker|author)( display)?( name)?$/i) ??
    field(image, /^(creator|photographer)( display)?( name)?$/i);
  const made = field(image, /^((object|display) )?date$|^year$/i);
  return [maker?.replaceAll("|", ", "), made].filter(Boolean).join(", ");
}

function field({ metadata }, pattern) {
  const found = Object.entries(metadata).find(([key, value]) => pattern.test(key) && value);
  return found && text(found[1]);
}

export const TAGGERS = {
  siglip: "Open vocabulary",
  learned: "Learned from your tags",
  "sc-ct": "Structure, colour and texture",
  bhmmm: "Hierarchical mixtures",
};
