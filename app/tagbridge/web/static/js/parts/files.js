// Files that are dropped, pasted or chosen. Each way gives a list of `{ file, name }`.

import { h } from "../dom.js";

/** `target()` is the current view's `{ hint, take(files) }`, if it takes files. */
export function acceptFiles(target) {
  const veil = h("div.veil");
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  let timer;
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = target() ? "copy" : "none";
    if (!target()) return;
    veil.textContent = target().hint;
    if (!veil.isConnected) document.body.append(veil);
    // dragleave fires for every element on the way, while dragover repeats as long as a drag lasts.
    clearTimeout(timer);
    timer = setTimeout(() => veil.remove(), 600);
  });
  addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    veil.remove();
    const files = await dropped(event.dataTransfer);
    if (files.length) target()?.take(files);
  });
  addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // Office programs put a picture of the copied text beside the text.
    const typing = event.target.matches?.("input, textarea") && types.includes("text/plain");
    if (!files.length || typing || !target()) return;
    event.preventDefault();
    target().take([...files].map(named));
  });
}

/** A click handler that opens the file chooser. `attributes` are those of a file input. */
export function chooseFiles(attributes, take) {
  return () => {
    const onchange = () => take([...input.files].map(named));
    const input = h("input", { type: "file", ...attributes, onchange });
    input.click();
  };
}

/** A picture from the user's computer does not fit in a URL, which holds this token instead. */
export function keepPicture(pictures, file) {
  const token = Date.now().toString(36);
  pictures.set(token, file);
  return token;
}

const named = (file) => ({ file, name: file.webkitRelativePath || file.name });

async function dropped(transfer) {
  const found = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? walk(entry) : named(item.getAsFile());
    });
  return (await Promise.all(found)).flat();
}

async function walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, name: entry.fullPath.slice(1) }];
  }
  const reader = entry.createReader();
  const children = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return (await Promise.all(children.map(walk))).flat();
    children.push(...batch);
  }
}
