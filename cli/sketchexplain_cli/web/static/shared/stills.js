// The figures that a part describes in its `view`. Any part, a plugin's too, is shown this way.

import { canvas, EDGE, figure, path, sketchPaths } from "./canvas.js";
import { element } from "./dom.js";

export function stillCanvas(still, sketch) {
  const wholeCanvas = { x: -EDGE, y: -EDGE, width: 2 * EDGE, height: 2 * EDGE };
  return canvas(
    still.image ? element("image", { href: still.image, ...wholeCanvas }) : null,
    still.sketch ? sketchPaths(sketch, still.sketch) : null,
    still.lines?.map((line, index) => shadedLine(line, still.shades?.[index] ?? 1, still.titles?.[index])),
  );
}

export function stillFigures(part, sketch) {
  return (part.figures ?? []).map((still) => figure(stillCanvas(still, sketch), still.caption));
}

// `shade` runs from -1, against the class, to 1, for it.
function shadedLine(line, shade, title) {
  const drawn = path(line, { class: shade < 0 ? "against" : "for", opacity: Math.abs(shade) });
  if (title) drawn.append(element("title", {}, title));
  return drawn;
}
