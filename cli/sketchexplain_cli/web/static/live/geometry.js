// Finding the stroke under a pointer, and keeping strokes on the pad.

import { EDGE, pointsOf, shifted } from "../shared/canvas.js";

const REACH = 130; // how near to a stroke a pointer must be to take it

export const clamped = (value, low, high) => Math.max(low, Math.min(high, value));

// The index of the stroke nearest to the point, or -1 if none is within reach.
export function nearestStroke(strokes, point) {
  const distances = strokes.map((stroke) => distanceToStroke(stroke, point));
  const least = Math.min(...distances);
  return least < REACH ? distances.indexOf(least) : -1;
}

// The stroke moved by (dx, dy), or as far as it can go with all of it still on the pad.
export function movedWithin(stroke, dx, dy) {
  const points = pointsOf(stroke);
  function allowed(wanted, axis) {
    const low = points.reduce((least, point) => Math.min(least, point[axis]), Infinity);
    const high = points.reduce((most, point) => Math.max(most, point[axis]), -Infinity);
    return clamped(wanted, -EDGE - low, EDGE - high);
  }
  return shifted(stroke, allowed(dx, 0), allowed(dy, 1));
}

function distanceToStroke(stroke, point) {
  const points = pointsOf(stroke);
  const distances = points.map((start, index) => distanceToSegment(start, points[index + 1] ?? start, point));
  return distances.reduce((least, distance) => Math.min(least, distance));
}

function distanceToSegment([startX, startY], [endX, endY], [x, y]) {
  const [width, height] = [endX - startX, endY - startY];
  const along = clamped(((x - startX) * width + (y - startY) * height) / (width ** 2 + height ** 2 || 1), 0, 1);
  return Math.hypot(startX + along * width - x, startY + along * height - y);
}
