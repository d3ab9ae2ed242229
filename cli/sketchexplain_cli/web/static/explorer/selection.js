// Which sketches an address chooses, and in what order.

import { distinct, groupedBy, rows } from "./run.js";

export const PAGE_SIZE = 60;

const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

// Notes that differ only in their numbers are one kind.
const kindOfNote = (text) => text.replace(/\d+(\.\d+)?/g, "…");

// A filter has `choices`, and says whether it `keeps` a row for the chosen value.
function byField(field) {
  const values = distinct(rows.map((row) => row[field]))
    .filter(Boolean)
    .sort(alphabetical);
  return { choices: values, keeps: (row, value) => row[field] === value };
}

function byTests(tests) {
  return { choices: Object.keys(tests), keeps: (row, name) => tests[name]?.(row) };
}

const noteTests = distinct(rows.flatMap((row) => row.notes.map(kindOfNote))).map((kind) => [
  kind,
  (row) => row.notes.some((text) => kindOfNote(text) === kind),
]);

export const FILTERS = {
  label: byField("label"),
  prediction: byField("prediction"),
  outcome: byTests({
    right: (row) => row.right === true,
    wrong: (row) => row.right === false,
    "no known label": (row) => row.right === null,
  }),
  confidence: byTests({
    "under 50%": (row) => row.confidence < 0.5,
    "50 to 90%": (row) => row.confidence >= 0.5 && row.confidence < 0.9,
    "90% or more": (row) => row.confidence >= 0.9,
  }),
  method: byField("method"),
  model: byField("model"),
  notes: byTests({
    some: (row) => row.notes.length > 0,
    none: (row) => row.notes.length === 0,
    ...Object.fromEntries(noteTests),
  }),
};

const byText = (field) => (one, other) => alphabetical(one[field] ?? "", other[field] ?? "");
const mostConfident = (one, other) => other.confidence - one.confidence;
const wrongness = (row) => [true, null, false].indexOf(row.right);

export const ORDERS = {
  "mistakes first": (one, other) => wrongness(other) - wrongness(one) || mostConfident(one, other),
  "most confident": mostConfident,
  "least confident": (one, other) => mostConfident(other, one),
  "most notes": (one, other) => other.notes.length - one.notes.length,
  label: byText("label"),
  prediction: byText("prediction"),
  method: byText("method"),
  model: byText("model"),
};

// For each chosen sketch, its rows that pass every filter. A sketch stands where its first such row does.
export function chosenSketches(place) {
  const active = Object.entries(FILTERS).filter(([name]) => place[name]);
  const kept = rows.filter((row) => active.every(([name, filter]) => filter.keeps(row, place[name])));
  if (Object.hasOwn(ORDERS, place.sort)) kept.sort(ORDERS[place.sort]);
  return groupedBy(kept, (row) => row.sketch);
}
