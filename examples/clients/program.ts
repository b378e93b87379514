// Uses the generated types with openapi-fetch. Its arguments: URL KEY PICTURE
import { openAsBlob } from "node:fs";
import createClient from "openapi-fetch";
import type { paths } from "./api.js";

const [baseUrl, key, picture] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
const collection = { path: { name: "default" } };

/** openapi-fetch sends JSON, unless it is given this as `bodySerializer`. */
function asForm(body: object): FormData {
  const form = new FormData();
  for (const [name, values] of Object.entries(body)) {
    for (const value of [values ?? []].flat()) form.append(name, value);
  }
  return form;
}

await client.POST("/v1/collections/{name}/images", {
  params: collection,
  body: { file: await openAsBlob(picture), id: "typescript/a.jpg", tags: ["harbour"] },
  bodySerializer: asForm,
});

const { data: image } = await client.PATCH("/v1/collections/{name}/images/{id}", {
  params: { path: { name: "default", id: "typescript/a.jpg" } },
  body: { add_tags: ["boat"] },
});
const human = image?.tags.filter((tag) => tag.source === "human") ?? [];
console.log("tags:", ...human.map((tag) => tag.tag));

let { data: job } = await client.POST("/v1/collections/{name}/imports", {
  params: collection,
  body: { file: new File(["file,Title\ntypescript/a.jpg,High tide\n"], "typescript.csv") },
  bodySerializer: asForm,
});
while (job?.status === "queued" || job?.status === "running") {
  await new Promise((resolve) => setTimeout(resolve, 100));
  job = (await client.GET("/v1/jobs/{id}", { params: { path: { id: job.id } } })).data;
}
if (job?.result && "rows" in job.result) console.log("rows matched:", job.result.rows.matched);

const { data: found } = await client.GET("/v1/collections/{name}/search", {
  params: { ...collection, query: { filter: ["Title=High tide"] } },
});
console.log("found:", ...(found?.results ?? []).map((result) => result.id));

await client.PUT("/v1/collections/{name}/vocabulary", {
  params: collection,
  body: { terms: [{ tag: "ketch" }] },
});
const { data: vocabulary } = await client.GET("/v1/collections/{name}/vocabulary", {
  params: collection,
});
if (typeof vocabulary === "object") console.log("terms:", ...vocabulary.terms.map((t) => t.tag));

const { error } = await client.GET("/v1/jobs/{id}", { params: { path: { id: "nothing" } } });
console.log("problem:", error?.status);
