// The first view: what the run holds, and how each model did on it.

import { element, muted, note } from "../shared/dom.js";
import { counted, number, percent } from "../shared/words.js";
import { gridAddress } from "./address.js";
import { confusionMatrix } from "./confusion.js";
import { viewHeading } from "./pieces.js";
import { distinct, groupedBy, models, predictions, rows, scores, warnings } from "./run.js";
import { scoreTable } from "./scores.js";

const MISTAKES_LISTED = 8;

const sketchCount = (some) => number(distinct(some.map((row) => row.sketch)).length);

export function overview() {
  const noted = rows.filter((row) => row.notes.length);
  const byMethod = Map.groupBy(rows, (row) => row.method);
  const counts = element(
    "div",
    { class: "statistics" },
    statistic(sketchCount(rows), "sketches", {}),
    [...byMethod].map(([method, itsRows]) => statistic(sketchCount(itsRows), method, { method })),
    statistic(sketchCount(noted), "with notes", { notes: "some" }),
  );
  return [
    element("section", { class: "card" }, viewHeading("This run"), counts, warnings.map(note)),
    models.map(modelSummary),
    scores.length > 0 && scoreTable(scores),
  ];
}

// A large figure over its name. With `filters`, it opens the sketches that it counts.
function statistic(figure, name, filters) {
  const href = filters && gridAddress(filters);
  return element(href ? "a" : "div", { href }, element("b", {}, figure), element("span", {}, name));
}

function modelSummary(model) {
  const all = predictions(rows.filter((row) => row.model === model));
  const judged = all.filter((row) => row.right !== null);
  const heading = element("h2", {}, model);
  if (!judged.length) {
    return element("section", { class: "card" }, heading, muted("No sketch has a label that this model knows."));
  }
  const wrong = judged.filter((row) => !row.right);
  const unjudged = all.length - judged.length;
  const counts = element(
    "div",
    { class: "statistics" },
    accuracy(judged),
    statistic(number(judged.length - wrong.length), "right", { model, outcome: "right" }),
    statistic(number(wrong.length), "wrong", { model, outcome: "wrong", sort: "most confident" }),
    unjudged > 0 && statistic(number(unjudged), "no known label", { model, outcome: "no known label" }),
  );
  const figures = element(
    "div",
    { class: "column" },
    heading,
    counts,
    muted(accuracyCaveat(judged)),
    commonestMistakes(model, wrong),
  );
  const matrix = element("div", { class: "column" }, confusionMatrix(model, judged));
  return element("section", { class: "card model" }, figures, matrix);
}

function accuracy(judged) {
  const unseen = judged.filter((row) => !row.seen);
  return unseen.length > 0 && statistic(percent(unseen.filter((row) => row.right).length / unseen.length), "accuracy");
}

function accuracyCaveat(judged) {
  const seen = judged.filter((row) => row.seen).length;
  const leftOut = seen ? ` It leaves out ${counted(seen, "sketch", "sketches")} that the model learnt from.` : "";
  return `Accuracy is on this run's sketches.${leftOut}`;
}

function commonestMistakes(model, wrong) {
  if (!wrong.length) return null;
  const kinds = groupedBy(wrong, (row) => JSON.stringify([row.label, row.prediction]));
  kinds.sort((one, other) => other.length - one.length);
  const items = kinds.slice(0, MISTAKES_LISTED).map((members) => {
    const { label, prediction } = members[0];
    const link = element("a", { href: gridAddress({ model, label, prediction }) }, `${label} read as ${prediction}`);
    return element("li", {}, link, element("span", {}, number(members.length)));
  });
  return [element("h3", {}, "Commonest mistakes"), element("ol", { class: "mistakes" }, items)];
}
