// One route of the reference: what it takes, what it answers, and a way to try it.

import { h } from "../dom.js";
import { notify } from "../parts/notices.js";
import { prose } from "./schemas.js";
import { Trial } from "./trial.js";

export function operationSection(operation, schemas, http) {
  const { operationId, summary, method, path, description = "", parameters = [] } = operation;
  const trial = new Trial(operation, schemas, http);
  const replies = Object.entries(operation.responses);
  const json = replies.find(([status]) => status < 300)?.[1].content?.["application/json"];
  const part = (title, content) => content && h("div", h("h4.label", title), content);

  function body([type, media]) {
    const all = schemas.properties(media.schema);
    const own = schemas.bodyFields(operation, media);
    return part(
      ["Body ", h("code", type)],
      [
        schemas.fields(own),
        own.length < all.length && h("p.muted", "Any of the query's parameters."),
        !all.length && h("p.muted", "The file itself."),
      ],
    );
  }

  return h(
    "article.operation",
    h(
      "div.stack",
      h(
        "header",
        h("h3", { id: operationId }, summary),
        h("p.route", h(`span.method.${method.toLowerCase()}`, method), " ", h("code", path)),
      ),
      h("p", prose(description)),
      part("In the path", schemas.fields(parameters.filter((one) => one.in === "path"))),
      part("In the query", schemas.fields(parameters.filter((one) => one.in === "query"))),
      Object.entries(operation.requestBody?.content ?? {}).map(body),
      part("Replies", replyList(replies, schemas)),
    ),
    h(
      "div.stack",
      h(
        "div.sample",
        h("div.caption", "Request", h("button.quiet", { onclick: () => copy(trial.curl) }, "Copy")),
        trial.curl,
      ),
      trial.element,
      json &&
        h(
          "div.sample",
          h("div.caption", "Example reply"),
          h("pre", { tabindex: 0 }, JSON.stringify(schemas.example(json.schema), null, 2)),
        ),
    ),
  );
}

function replyList(replies, schemas) {
  const success = ([status, { description, content = {} }]) => {
    const kinds = Object.entries(content).map(([type, { schema }]) =>
      schema?.$ref ? schemas.type(schema) : h("code", type),
    );
    return h(
      "li",
      h("code", status),
      ` ${description} `,
      kinds.map((kind) => [kind, " "]),
    );
  };
  const errors = replies.filter(([status]) => status >= 400).map(([status]) => status);
  return h(
    "ul.replies",
    replies.filter(([status]) => status < 400).map(success),
    errors.length > 0 && h("li.muted", h("code", errors.join(" ")), " ", schemas.link("Problem")),
  );
}

/** Only a secure page may write to the clipboard. Elsewhere the text is left selected. */
async function copy(element) {
  getSelection().selectAllChildren(element);
  await navigator.clipboard?.writeText(element.textContent);
  notify(navigator.clipboard ? "Copied." : "Selected. Press Ctrl+C to copy it.");
}
