// JSON Schemas as type names, lists of fields and examples.

import { h } from "../dom.js";

const PLACEHOLDERS = { string: "text", integer: 0, number: 0, boolean: false, null: null };
const LIMITS = { minimum: "at least", maximum: "at most" };

export class Schemas {
  constructor(byName) {
    this.byName = byName;
  }

  /** The schema itself, behind any reference or "or null". */
  resolve(schema) {
    const { $ref, anyOf, oneOf, ...own } = schema;
    const inner = $ref ? this.byName[nameOf($ref)] : (anyOf ?? oneOf)?.[0];
    return inner ? { ...this.resolve(inner), ...own } : own;
  }

  link(name) {
    return h("a", { href: `#object-${name}` }, name);
  }

  /** Such as "list of Tag" or "string or null". */
  type(schema) {
    const choices = schema.anyOf ?? schema.oneOf;
    if (schema.$ref) return this.link(nameOf(schema.$ref));
    if (choices) return choices.map((choice, index) => [index > 0 && " or ", this.type(choice)]);
    if (schema.enum || schema.const) return (schema.enum ?? [schema.const]).join(" | ");
    if (schema.type === "array") return ["list of ", this.type(schema.items)];
    return isFile(schema) ? "file" : (schema.format ?? schema.type ?? "any");
  }

  /** An object's properties in the shape of parameters: `{ name, schema, required }`. */
  properties(schema) {
    const { properties = {}, required = [] } = this.resolve(schema);
    return Object.entries(properties).map(([name, own]) => ({
      name,
      schema: own,
      required: required.includes(name),
    }));
  }

  /** The properties of one kind of body, less those that repeat the operation's parameters. */
  bodyFields({ parameters = [] }, { schema }) {
    const inQuery = parameters.filter((one) => one.in === "query").map(({ name }) => name);
    return this.properties(schema).filter(({ name }) => !inQuery.includes(name));
  }

  fields(parameters) {
    const field = ({ name, schema, required, description = schema.description }) => [
      h(
        "dt",
        h("code", name),
        " ",
        h("span.muted", this.type(schema)),
        required && h("span.required", " required"),
      ),
      h("dd", prose([description, ...this.#notes(schema)].filter(Boolean).join(" "))),
    ];
    return parameters.length > 0 && h("dl.parameters", parameters.map(field));
  }

  /** From the examples that the schema gives, and placeholders where it gives none. */
  example(given) {
    const schema = this.resolve(given);
    if (schema.examples) return schema.examples[0];
    if (schema.const ?? schema.enum) return schema.const ?? schema.enum[0];
    if (schema.type === "array") return [this.example(schema.items)];
    if (schema.type === "object") {
      return Object.fromEntries(
        this.properties(schema).map((field) => [field.name, this.example(field.schema)]),
      );
    }
    if (schema.format === "date-time") return "2025-03-01T09:30:00Z";
    return schema.default ?? PLACEHOLDERS[schema.type] ?? null;
  }

  /** A form's fields are listed with their route. */
  sections() {
    const named = Object.entries(this.byName).filter(([name]) => !name.startsWith("Body_"));
    return named.map(([name, schema]) =>
      h(
        "article.object",
        h("h3", { id: `object-${name}` }, name),
        h(
          "p.muted",
          schema.description ? prose(schema.description) : !schema.properties && this.type(schema),
        ),
        this.fields(this.properties(schema).map((field) => ({ ...field, required: false }))),
      ),
    );
  }

  #notes(given) {
    const schema = this.resolve(given);
    const limits = Object.keys(LIMITS)
      .filter((key) => key in schema)
      .map((key) => `${LIMITS[key]} ${schema[key]}`);
    const hasDefault =
      schema.default !== undefined && typeof schema.default !== "object" && schema.default !== "";
    return [
      hasDefault && `Default: \`${schema.default}\`.`,
      limits.length > 0 && `Range: ${limits.join(", ")}.`,
    ];
  }
}

export function isFile(schema) {
  return schema.format === "binary" || schema.contentMediaType === "application/octet-stream";
}

/** Text in which `backticks` mark code. */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}

const nameOf = (reference) => reference.split("/").at(-1);
