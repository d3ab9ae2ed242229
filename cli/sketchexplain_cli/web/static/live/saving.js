// Handing files to the user.

import { pathData, VIEW_BOX } from "../shared/canvas.js";
import { element } from "../shared/dom.js";

export function save(file) {
  const href = URL.createObjectURL(file);
  element("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Strokes that are switched off are kept, but hidden: other programs leave them out, and the page restores them.
// The file is named after the label, which is where the readers look for one.
export function svgFile(drawing) {
  const pathOf = ({ points, off }) => `<path d="${pathData(points)}"${off ? ' display="none"' : ""}/>`;
  const size = `viewBox="${VIEW_BOX}" width="500" height="500"`;
  const pen = 'fill="none" stroke="black" stroke-width="20" stroke-linecap="round" stroke-linejoin="round"';
  const root = `<svg xmlns="http://www.w3.org/2000/svg" data-sketchexplain="drawing" ${size} ${pen}>`;
  const text = [root, ...drawing.strokes.map(pathOf), "</svg>\n"].join("\n");
  return new File([text], `${drawing.label ?? "drawing"}.svg`, { type: "image/svg+xml" });
}
