// The run's data, which report.py appends to the page.
//
// Each explanation has a small row, for counting and filtering, and then its whole entry.
// An entry is parsed only when it is shown, so a large run opens quickly.

const results = document.getElementById("results").content;

const parse = (script) => JSON.parse(script.textContent);

// A run that was stopped may end in the middle of an entry.
function parseAll(kind) {
  return [...results.querySelectorAll(`script[data-kind=${kind}]`)].flatMap((script) => {
    try {
      return [{ script, data: parse(script) }];
    } catch {
      return [];
    }
  });
}

const predictionKey = (sketch, model) => `${sketch} ${model}`;

// The sketches that each model learnt from.
const seen = new Set(
  parseAll("seen").flatMap(({ data }) => data.sketches.map((each) => predictionKey(each, data.model))),
);

// A row: { sketch, source, label, prediction, confidence, right, seen, method, model, notes, entry() }.
export const rows = parseAll("row").map(({ script, data }) => ({
  ...data,
  seen: seen.has(predictionKey(data.sketch, data.model)),
  entry: () => parse(script.previousElementSibling),
}));

export const scores = parseAll("scores").flatMap(({ data }) => data);

export const warnings = [...new Set(parseAll("warning").map(({ data }) => data))];

export const strokeColours = parse(document.getElementById("stroke-colours"));

export const distinct = (values) => [...new Set(values)];

export const groupedBy = (some, key) => [...Map.groupBy(some, key).values()];

// A model's prediction is repeated in the row of each method; this keeps one row for each sketch and model.
export const predictions = (some) =>
  groupedBy(some, (row) => predictionKey(row.sketch, row.model)).map(([first]) => first);

export const models = distinct(rows.map((row) => row.model));
