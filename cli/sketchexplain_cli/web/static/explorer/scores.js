// The scores that close a run. Each is a row of texts, so a plugin's metric needs nothing here.

import { element } from "../shared/dom.js";
import { distinct } from "./run.js";

export function scoreTable(scores) {
  const columns = distinct(scores.flatMap(Object.keys)).filter((column) => scores.some((score) => score[column]));
  const tableRow = (tag, texts) =>
    element(
      "tr",
      {},
      texts.map((text) => element(tag, {}, text)),
    );
  const textsOf = (score) => columns.map((column) => score[column]);
  const table = element(
    "table",
    { class: "scores" },
    tableRow("th", columns),
    scores.map((score) => tableRow("td", textsOf(score))),
  );
  return element(
    "section",
    { class: "card" },
    element("h2", {}, "Scores"),
    element("div", { class: "scrolls" }, table),
  );
}
