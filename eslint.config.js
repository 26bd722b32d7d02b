import js from "@eslint/js";
import globals from "globals";

// Names from a profile must stay text, and a page must make no request.
const FORBIDDEN_PROPERTIES = ["innerHTML", "outerHTML", "insertAdjacentHTML", "sendBeacon"];
const FORBIDDEN_GLOBALS = ["eval", "fetch", "XMLHttpRequest", "WebSocket"];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-lines-per-function": ["error", 80],
      "no-shadow": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["viewer/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-globals": ["error", ...FORBIDDEN_GLOBALS],
      "no-restricted-properties": [
        "error",
        ...FORBIDDEN_PROPERTIES.map((property) => ({ property })),
      ],
    },
  },
  // Tests and benchmarks run in Node.js, and hand some of their functions to a browser.
  { ignores: ["viewer/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
