// Adding pictures, folders, zips and catalogues.

import { chooseFiles } from "../../js/parts/files.js";
import { DocumentDialog } from "../search/documents.js";
import { useDrop } from "../state/input.js";
import { button, checkBox, Fold, field, textBox } from "../ui/controls.js";
import { Opener } from "../ui/forms.js";
import { h } from "../ui/h.js";
import { add, importOptions } from "./queue.js";
import { Report } from "./report.js";

export function AddScreen() {
  const [options, keep] = importOptions();
  useDrop({ hint: "Drop to add", take: add });
  /** @type {(name: "id_column" | "tags_column" | "source", label: string, placeholder: string) => ReturnType<typeof field>} */
  const text = (name, label, placeholder) =>
    field(
      label,
      textBox(options[name], (value) => keep({ ...options, [name]: value }), { placeholder }),
    );
  /** @type {(name: "keywords" | "keep_original" | "sync" | "dry_run", label: string) => ReturnType<typeof field>} */
  const flag = (name, label) =>
    checkBox(label, options[name], (value) => keep({ ...options, [name]: value }));
  const { id_column, tags_column, source, keywords, keep_original, sync, dry_run } = options;
  const isUsual = keywords && keep_original && !(source || sync || dry_run);
  const more = () =>
    h(
      "div.stack.options-list",
      flag("dry_run", "Preview: show what would change, and ask first"),
      flag(
        "sync",
        "Sync: also remove what a folder, zip or catalogue no longer has, after a preview",
      ),
      flag("keywords", "Take tags from the keywords in files and sidecars"),
      flag("keep_original", "Store the originals of single pictures, not just their previews"),
      h("div.pair", text("source", "Name of the source", "The folder's or file's name")),
    );
  const columns = () =>
    h(
      "div.pair",
      text("id_column", "Column that names the pictures", "Found automatically"),
      text("tags_column", "Column of tags", "Found automatically"),
    );
  return [
    h(
      "div.dropzone",
      h("h2", "Drop pictures, folders, a zip or a catalogue"),
      h(
        "p.muted",
        "A catalogue is a CSV or Excel file whose rows name the pictures. It may come before or after them.",
      ),
      h(
        "div.actions",
        button("Choose files", chooseFiles({ multiple: true }, add), "primary"),
        button("Choose a folder", chooseFiles({ webkitdirectory: true }, add)),
        h(Opener, {
          label: "Write a document…",
          kind: "quiet",
          dialog: (onClose) => h(DocumentDialog, { onClose }),
        }),
      ),
    ),
    h(
      "div.folds",
      h(Fold, {
        title: "Catalogue columns",
        isOpen: Boolean(id_column || tags_column),
        content: columns,
      }),
      h(Fold, { title: "Sync and other options", isOpen: !isUsual, content: more }),
    ),
    h(Report, {}),
  ];
}
