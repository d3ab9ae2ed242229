// A model's confusion matrix. Each cell, and each class's name, opens its sketches.

import { element, muted } from "../shared/dom.js";
import { counted } from "../shared/words.js";
import { gridAddress } from "./address.js";
import { distinct } from "./run.js";

const FEW_CLASSES = 14;
const MOST_CLASSES = 40;

// `judged` holds one row for each sketch whose label the model knows.
export function confusionMatrix(model, judged) {
  const byLabel = Map.groupBy(judged, (row) => row.label);
  const labels = mostMistaken(byLabel).sort();
  const answers = distinct(labels.flatMap((label) => byLabel.get(label).map((row) => row.prediction)));
  const columns = [...labels, ...answers.filter((name) => !labels.includes(name)).sort()];
  const link = (filters, ...children) => element("a", { href: gridAddress({ model, ...filters }) }, ...children);

  function tableRow(label) {
    const all = byLabel.get(label);
    const byPrediction = Map.groupBy(all, (row) => row.prediction);
    const cells = columns.map((prediction) => cell(model, label, prediction, byPrediction.get(prediction), all));
    return element("tr", {}, element("th", { scope: "row" }, link({ label }, label)), cells);
  }

  const headings = columns.map((prediction) => element("th", { scope: "col" }, link({ prediction }, prediction)));
  const table = element(
    "table",
    { class: columns.length > FEW_CLASSES ? "confusion" : "confusion small" },
    element("tr", {}, element("td"), headings),
    labels.map(tableRow),
  );
  const cut = labels.length < byLabel.size ? ` Of ${byLabel.size} labels, these have the most mistakes.` : "";
  return [muted(`Rows are labels, and columns predictions.${cut}`), element("div", { class: "scrolls" }, table)];
}

function mostMistaken(byLabel) {
  const mistakes = new Map([...byLabel].map(([label, some]) => [label, some.filter((row) => !row.right).length]));
  return [...mistakes.keys()].sort((one, other) => mistakes.get(other) - mistakes.get(one)).slice(0, MOST_CLASSES);
}

function cell(model, label, prediction, members, withLabel) {
  if (!members) return element("td");
  const title = `${counted(members.length, "sketch", "sketches")} of ${label} read as ${prediction}`;
  const href = gridAddress({ model, label, prediction });
  const link = element("a", { href, title, "aria-label": title }, members.length);
  link.style.setProperty("--share", members.length / withLabel.length);
  return element("td", { class: label === prediction ? "right" : "wrong" }, link);
}
