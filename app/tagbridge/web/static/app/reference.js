// Starts Swagger UI, in the system's light or dark setting.

/** @typedef {(schema: object, mediaType: string | false, ...rest: unknown[]) => unknown} Sampler */

/** Swagger UI would fill each field of a form with a made-up value, such as "string", and send it. */
const blankForms = () => ({
  /** @this {{ fn: { getSampleSchema: Sampler, getSchemaObjectType: (schema: object) => string } }} */
  afterLoad() {
    const { getSampleSchema: sample, getSchemaObjectType: typeOf } = this.fn;
    this.fn.getSampleSchema = (schema, mediaType, ...rest) => {
      if (mediaType !== false) return sample(schema, mediaType, ...rest);
      return typeOf(schema) === "array" ? [] : "";
    };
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

// Swagger UI leaves the menus and file boxes of its forms without a name.
new MutationObserver(() => {
  for (const control of document.querySelectorAll("tr :is(select, input):not([aria-label])")) {
    const { paramName, propertyName } = control.closest("tr")?.dataset ?? {};
    if (!control.closest("label")) control.ariaLabel = paramName ?? propertyName ?? null;
  }
}).observe(document.body, { childList: true, subtree: true });

const dark = matchMedia("(prefers-color-scheme: dark)");
const follow = () => document.documentElement.classList.toggle("dark-mode", dark.matches);

dark.addEventListener("change", follow);
follow();
