// The collection's own terms and blocked words, a page at a time.

/** @import { Client } from "../api/client.js" */
/** @import { Schemas } from "../api/types" */
/** @import { Resource } from "../state/data.js" */
/** @import { Edits, Row } from "./edits.js" */

import { count, number } from "../../js/format.js";
import { chooseFiles } from "../../js/parts/files.js";
import { changed, go } from "../../js/router.js";
import { useEffect, useRef, useState } from "../../vendor/preact-hooks.js";
import { asProblem, refusal } from "../api/client.js";
import { useData, useLatest } from "../state/data.js";
import { saveFile } from "../state/downloads.js";
import { draft } from "../state/drafts.js";
import { useDrop } from "../state/input.js";
import { usePlace } from "../state/place.js";
import { button, checkBox, field, textArea } from "../ui/controls.js";
import { Form } from "../ui/forms.js";
import { h } from "../ui/h.js";
import { loaded } from "../ui/layout.js";
import { NO_EDITS, patchesOf, typedSince } from "./edits.js";
import { LoadDialog, saved } from "./files.js";
import { termTable } from "./terms.js";

const PAGE = 50;
const PAUSE_MS = 250;

/** @typedef {Schemas["VocabularyPage"] & { etag: string | null }} Page */

export function VocabularyScreen() {
  const { params, collection } = usePlace();
  const query = {
    contains: params.get("find") ?? "",
    offset: Number(params.get("offset")),
    limit: PAGE,
  };
  const resource = useData(
    ["terms", query],
    async (api) => {
      const response = await api.send("GET C/vocabulary/terms", { query });
      return /** @type {Page} */ ({
        ...(await response.json()),
        etag: response.headers.get("ETag"),
      });
    },
    "changes",
  );
  const page = useLatest(resource);
  const [file, setFile] = useState(/** @type {File | undefined} */ (undefined));
  const take = (/** @type {{ file: File }[]} */ [first]) => setFile(first?.file);
  useDrop({ hint: "Drop a word list, a table or a SKOS file", take });
  const saveAsSkos = () =>
    saveFile(
      (api) => api.send("GET C/vocabulary", { query: { format: "skos" } }),
      `${collection.name}.ttl`,
    );
  const tools = [
    button("Load a file…", chooseFiles({}, take)),
    button("Download as SKOS", saveAsSkos),
    h(Finder, {}),
  ];
  return [
    page
      ? h(Editor, { page, resource, offset: query.offset, tools })
      : loaded(resource, () => null),
    file && h(LoadDialog, { file, onClose: () => setFile(undefined) }),
  ];
}

