// The table in which terms are edited.

/** @import { Column, Row } from "./edits.js" */

import { table } from "../../js/parts/forms.js";
import { iconButton } from "../../js/parts/icons.js";
import { menu, textBox } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { COLUMNS, cellText } from "./edits.js";

const ASSIGN = { "": "Default", auto: "Allowed", review: "After review", never: "Never" };

/**
 * @param {Row[]} rows
 * @param {(row: Row) => void} onEdit
 */
export function termTable(rows, onEdit) {
  const columns = /** @type {Column[]} */ (Object.keys(COLUMNS));
  /** @type {(row: Row, column: Column) => import("../ui/types").Child} */
  const cell = (row, column) => {
    const text = cellText(row, column);
    const onText = (/** @type {string} */ value) =>
      onEdit({ ...row, typed: { ...row.typed, [column]: value } });
    if (row.isRemoved) return column === "tag" && h("s", text);
    if (column !== "assign") return textBox(text, onText, { "aria-label": COLUMNS[column] });
    const inForce = row.stored?.default_assign;
    return menu(
      inForce ? { ...ASSIGN, "": `Default: ${ASSIGN[inForce]}` } : ASSIGN,
      text,
      onText,
      COLUMNS.assign,
    );
  };
  const cells = rows.map((row) => {
    const name = cellText(row, "tag") || "this term";
    const toggle = () => onEdit({ ...row, isRemoved: !row.isRemoved });
    return [
      ...columns.map((column) => cell(row, column)),
      row.isRemoved
        ? iconButton("undo", `Keep ${name}`, toggle)
        : iconButton("cross", `Remove ${name}`, toggle),
    ];
  });
  const headings = [...Object.values(COLUMNS), h("span.unseen", "Remove")];
  return table(
    "Terms",
    headings,
    cells,
    rows.map(({ key }) => key),
  );
}
