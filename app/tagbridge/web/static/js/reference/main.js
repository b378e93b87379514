// The API reference, drawn from the server's own OpenAPI document.

import { fill, h } from "../dom.js";
import { Http } from "../http.js";
import { Keys } from "../keys.js";
import { reportProblems } from "../parts/notices.js";
import { operationSection } from "./operation.js";
import { Schemas, prose } from "./schemas.js";

reportProblems();
const root = new URL("./", location);
const http = new Http(root, new Keys(root));
const spec = await http.json("GET", "openapi.json");
const schemas = new Schemas(spec.components.schemas);

const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    ...operation,
    path,
    method: method.toUpperCase(),
  })),
);
const groups = [...new Set(operations.map(({ tags }) => tags[0]))].map((name) => ({
  name,
  members: operations.filter(({ tags }) => tags[0] === name),
}));

function contents({ name, members }) {
  const entry = ({ operationId, summary, method }) =>
    h(
      "li",
      h(
        "a",
        { href: `#${operationId}` },
        h(`span.method.${method.toLowerCase()}`, method),
        summary,
      ),
    );
  return [h("p.label", name), h("ul", members.map(entry))];
}

function introduction() {
  const needsKey = operations.some(({ security }) => security);
  return h(
    "header.stack",
    h("h1", `${spec.info.title} API`),
    h("p.muted", `${spec.info.summary} Version ${spec.info.version}.`),
    h(
      "p",
      prose(
        needsKey ? "Send your key as `Authorization: Bearer KEY`. " : "This server needs no key. ",
      ),
      prose("Every error is `application/problem+json`: a "),
      schemas.link("Problem"),
      prose(" whose `type` is stable and whose `detail` names the cause and the remedy."),
    ),
  );
}

fill(
  document.getElementById("contents"),
  groups.map(contents),
  h("p.label", h("a", { href: "#objects" }, "Objects")),
);
fill(
  document.getElementById("view"),
  introduction(),
  groups.map(({ name, members }) =>
    h(
      "section",
      h("h2", name),
      members.map((one) => operationSection(one, schemas, http)),
    ),
  ),
  h("section", h("h2", { id: "objects" }, "Objects"), schemas.sections()),
);
// The browser looked for the link's target before it existed.
document.getElementById(location.hash.slice(1))?.scrollIntoView();
