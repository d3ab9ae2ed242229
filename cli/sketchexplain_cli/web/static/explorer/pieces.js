// Small things that several of the explorer's views show.

import { element } from "../shared/dom.js";
import { percent } from "../shared/words.js";

// Takes the focus when its view opens, so that the keyboard goes on from there.
export const viewHeading = (text) => element("h2", { id: "heading", tabindex: -1 }, text);

// A link that looks like a button, and like a disabled one if there is nowhere to go.
export const stepLink = (id, text, href) => element(href ? "a" : "span", { id, class: "button", href }, text);

// A prediction, marked right or wrong by a sign as well as by its colour.
export function predictionLine({ prediction, confidence, right, model }) {
  const [outcome, sign] = right === null ? ["unjudged", "→"] : right ? ["right", "✓"] : ["wrong", "✗"];
  return element(
    "span",
    { class: `prediction ${outcome}`, title: `${model} predicts ${prediction}` },
    element("span", {}, `${sign} ${prediction}`),
    element("small", {}, percent(confidence)),
  );
}
