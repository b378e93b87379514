// A form that sends a real request, and the curl command that does the same.

import { fill, h, oneAtATime, submitting } from "../dom.js";
import { count } from "../format.js";
import { pairs } from "../http.js";
import { formDialog } from "../parts/dialog.js";
import { select } from "../parts/forms.js";
import { localPicture } from "../parts/picture.js";
import { isFile } from "./schemas.js";

const LONGEST_REPLY = 100_000;

export class Trial {
  curl = h("pre", { tabindex: 0 });
  #reply = h("div", { role: "status" });
  /** `{ name, place, control, isList }`, where place is "path", "query", "form" or "json". */
  #inputs;

  constructor(operation, schemas, http) {
    Object.assign(this, { operation, schemas, http });
    this.#inputs = [
      ...(operation.parameters ?? []).map((one) => this.#input(one, one.in)),
      ...this.#bodyInputs(),
    ];
    const showCurl = () => fill(this.curl, this.#command());
    const label = ({ name, control, isList }) =>
      h("label.field", name + (isList ? " (one a line)" : ""), control);
    this.element = h(
      "details.trial",
      h("summary", "Try it"),
      h(
        "form.stack",
        { oninput: showCurl, onsubmit: submitting(oneAtATime(() => this.#send())) },
        h("div.pair", this.#inputs.map(label)),
        h("div", h("button.primary", "Send")),
        this.#reply,
      ),
    );
    showCurl();
  }

  #bodyInputs() {
    const content = this.operation.requestBody?.content ?? {};
    const media = content["application/json"];
    if (!media || !this.schemas.bodyFields(this.operation, media).length) {
      const form = content["multipart/form-data"];
      const fields = form ? this.schemas.bodyFields(this.operation, form) : [];
      return fields.map((field) => this.#input(field, "form"));
    }
    const example = JSON.stringify(media.example ?? this.schemas.example(media.schema), null, 2);
    const control = h(
      "textarea.code",
      { rows: Math.min(example.split("\n").length, 12), spellcheck: "false" },
      example,
    );
    return [{ name: "JSON body", place: "json", control }];
  }

  #input({ name, schema: given, required }, place) {
    const schema = this.schemas.resolve(given);
    const isList = schema.type === "array";
    const choices = schema.type === "boolean" ? ["true", "false"] : schema.enum;
    const value = required ? (schema.examples?.[0] ?? name.toUpperCase()) : null;
    let control = h("input", {
      value,
      required,
      placeholder: schema.default ?? schema.examples?.[0],
    });
    if (isFile(schema)) control = h("input", { type: "file", required });
    if (isList) control = h("textarea", { rows: 1 });
    if (choices)
      control = select(
        {},
        Object.fromEntries(["", ...choices].map((one) => [one, one || "(default)"])),
      );
    return { name, place, control, isList };
  }

  /** The values of one place. A file that is not chosen yet stands as `unchosen`. */
  #values(place, unchosen) {
    const read = ({ control, isList }) => {
      if (control.type === "file") return control.files[0] ?? unchosen;
      return isList ? control.value.split("\n") : control.value;
    };
    const here = this.#inputs.filter((input) => input.place === place);
    return here.length
      ? Object.fromEntries(here.map((input) => [input.name, read(input)]))
      : undefined;
  }

  #path() {
    const values = this.#values("path");
    const encoded = (_, name) => values[name].split("/").map(encodeURIComponent).join("/");
    return this.operation.path.slice(1).replace(/\{(\w+)\}/g, encoded);
  }

  #json() {
    return this.#values("json")?.["JSON body"];
  }

  #command() {
    const { method, security } = this.operation;
    const field = ([name, value]) =>
      value instanceof File
        ? `-F ${quoted(`${name}=@${curlName(value.name)}`)}`
        : `--form-string ${quoted(`${name}=${value}`)}`;
    return [
      `curl ${method === "GET" ? "" : `-X ${method} `}${quoted(this.http.url(this.#path(), this.#values("query")).href)}`,
      security && '-H "Authorization: Bearer $TAGBRIDGE_API_KEY"',
      this.#json() &&
        `-H 'Content-Type: application/json' \\\n  --data-raw ${quoted(this.#json())}`,
      ...pairs(this.#values("form", new File([], "FILE")) ?? {}).map(field),
    ]
      .filter(Boolean)
      .join(" \\\n  ");
  }

  async #send() {
    const { method } = this.operation;
    const path = this.#path();
    if (["PUT", "PATCH", "DELETE"].includes(method) && !(await confirmChange(method, path))) return;
    const body = this.#json() ? new Blob([this.#json()], { type: "application/json" }) : undefined;
    const send = () =>
      this.http.send(method, path, {
        query: this.#values("query"),
        form: this.#values("form"),
        body,
      });
    let response = await send();
    while (response.status === 401 && (await this.http.keys.ask(response))) response = await send();
    const caption = h("div.caption", `${response.status} ${response.statusText}`);
    fill(this.#reply, h("div.sample", caption, await shown(await response.blob())));
  }
}

function confirmChange(method, path) {
  const body = h("p", "This acts on your real data: ", h("code", `${method} /${path}`));
  return formDialog({ title: "Send this request?", body, action: "Send", danger: true });
}

async function shown(blob) {
  if (blob.type.startsWith("image/")) return localPicture(blob, "The reply");
  if (!/json|text/.test(blob.type)) return h("pre", count(blob.size, "byte"));
  const whole = blob.size <= LONGEST_REPLY;
  const text = await blob.slice(0, LONGEST_REPLY).text();
  const pretty =
    whole && text && /[/+]json/.test(blob.type) ? JSON.stringify(JSON.parse(text), null, 2) : text;
  return h("pre", { tabindex: 0 }, pretty, !whole && "…");
}

/** For a POSIX shell. */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** curl reads a comma or a semicolon in a bare file name as the start of something else. */
const curlName = (name) => (/[,;"]/.test(name) ? `"${name.replace(/["\\]/g, "\\$&")}"` : name);
