// How requests travel: the key, bodies, upload progress, and errors as exceptions.

/** An RFC 9457 error. `kind` is the last part of its stable `type`, such as "not-found". */
export class Problem extends Error {
  constructor({ type = "", status = 0, detail }) {
    super(detail);
    this.kind = type.split(":").at(-1);
    this.status = status;
  }
}

export class Http {
  /**
   * `root` is the server's address, with any prefix and a final slash.
   * `keys.current` is the API key or null; `keys.ask(problem)` resolves to true once there is a new one.
   */
  constructor(root, keys) {
    this.root = root;
    this.keys = keys;
  }

  /** A list in `query` repeats its parameter. Empty values are left out. */
  url(path, query = {}) {
    const url = new URL(path, this.root);
    for (const [name, value] of pairs(query)) url.searchParams.append(name, value);
    return url;
  }

  async json(method, path, options) {
    const response = await this.request(method, path, options);
    return response.status === 204 ? null : response.json();
  }

  /** A successful Response. If the key is missing or too weak, asks for one and tries again. */
  async request(method, path, options) {
    for (;;) {
      const key = this.keys.current;
      const response = await this.send(method, path, options);
      if (response.ok) return response;
      const problem = await readProblem(response);
      const needsKey = problem.status === 401 || (problem.status === 403 && key !== null);
      if (!needsKey) throw problem;
      if (key === this.keys.current && !(await this.keys.ask(problem))) throw problem;
    }
  }

  /** One attempt. The body is `json`, the multipart fields in `form`, or `body` as it is. */
  async send(method, path, { query, json, form, body, headers: given, signal, onProgress } = {}) {
    const headers = new Headers(given);
    if (this.keys.current) headers.set("Authorization", `Bearer ${asBytes(this.keys.current)}`);
    if (json) body = new Blob([JSON.stringify(json)], { type: "application/json" });
    if (form) {
      body = new FormData();
      for (const [name, value] of pairs(form)) body.append(name, value);
    }
    const transport = onProgress ? fetchWithProgress : fetch;
    try {
      return await transport(this.url(path, query), { method, headers, body, signal, onProgress });
    } catch (error) {
      if (signal?.aborted) throw error;
      throw new Problem({
        detail: "The server did not answer. Check that it runs, and try again.",
      });
    }
  }
}

export function pairs(fields) {
  return Object.entries(fields)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value !== undefined && value !== null && value !== "");
}

async function readProblem(response) {
  if (response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
    return new Problem(await response.json());
  }
  // Such a reply comes from a proxy in between.
  const { status, statusText } = response;
  return new Problem({ status, detail: `The server answered ${status} ${statusText}.` });
}

/** A header holds bytes, so a key with letters beyond ASCII travels as UTF-8. */
function asBytes(text) {
  return String.fromCharCode(...new TextEncoder().encode(text));
}

/** `fetch` cannot tell how much of a body it has sent. */
function fetchWithProgress(url, { method, headers, body, onProgress }) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    headers.forEach((value, name) => request.setRequestHeader(name, value));
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded, total);
    request.onerror = reject;
    request.onload = () => {
      const { response, status, statusText } = request;
      const type = request.getResponseHeader("Content-Type") ?? "";
      resolve(new Response(response, { status, statusText, headers: { "Content-Type": type } }));
    };
    request.send(body);
  });
}
