// Saves a collection's tags and metadata as a file.

/** @import { Options } from "../api/types" */

import { useState } from "../../vendor/preact-hooks.js";
import { saveFile } from "../state/downloads.js";
import { usePlace } from "../state/place.js";
import { field, menu } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { heading } from "../ui/layout.js";

const FORMATS = {
  csv: "CSV, a row for each tag",
  table: "CSV, a row for each picture",
  jsonl: "JSON Lines, for a program",
  xmp: "XMP sidecars, for photo software",
};
/** @type {Record<string, string>} */
const ENDINGS = { csv: ".csv", table: "-table.csv", jsonl: ".jsonl", xmp: "-xmp.zip" };
const SOURCES = { both: "Human and machine", human: "Human only", machine: "Machine only" };
const CONFIDENCES = { "": "All", 0.5: "At least 50% sure", 0.8: "At least 80% sure" };
const SIDECAR_NAMES = {
  "": "As they were imported",
  stem: "x.xmp, for Adobe",
  full: "x.jpg.xmp, for darktable",
};

export function Export() {
  const { collection } = usePlace();
  const [chosen, choose] = useState({
    format: "csv",
    source: "both",
    min_confidence: "",
    sidecar_names: "",
  });
  const [isBusy, setBusy] = useState(false);
  /** @param {Event} event */
  async function onSubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    const given = {
      ...chosen,
      min_confidence: Number(chosen.min_confidence),
      sidecar_names: isXmp ? chosen.sidecar_names : "",
    };
    const query = /** @type {Options<"GET C/export">["query"]} */ (given);
    await saveFile(
      (api) => api.send("GET C/export", { query }),
      collection.name + ENDINGS[chosen.format],
    );
    setBusy(false);
  }
  /** @type {(label: string, name: keyof typeof chosen, choices: Record<string, string>) => ReturnType<typeof field>} */
  const choice = (label, name, choices) =>
    field(
      label,
      menu(choices, chosen[name], (value) => choose({ ...chosen, [name]: value })),
    );
  const isXmp = chosen.format === "xmp";
  const bar = collection.public?.min_confidence;
  return h(
    "form.card.stack",
    { onSubmit },
    heading("Export", "Every picture's tags, rejections and metadata."),
    h(
      "div.pair",
      choice("Format", "format", FORMATS),
      choice("Tags", "source", SOURCES),
      choice(
        "Machine tags",
        "min_confidence",
        bar ? { ...CONFIDENCES, [bar]: `As published, from ${bar}` } : CONFIDENCES,
      ),
      isXmp && choice("Names of the sidecars", "sidecar_names", SIDECAR_NAMES),
    ),
    h("div", h("button.primary", { "aria-busy": isBusy }, "Export")),
  );
}
