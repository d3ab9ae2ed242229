// Drawing on the canvas. Coordinates are thousandths of a canvas unit, and a stroke is [x, y, x, y, ...].

import { element } from "./dom.js";

export const EDGE = 1000;
export const VIEW_BOX = `${-EDGE} ${-EDGE} ${2 * EDGE} ${2 * EDGE}`;
const BARB_LENGTH = 80;
const BARB_ANGLE = 0.5;

let strokeColours = [];

// The colours come from Python, so that a stroke looks the same in the page and in saved pictures.
export function useStrokeColours(colours) {
  strokeColours = colours;
}

// The attributes that give a path the colour of the stroke at `index`.
export const pen = (index) => ({ class: "pen", color: strokeColours[index % strokeColours.length] });

export const canvas = (...children) => element("svg", { class: "canvas", viewBox: VIEW_BOX }, ...children);

export function figure(picture, ...caption) {
  return element("figure", {}, picture, element("figcaption", {}, ...caption));
}

// A lone point would not show, so a dot gets its point once more. No other point is repeated: this is saved as SVG too.
export function pathData(stroke) {
  const isDot = stroke.every((value, index) => value === stroke[index % 2]);
  return `M${stroke[0]} ${stroke[1]}L${(isDot ? stroke : stroke.slice(2)).join(" ")}`;
}

export const path = (stroke, attributes) => element("path", { d: pathData(stroke), ...attributes });

// One path for each stroke: in the strokes' colours, or in a `style`, "plain" or "faint".
// A sketch that was read from a picture has dots instead, which make one path.
export function sketchPaths(sketch, style) {
  if (sketch.dots?.length) {
    const dots = pointsOf(sketch.dots).map(([x, y]) => `M${x} ${y}h0`);
    return [element("path", { d: dots.join(""), class: style ?? "plain" })];
  }
  return sketch.strokes.map((stroke, index) => path(stroke, style ? { class: style } : pen(index)));
}

export function pointsOf(stroke) {
  return Array.from({ length: stroke.length / 2 }, (_, index) => [stroke[2 * index], stroke[2 * index + 1]]);
}

export const shifted = (stroke, dx, dy) => pointsOf(stroke).flatMap(([x, y]) => [x + dx, y + dy]);

export function centre(stroke) {
  const points = pointsOf(stroke);
  const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  return [mean(0), mean(1)];
}

export function arrow([x, y], [toX, toY], attributes) {
  const angle = Math.atan2(toY - y, toX - x);
  const barb = (turn) => `${toX - BARB_LENGTH * Math.cos(angle + turn)} ${toY - BARB_LENGTH * Math.sin(angle + turn)}`;
  const d = `M${x} ${y}L${toX} ${toY}M${barb(BARB_ANGLE)}L${toX} ${toY}L${barb(-BARB_ANGLE)}`;
  const drawn = element("path", { d, ...attributes });
  drawn.classList.add("arrow");
  return drawn;
}
