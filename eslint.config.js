import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "bindTooltip", "bindPopup"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-eval": "error",
      "no-console": "error",
      "no-restricted-properties": [
        "error",
        ...markup.map((property) => ({ property, message: "Names must stay text: use core/dom.js." })),
      ],
    },
  },
];
