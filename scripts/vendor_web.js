// Copies the web page's libraries from node_modules, at the versions in package.json.
// With --check, it only fails if a copy differs.

import { existsSync, readFileSync, writeFileSync } from "node:fs";

const FOLDER = "app/tagbridge/web/static/vendor";
const LIBRARIES = [
  { name: "preact", file: "preact", from: "preact/dist/preact.mjs", licence: "LICENSE" },
  { name: "preact/hooks", file: "preact-hooks", from: "preact/hooks/dist/hooks.mjs" },
  { name: "client-zip", file: "client-zip", from: "client-zip/index.js", licence: "LICENSE.txt" },
];

const installed = (/** @type {string} */ path) => readFileSync(`node_modules/${path}`, "utf8");

/** @type {Record<string, string>} */
const copies = {
  "README.md": `# Libraries of the web page

\`npm run vendor\` writes this folder. It points the import of \`preact\` at the copy beside it, and
drops the names of source maps. The \`.d.ts\` files are for the type check.

| library | version | licence |
| --- | --- | --- |
`,
};
for (const { name, file, from, licence } of LIBRARIES) {
  copies[`${file}.js`] = installed(from)
    .replace('from"preact"', 'from"./preact.js"')
    .replace(/\/\/# sourceMappingURL=.*\n?/, "");
  copies[`${file}.d.ts`] = `export * from "${name}";\n`;
  if (!licence) continue;
  const { version, license } = JSON.parse(installed(`${name}/package.json`));
  copies[`${file}.LICENSE.txt`] = installed(`${name}/${licence}`);
  copies["README.md"] += `| ${name} | ${version} | [${license}](${file}.LICENSE.txt) |\n`;
}

for (const [name, text] of Object.entries(copies)) {
  const path = `${FOLDER}/${name}`;
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    console.error(`${path} differs from its package. Run: npm run vendor`);
    process.exitCode = 1;
  }
}
