// The scores that close a run. Columns are whatever the scores hold, so a plugin's metric needs nothing here.

import { element } from "../shared/dom.js";
import { settingsText, spaced } from "../shared/words.js";
import { distinct } from "./run.js";

export function scoreTable(scores) {
  const isFilled = (column) => scores.some((score) => text(score[column]));
  const columns = distinct(scores.flatMap(Object.keys)).filter(isFilled);
  const tableRow = (tag, cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element(tag, {}, cell)),
    );
  const table = element(
    "table",
    { class: "scores" },
    tableRow("th", columns.map(spaced)),
    scores.map((score) =>
      tableRow(
        "td",
        columns.map((column) => text(score[column])),
      ),
    ),
  );
  return element(
    "section",
    { class: "card" },
    element("h3", {}, "Scores"),
    element("div", { class: "scrolls" }, table),
  );
}

function text(value) {
  if (value === null || value === undefined || Array.isArray(value)) return "";
  if (typeof value === "object") {
    return settingsText(Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, text(inner) || null])));
  }
  return typeof value === "number" && !Number.isInteger(value) ? value.toFixed(3) : String(value);
}
