// Attention between strokes: arrows for the strongest links of one layer and head.

import { arrow, canvas, centre, figure, sketchPaths } from "./canvas.js";
import { element, fill } from "./dom.js";

const LINKS_SHOWN = 16;

export function attentionFigure(part, sketch) {
  const layer = chooser("layer", part.weights.length, show);
  const head = chooser("head", part.weights[0].length, show);
  const centres = sketch.strokes.map(centre);
  const arrows = element("g");

  function show() {
    const links = strongestLinks(part.weights[layer.selectedIndex][head.selectedIndex]);
    const strongest = links[0]?.weight || 1;
    const draw = ({ from, to, weight }) =>
      arrow(centres[from], centres[to], { class: "for", opacity: weight / strongest });
    fill(arrows, links.map(draw));
  }

  show();
  return figure(canvas(sketchPaths(sketch, "plain"), arrows), "strongest attention ", layer, " ", head);
}

// A long sketch's layers or heads arrive averaged into one.
function chooser(name, count, onchange) {
  const names = count > 1 ? Array.from({ length: count }, (_, index) => `${name} ${index + 1}`) : [`all ${name}s`];
  return element(
    "select",
    { "aria-label": name, onchange },
    names.map((text) => new Option(text)),
  );
}

function strongestLinks(weights) {
  const betweenStrokes = weights.slice(1).map((row) => row.slice(1)); // token 0 is [CLS]
  return betweenStrokes
    .flatMap((row, from) => row.map((weight, to) => ({ from, to, weight })))
    .filter(({ from, to }) => from !== to)
    .sort((one, other) => other.weight - one.weight)
    .slice(0, LINKS_SHOWN);
}
