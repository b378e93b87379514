// The collection's own terms and blocked words.

import { download, fill, h, oneAtATime, submitting } from "../dom.js";
import { count, number } from "../format.js";
import { formDialog } from "../parts/dialog.js";
import { chooseFiles } from "../parts/files.js";
import { select, table } from "../parts/forms.js";
import { iconButton } from "../parts/icons.js";
import { notify } from "../parts/notices.js";
import { go, linkTo } from "../router.js";
import { teachPage } from "./teach.js";

const ROWS_SHOWN = 50;
const SKOS_FILE = /\.(ttl|rdf|xml|nt|owl|skos)$/i;
const COLUMNS = {
  tag: "Term",
  synonyms: "Synonyms (a; b)",
  parents: "Broader terms",
  description: "What it looks like",
  synset: "WordNet sense",
  uri: "URI",
  labels: "Other languages (de: a; fr: b)",
  assign: "Machine tag",
};
const ASSIGN = { "": "Default", auto: "Allowed", review: "After review", never: "Never" };

export async function vocabularyView({ collection, activity, vocabularyDrafts: drafts }) {
  // Unsaved edits wait in `drafts` while the user looks something up in another view.
  const draft = drafts.get(collection.name) ?? (await collection.vocabulary());
  const state = h("span.muted", { role: "status" });
  const rows = h("div.terms");
  const assignMenus = new WeakMap();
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
    const isList = Array.isArray(term[field]);
    const oninput = ({ target: { value } }) => {
      if (field === "labels") term.labels = readLabels(value);
      else term[field] = isList ? split(value, ";") : value.trim() || null;
      if (field === "parents") term.parent = term.parents[0] ?? null;
      if (field === "assign") term.default_assign = null;
      // What was allowed under one name is not allowed under another.
      if (field === "tag" && term.assign === "auto") resetAssign(term);
      touch();
    };
    const attributes = { "aria-label": COLUMNS[field], oninput };
    if (field === "assign") {
      const inForce = term.default_assign;
      const choices = inForce ? { ...ASSIGN, "": `Default: ${ASSIGN[inForce]}` } : ASSIGN;
      assignMenus.set(term, select(attributes, choices, inForce ? "" : (term.assign ?? "")));
      return assignMenus.get(term);
    }
    const text = isList ? term[field].join("; ") : term[field];
    return h("input", { ...attributes, value: field === "labels" ? showLabels(text) : text });
  }

  function resetAssign(term) {
    term.assign = null;
    assignMenus.get(term).value = "";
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
      [term.tag, term.synonyms, Object.values(term.labels)]
        .flat(2)
        .join("\n")
        .toLowerCase()
        .includes(wanted),
    );
    const headings = [...Object.values(COLUMNS), h("span.unseen", "Remove")];
    fill(
      rows,
      found.length > 0 && table("Terms", headings, found.slice(0, ROWS_SHOWN).map(row)),
      h("p.muted", summary(draft.terms.length, found.length)),
    );
  }

  function addTerm() {
    draft.terms.unshift({ tag: null, synonyms: [], parents: [], labels: {} });
    filter.value = "";
    showRows();
    rows.querySelector("input").focus();
  }

  async function saved(request) {
    const { warnings } = await request;
    activity.refresh();
    const text = ["Saved. The pictures are being retagged.", ...warnings].join(" ");
    notify(text, { stays: warnings.length > 0 });
    reopen();
  }

  function save() {
    const isFilled = ({ labels, ...rest }) =>
      [...Object.values(rest), ...Object.values(labels)].flat().some(Boolean);
    const terms = draft.terms.filter(isFilled).map((term) => ({ ...term, tag: term.tag ?? "" }));
    return saved(collection.setVocabulary({ ...draft, terms }));
  }

  function load([{ file }]) {
    const isSkos = SKOS_FILE.test(file.name);
    const language = h("input", { placeholder: "en" });
    const replaced = isSkos ? "all terms" : "all terms and blocked words";
    return formDialog({
      title: "Replace the vocabulary?",
      body: [
        h("p", `The words in ${file.name} take the place of ${replaced}.`),
        isSkos && h("label.field", "Language of the tags, such as de or fr", language),
      ],
      action: "Replace",
      submit: () => saved(collection.loadVocabulary(file, language.value.trim())),
    });
  }

  async function saveAsSkos() {
    download(await collection.vocabularyAsSkos(), `${collection.name}.ttl`);
  }

  function editStrict({ target }) {
    draft.strict = target.checked;
    touch();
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
      button("Download as SKOS", saveAsSkos),
      filter,
    ),
    draft.loading &&
      h("p.muted", "The tagger keeps its earlier words until a retagging has prepared these."),
    rows,
    h(
      "label.check",
      h("input", { type: "checkbox", checked: draft.strict, onchange: editStrict }),
      "Strict: people, too, may only use these terms",
    ),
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
  return { ...view, drop: { hint: "Drop a word list, a table or a SKOS file", take: load } };
}

function split(text, separator) {
  return text
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);
}

/** "de: Kranich; fr: grue". A name without a language counts as English. */
function readLabels(text) {
  const labels = {};
  for (const part of split(text, ";")) {
    const [, language = "en", name] = part.match(/^(?:([a-z]{2,3}(?:-\w+)*)\s*:)?\s*(.*)/is);
    if (name) labels[language] = [...(labels[language] ?? []), name];
  }
  return labels;
}

function showLabels(labels) {
  return Object.entries(labels)
    .flatMap(([language, names]) => names.map((name) => `${language}: ${name}`))
    .join("; ");
}

function summary(total, found) {
  if (!total)
    return "No terms of its own, so the tagger uses its built-in words. Add terms, or load a word list, a CSV, Excel or SKOS file.";
  const shown = Math.min(found, ROWS_SHOWN);
  return shown === total
    ? count(total, "term")
    : `${number(shown)} of ${count(total, "term")}. Type above to find others.`;
}
