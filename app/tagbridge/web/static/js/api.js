// Every call that the page makes. This file and http.js touch no element, so another program can copy them:
//
//   const api = new Api(new Http("https://tags.example.org/", { current: KEY, ask: () => false }));
//   const { results } = await api.collection("default").search({ q: "horses by a river" });

export class Api {
  constructor(http) {
    this.http = http;
  }

  async collections() {
    return (await this.http.json("GET", "v1/collections")).items;
  }

  collection(name) {
    return new Collection(this.http, name);
  }

  job(id) {
    return this.http.json("GET", `v1/jobs/${id}`);
  }

  cancel(job) {
    return this.http.json("DELETE", `v1/jobs/${job.id}`);
  }

  /** Resolves to the job once it has ended, in whatever way. */
  async follow(job, onUpdate) {
    for (; isUnfinished(job); job = await this.job(job.id)) {
      onUpdate(job);
      await new Promise((resolve) => setTimeout(resolve, 700));
    }
    return job;
  }
}

export function isUnfinished(job) {
  return job.status === "queued" || job.status === "running";
}

class Collection {
  constructor(http, name) {
    this.http = http;
    this.name = name;
    this.path = `v1/collections/${encodeURIComponent(name)}`;
  }

  describe() {
    return this.http.json("GET", this.path);
  }

  /** Creates the collection, or switches its `tagger` or `model_version`. */
  put(change = {}) {
    return this.http.json("PUT", this.path, { json: change });
  }

  // Searching

  /** `example` is a picture as a File. Without it, the whole search is a GET. */
  search(query, { example, signal } = {}) {
    const path = `${this.path}/search`;
    if (!example) return this.http.json("GET", path, { query, signal });
    return this.http.json("POST", path, { query, form: { file: example }, signal });
  }

  async completions(prefix, signal) {
    const query = { prefix, limit: 8 };
    return (await this.http.json("GET", `${this.path}/tags`, { query, signal })).items;
  }

  concept(word) {
    return this.#global("GET", `v1/concepts/${encodeURIComponent(word)}`);
  }

  // Images

  image(id) {
    return this.http.json("GET", this.#item("images", id));
  }

  /** `patch` may hold `add_tags`, `reject_tags`, `remove_tags`, `category` and `metadata`. */
  edit(id, patch) {
    return this.http.json("PATCH", this.#item("images", id), { json: patch });
  }

  remove(id) {
    return this.http.json("DELETE", this.#item("images", id));
  }

  /** `rendition` is "previews" or "originals". For an <img>, use the image's signed URLs. */
  async bytes(rendition, id) {
    return (await this.http.request("GET", this.#item(rendition, id))).blob();
  }

  upload(file, id, { wait, replace }) {
    const request = { query: { wait, replace }, form: { file, id } };
    return this.http.json("POST", `${this.path}/images`, request);
  }

  /** Starts a job for a zip or a catalogue. `columns` may name `id_column` and `tags_column`. */
  import(file, columns, onProgress) {
    const request = { form: { file, ...columns }, onProgress };
    return this.http.json("POST", `${this.path}/imports`, request);
  }

  /** `query` holds `format`, and may hold `source` and `min_confidence`. */
  async export(query) {
    return (await this.http.request("GET", `${this.path}/export`, { query })).blob();
  }

  // Taggers

  async models() {
    return (await this.#global("GET", "v1/models")).items;
  }

  explain(file, tagger, signal) {
    const request = { query: { tagger, explain: true }, body: file, signal };
    return this.#global("POST", "v1/annotate", request);
  }

  async review(limit) {
    return (await this.http.json("GET", `${this.path}/review`, { query: { limit } })).items;
  }

  train(tagger) {
    return this.http.json("POST", `${this.path}/train`, { json: { tagger } });
  }

  /** `etag` is for `setVocabulary`. */
  async vocabulary() {
    const response = await this.http.request("GET", `${this.path}/vocabulary`);
    return { ...(await response.json()), etag: response.headers.get("ETag") };
  }

  /** Fails if someone else has changed the vocabulary since it had this `etag`. */
  setVocabulary({ etag, ...json }) {
    return this.http.json("PUT", `${this.path}/vocabulary`, { json, ifMatch: etag });
  }

  /** `lang` is the language in which a SKOS file gives the tags. */
  loadVocabulary(file, lang) {
    return this.http.json("PUT", `${this.path}/vocabulary`, { form: { file }, query: { lang } });
  }

  async vocabularyAsSkos() {
    const query = { format: "skos" };
    return (await this.http.request("GET", `${this.path}/vocabulary`, { query })).blob();
  }

  async jobs() {
    return (await this.#global("GET", "v1/jobs")).items;
  }

  /** An id's slashes stay slashes. */
  #item(resource, id) {
    return `${this.path}/${resource}/${id.split("/").map(encodeURIComponent).join("/")}`;
  }

  /** These routes take the collection as a parameter. */
  #global(method, path, { query, ...options } = {}) {
    return this.http.json(method, path, { ...options, query: { ...query, collection: this.name } });
  }
}
