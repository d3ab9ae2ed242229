// One sketch, with its methods and models side by side.

import { canvas, sketchPaths } from "../shared/canvas.js";
import { card, sideBySide } from "../shared/card.js";
import { element, fill, muted } from "../shared/dom.js";
import { number } from "../shared/words.js";
import { addressOf } from "./address.js";
import { predictionLine, stepLink, viewHeading } from "./pieces.js";
import { predictions, rows } from "./run.js";
import { chosenSketches, PAGE_SIZE } from "./selection.js";

export function sketchView(place) {
  const itsRows = rows.filter((row) => row.sketch === Number(place.sketch));
  if (!itsRows.length) return [viewHeading("This run has no such sketch")];
  const entries = itsRows.map((row) => row.entry());
  const [{ source, label }] = itsRows;
  const verdicts = predictions(itsRows).map((row) =>
    element("li", {}, predictionLine(row), element("small", {}, row.model)),
  );
  const facts = element(
    "div",
    {},
    viewHeading(label ? `Labelled ${label}` : "No label"),
    muted(source),
    element("ul", {}, verdicts),
  );
  return [
    element("section", { class: "card subject" }, canvas(sketchPaths(entries[0].sketch)), facts, neighbours(place)),
    sideBySide(entries, (entry) => card(entry, { footer: fileList(entry.files) })),
  ];
}

// Steps through the sketches that the grid had chosen, in its order.
function neighbours(place) {
  const order = chosenSketches(place).map(([row]) => row.sketch);
  const index = order.indexOf(Number(place.sketch));
  const addressAt = (other) => other in order && addressOf({ ...place, sketch: order[other] });
  const page = Math.floor(Math.max(0, index) / PAGE_SIZE) + 1;
  return element(
    "nav",
    { class: "row", "aria-label": "Sketches" },
    index >= 0 && muted(`${number(index + 1)} of ${number(order.length)}`),
    stepLink("previous", "Previous", addressAt(index - 1)),
    stepLink("next", "Next", addressAt(index + 1)),
    stepLink("up", "Grid", addressOf({ ...place, view: "grid", sketch: undefined, page })),
  );
}

// A mailed copy has no files beside it, so links appear only once one of the pictures has loaded.
function fileList(names) {
  const list = element("p", { class: "row files" });
  const picture = names.find((name) => name.endsWith(".png"));
  if (!picture) return list;
  const link = (name) => element("a", { href: encodeURIComponent(name), title: name }, shortName(name));
  const probe = new Image();
  probe.onload = () => fill(list, names.map(link));
  probe.src = encodeURIComponent(picture);
  return list;
}

// "0001-sun-sli-filmstrip.png" becomes "filmstrip.png".
const shortName = (name) => (name.endsWith(".npz") ? "result.npz" : name.split("-").at(-1));
