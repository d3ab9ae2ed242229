// Drawings as small buttons that put them on the pad.

import { canvas, sketchPaths } from "../shared/canvas.js";
import { element } from "../shared/dom.js";
import { strokesOn } from "./drawing.js";

export function offerButton(drawing, name, history) {
  const picture = canvas(sketchPaths({ strokes: strokesOn(drawing), dots: drawing.dots }, "plain"));
  return element("button", { title: name, "aria-label": name, onclick: () => history.load(drawing) }, picture);
}