function Finder() {
  const { params, returns } = usePlace();
  const asked = params.get("find") ?? "";
  const [text, setText] = useState(asked);
  useEffect(() => setText(asked), [returns, !asked]);
  useEffect(() => {
    const find = () =>
      text !== asked && go(changed(params, { find: text, offset: null }), { replace: true });
    const timer = setTimeout(find, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return h("input", {
    type: "search",
    placeholder: "Find a term",
    "aria-label": "Find a term",
    value: text,
    onInput: (/** @type {{ currentTarget: HTMLInputElement }} */ event) =>
      setText(event.currentTarget.value),
  });
}

/** @param {{ page: Page, resource: Resource<Page>, offset: number, tools: import("../ui/types").Child }} props */
function Editor({ page, resource, offset, tools }) {
  const { params } = usePlace();
  const [edits, keep, editsByNow] = draft("vocabulary", NO_EDITS);
  const terms = useRef(/** @type {HTMLDivElement | null} */ (null));
  const edit = (/** @type {Partial<Edits>} */ changes) =>
    keep({ ...edits, etag: edits.etag ?? page.etag, ...changes });
  /** @param {Row} row */
  function editRow(row) {
    const index = edits.rows.findIndex(({ key }) => key === row.key);
    edit({ rows: index < 0 ? [row, ...edits.rows] : edits.rows.with(index, row) });
  }
  function addTerm() {
    editRow({ key: `new ${Date.now()} ${edits.rows.length}`, stored: null, typed: {} });
    queueMicrotask(() => terms.current?.querySelector("input")?.focus());
  }

  /** @param {Client} api */
  async function send(api) {
    if (edits === NO_EDITS) return { said: "There is nothing to save." };
    const { forth, back } = patchesOf(edits);
    try {
      const response = await api.send("PATCH C/vocabulary", { json: forth, ifMatch: edits.etag });
      // Further edits must start from the version that was just saved.
      await resource.reload();
      keep(typedSince(edits, editsByNow(), response.headers.get("ETag")));
      return await saved(response, (later, ifMatch) =>
        later.send("PATCH C/vocabulary", { json: back, ifMatch }),
      );
    } catch (error) {
      if (asProblem(error).status !== 412) throw error;
      await resource.reload();
      keep({ ...editsByNow(), etag: resource.data?.etag ?? edits.etag });
      throw refusal(
        "The vocabulary has changed since you read it, so nothing was saved. It is shown as it is now, with your edits. Look it over, and save again.",
      );
    }
  }

  /** @type {Row[]} */
  const listed = page.terms.map((stored) => {
    const key = `term ${stored.tag}`;
    return { typed: {}, ...edits.rows.find((row) => row.key === key), key, stored };
  });
  // Edited terms stay in sight on every page, until they are saved.
  const rows = [
    ...edits.rows.filter((row) => !listed.some(({ key }) => key === row.key)),
    ...listed,
  ];
  const blocked = edits.blocked ?? { stored: page.blocked, typed: page.blocked.join("\n") };
  const part =
    blocked.stored.length < page.blocked_total
      ? ` These are ${number(blocked.stored.length)} of ${number(page.blocked_total)}; “Find a term” finds others.`
      : "";
  const beside = [
    button("Discard changes", () => keep(undefined)),
    h("span.muted", { role: "status" }, edits !== NO_EDITS && "Unsaved changes"),
  ];
  return h(
    "div.stack",
    h("div.actions", button("Add a term", addTerm), tools),
    h(
      Form,
      { action: "Save and retag", send, beside },
      page.loading &&
        h("p.muted", "The tagger keeps its earlier words until a retagging has prepared these."),
      h(
        "div.terms",
        { ref: terms },
        rows.length > 0 && termTable(rows, editRow),
        pager(params, page, offset),
      ),
      checkBox(
        "Strict: people, too, may only use these terms",
        edits.strict ?? page.strict,
        (strict) => edit({ strict: strict === page.strict ? undefined : strict }),
      ),
      h(
        "div.narrow",
        field(
          "Blocked words",
          textArea(blocked.typed, (typed) => edit({ blocked: { ...blocked, typed } }), 4),
          `One on each line. The machine never suggests them.${part}`,
        ),
      ),
    ),
  );
}

/**
 * @param {URLSearchParams} params
 * @param {Page} page
 * @param {number} offset
 */
function pager(params, { terms, found, total }, offset) {
  if (!total) {
    return h(
      "p.muted",
      "No terms of its own, so the tagger uses its built-in words. Add terms, or load a word list, a CSV, Excel or SKOS file.",
    );
  }
  const end = offset + terms.length;
  const range = terms.length < found ? `${number(offset + 1)} to ${number(end)} of ` : "";
  return h(
    "div.actions",
    h(
      "span.muted",
      `${range}${count(found, "term")}${found < total ? ` found among ${number(total)}` : ""}`,
    ),
    offset > 0 &&
      h(
        "a.button.quiet",
        { href: changed(params, { offset: Math.max(offset - PAGE, 0) || null }) },
        "Previous",
      ),
    end < found &&
      h("a.button.quiet", { key: "next", href: changed(params, { offset: end }) }, "Next"),
  );
}
