// Writes TypeScript types for a server: node generate.js http://localhost:8000/openapi.json api.d.ts
import { writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";
import ts from "typescript";

const [schema, output] = process.argv.slice(2);
const types = await openapiTS(new URL(schema), {
  // Without this, openapi-typescript types a file as a string.
  transform: ({ format }) =>
    format === "binary" ? ts.factory.createTypeReferenceNode("Blob") : undefined,
});
await writeFile(output, astToString(types));
