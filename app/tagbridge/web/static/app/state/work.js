// The collection's jobs and taggers, which several screens show.

import { useData } from "./data.js";

export function useJobs() {
  return useData(
    ["jobs"],
    (api) => api.json("GET /v1/jobs", { query: { collection: api.collection } }),
    "changes",
  );
}

export function useModels() {
  return useData(["models"], (api) =>
    api.json("GET /v1/models", { query: { collection: api.collection } }),
  );
}
