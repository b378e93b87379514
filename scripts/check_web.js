// Type-checks the JavaScript against the server's OpenAPI schema. `python` must be the project's.
//
// tsc itself would also check every file that a checked one imports. This reports on those alone
// that biome.json does not exclude, so that the linter and the type check share one list.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import openapiTS, { astToString } from "openapi-typescript";
import ts from "typescript";

const CACHE = ".web_cache";
const PRINT_SCHEMA = `
import json, tempfile
from tagbridge.api import create_app
from tagbridge.settings import Settings
with tempfile.TemporaryDirectory() as folder:
    print(json.dumps(create_app(Settings(data_dir=folder, database_url=None)).openapi()))
`;

async function writeSchema() {
  const schema = execFileSync("python", ["-c", PRINT_SCHEMA], {
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  });
  const types = await openapiTS(JSON.parse(schema), { defaultNonNullable: false });
  writeFileSync(`${CACHE}/schema.d.ts`, astToString(types));
}

/** Each example page's script becomes a file for both checks, with its line numbers kept. */
function writeInlineScripts() {
  const names = existsSync("examples")
    ? readdirSync("examples", { recursive: true, encoding: "utf8" })
    : [];
  for (const page of names
    .filter((name) => name.endsWith(".html"))
    .map((name) => `examples/${name}`)) {
    const parts = readFileSync(page, "utf8").split(/<script type="module">|<\/script>/);
    const code = parts.map((part, index) => (index % 2 ? part : part.replace(/[^\n]/g, "")));
    writeFileSync(`${CACHE}/${page.replaceAll("/", "-")}.js`, `${code.join("")}\nexport {};\n`);
  }
}

function problems() {
  /** @type {string[]} */
  const patterns = JSON.parse(readFileSync("biome.json", "utf8")).files.includes;
  const excluded = patterns.filter((one) => one.startsWith("!")).map((one) => one.slice(1));
  const { config } = ts.readConfigFile("jsconfig.json", ts.sys.readFile);
  const { fileNames, options, errors } = ts.parseJsonConfigFileContent(
    config,
    ts.sys,
    process.cwd(),
  );
  const program = ts.createProgram(fileNames, options);
  const found = program
    .getSourceFiles()
    .filter(({ fileName }) => fileNames.includes(fileName))
    .filter(({ fileName }) => !excluded.some((path) => relative(".", fileName).startsWith(path)))
    .flatMap((file) => [
      ...program.getSyntacticDiagnostics(file),
      ...program.getSemanticDiagnostics(file),
    ]);
  return [...errors, ...program.getOptionsDiagnostics(), ...found];
}

rmSync(CACHE, { recursive: true, force: true });
mkdirSync(CACHE);
await writeSchema();
writeInlineScripts();
const found = problems();
const host = {
  getCanonicalFileName: String,
  getCurrentDirectory: process.cwd,
  getNewLine: () => "\n",
};
console.log(`${ts.formatDiagnostics(found, host)}Type errors: ${found.length}`);
process.exitCode = Number(found.length > 0);
