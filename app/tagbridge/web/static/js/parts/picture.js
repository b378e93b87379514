// <img> elements for stored images and for local files.

import { h } from "../dom.js";

/** `size` is "thumbnail" or "preview". */
export function picture(collection, image, size, alt = "") {
  const field = `${size}_url`;
  // A signed URL expires after an hour or two, and the image's record always has a fresh one.
  const onerror = async () => {
    const fresh = (await collection.image(image.id))[field];
    if (fresh !== img.getAttribute("src")) img.src = fresh;
  };
  const { width, height } = image;
  const loading = size === "thumbnail" ? "lazy" : "eager";
  const img = h("img", { alt, width, height, loading, onerror, src: image[field] });
  return img;
}

/** Browsers cannot show every format that the server reads, such as TIFF. */
export function localPicture(file, alt = "") {
  const src = URL.createObjectURL(file);
  const img = h("img", { alt, src, onerror: () => img.remove() });
  for (const end of ["load", "error"]) img.addEventListener(end, () => URL.revokeObjectURL(src));
  return img;
}
