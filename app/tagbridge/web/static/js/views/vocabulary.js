// The collection's own terms and blocked words.

import { fill, h, oneAtATime, submitting } from "../dom.js";
import { count, number } from "../format.js";
import { formDialog } from "../parts/dialog.js";
import { chooseFiles } from "../parts/files.js";
import { table } from "../parts/forms.js";
import { iconButton } from "../parts/icons.js";
import { notify } from "../parts/notices.js";
import { go, linkTo } from "../router.js";
import { teachPage } from "./teach.js";

const ROWS_SHOWN = 50;
const COLUMNS = {
  tag: "Term",
  synonyms: "Synonyms (a; b)",
  parent: "Broader term",
  description: "What it looks like",
  synset: "WordNet sense",
  uri: "URI",
};

export async function vocabularyView({ collection, activity, vocabularyDrafts: drafts }) {
  // Unsaved edits wait in `drafts` while the user looks something up in another view.
  const draft = drafts.get(collection.name) ?? (await collection.vocabulary());
  const state = h("span.muted", { role: "status" });
  const rows = h("div.terms");
  const filter = h("input", {
    type: "search",
    placeholder: "Find a term",
    "aria-label": "Find a term",
    oninput: showRows,
    onkeydown: (event) => event.key === "Enter" && event.preventDefault(), // It would save.
  });

  function touch() {
    drafts.set(collection.name, draft);
    if (!state.textContent) fill(state, "Unsaved changes");
  }

  function reopen() {
    drafts.delete(collection.name);
    go(linkTo({ view: "vocabulary" }));
  }

  function cell(term, field) {
    const isList = field === "synonyms";
    const oninput = ({ target: { value } }) => {
      term[field] = isList ? split(value, ";") : value.trim() || null;
      touch();
    };
    return h("input", {
      value: isList ? term[field].join("; ") : term[field],
      "aria-label": COLUMNS[field],
      oninput,
    });
  }

  function row(term) {
    const remove = () => {
      draft.terms.splice(draft.terms.indexOf(term), 1);
      touch();
      showRows();
      filter.focus({ preventScroll: true });
    };
    return [
      ...Object.keys(COLUMNS).map((field) => cell(term, field)),
      iconButton("cross", `Remove ${term.tag ?? "this term"}`, remove),
    ];
  }

  function showRows() {
    const wanted = filter.value.trim().toLowerCase();
    const found = draft.terms.filter((term) =>
      [term.tag, ...term.synonyms].join("\n").toLowerCase().includes(wanted),
    );
    const headings = [...Object.values(COLUMNS), h("span.unseen", "Remove")];
    fill(
      rows,
      found.length > 0 && table("Terms", headings, found.slice(0, ROWS_SHOWN).map(row)),
      h("p.muted", summary(draft.terms.length, found.length)),
    );
  }

  function addTerm() {
    draft.terms.unshift({ tag: null, synonyms: [] });
    filter.value = "";
    showRows();
    rows.querySelector("input").focus();
  }

  async function put(vocabulary) {
    await collection.setVocabulary(vocabulary);
    activity.refresh();
    notify("Saved. The pictures are being retagged.");
    reopen();
  }

  function save() {
    const isFilled = (term) => Object.values(term).flat().some(Boolean);
    const terms = draft.terms.filter(isFilled).map((term) => ({ ...term, tag: term.tag ?? "" }));
    return put({ ...draft, terms });
  }

  function load([{ file }]) {
    return formDialog({
      title: "Replace the vocabulary?",
      body: h("p", `The words in ${file.name} take the place of all terms and blocked words.`),
      action: "Replace",
      submit: () => put(file),
    });
  }

  function editBlocked({ target }) {
    draft.blocked = split(target.value, "\n");
    touch();
  }

  if (drafts.has(collection.name)) touch();
  showRows();
  const button = (label, onclick) => h("button", { type: "button", onclick }, label);
  const form = h(
    "form.stack",
    { onsubmit: submitting(oneAtATime(save)) },
    h(
      "div.actions",
      button("Add a term", addTerm),
      button("Load a file…", chooseFiles({}, load)),
      filter,
    ),
    rows,
    h(
      "label.field.narrow",
      "Blocked words",
      h("small", "One on each line. The machine never suggests them."),
      h("textarea", { rows: 4, oninput: editBlocked }, draft.blocked.join("\n")),
    ),
    h(
      "div.actions",
      h("button.primary", "Save and retag"),
      button("Discard changes", reopen),
      state,
    ),
  );
  const view = teachPage("vocabulary", "The words that this collection is tagged with.", form);
  return { ...view, drop: { hint: "Drop a word list or a table", take: load } };
}

function split(text, separator) {
  return text
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);
}

function summary(total, found) {
  if (!total)
    return "No terms of its own, so the tagger uses its built-in words. Add terms, or load a word list, a CSV or an Excel file.";
  const shown = Math.min(found, ROWS_SHOWN);
  return shown === total
    ? count(total, "term")
    : `${number(shown)} of ${count(total, "term")}. Type above to find others.`;
}
