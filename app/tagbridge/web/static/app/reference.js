// Starts Swagger UI, in the system's light or dark setting.

/** @typedef {(schema: object, mediaType: string | false, ...rest: unknown[]) => unknown} Sampler */

/** Swagger UI would fill each field of a form with a made-up value, such as "string", and send it. */
const blankForms = () => ({
  /** @this {{ fn: { getSampleSchema: Sampler } }} */
  afterLoad() {
    const sample = this.fn.getSampleSchema;
    this.fn.getSampleSchema = (schema, mediaType, ...rest) =>
      mediaType === false ? "" : sample(schema, mediaType, ...rest);
  },
});

Reflect.get(
  window,
  "SwaggerUIBundle",
)({
  url: "openapi.json",
  dom_id: "#reference",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  showCommonExtensions: true,
  // Its colours are too faint to read.
  syntaxHighlight: false,
  plugins: [blankForms],
});

const dark = matchMedia("(prefers-color-scheme: dark)");
const follow = () => document.documentElement.classList.toggle("dark-mode", dark.matches);

dark.addEventListener("change", follow);
follow();
