// The API's types. `npm run check` writes the schema that they come from.

import type { components, paths } from "tagbridge-schema";

export type Schemas = components["schemas"];
export type Image = Schemas["Image"];
export type Tag = Schemas["Tag"];
export type Job = Schemas["Job"];
export type Term = Schemas["VocabularyTerm"];
export type Collection = Schemas["CollectionInfo"];
export type SearchReply = Schemas["SearchReply"];
export type Result = SearchReply["results"][number];
/** Left, top, right and bottom, each from 0 to 1. */
export type Box = readonly number[];

type Method = "get" | "post" | "put" | "patch" | "delete";
type Short<Path> = Path extends `/v1/collections/{name}${infer Rest}` ? `C${Rest}` : Path;
type Operations = {
  [Path in keyof paths]: {
    [M in Method]: paths[Path][M] extends undefined
      ? never
      : { route: `${Uppercase<M>} ${Short<Path>}`; operation: paths[Path][M] };
  }[Method];
}[keyof paths];
type Operation<R> = Extract<Operations, { route: R }>["operation"];
type Json<Body> = Body extends { content: { "application/json": infer Value } } ? Value : never;

/** A route as the manual writes it, such as "GET C/images/{id}". */
export type Route = Operations["route"];

export type Reply<R extends Route> = Json<
  Operation<R>["responses"][Extract<keyof Operation<R>["responses"], 200 | 201 | 202>]
>;

export interface Options<R extends Route> {
  /** The value of the route's one placeholder. */
  at?: string;
  query?: Operation<R>["parameters"]["query"];
  json?: Json<Operation<R>["requestBody"]>;
  form?: Record<string, Blob | string | boolean | undefined>;
  body?: Blob;
  ifMatch?: string | null;
  signal?: AbortSignal;
  onProgress?: (sent: number, size: number) => void;
}

export type ImportResult = Schemas["ImportResult"];
export type TrainingResult = Schemas["TrainingResult"];
