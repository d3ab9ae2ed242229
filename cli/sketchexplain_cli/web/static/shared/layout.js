// One frame of a trajectory: the sketch's strokes where a run has put them.

import { arrow, centre, EDGE, path, pen, shifted, sketchPaths } from "./canvas.js";

const SHORTEST_MOVE = 20;

export function layoutPaths(part, sketch, run, frame) {
  const locations = part.locations[run][frame];
  const shapes = part.frames?.[frame] ?? sketch.strokes;
  const strokes = shapes.map((shape, index) =>
    shifted(shape, locations[2 * index] - shape[0], locations[2 * index + 1] - shape[1]),
  );
  const before = part.arrows ? sketchPaths(sketch, "faint") : [];
  const moves = part.arrows ? moveArrows(sketch.strokes, strokes) : [];
  return [
    ...before,
    ...strokes.map((stroke, index) => path(stroke, pen(index))),
    ...moves,
    ...part.off_canvas[run][frame].map(departureArrow),
  ];
}

function moveArrows(before, after) {
  return before.flatMap((stroke, index) => {
    const [from, to] = [centre(stroke), centre(after[index])];
    const distance = Math.hypot(to[0] - from[0], to[1] - from[1]);
    return distance > SHORTEST_MOVE ? [arrow(from, to, pen(index))] : [];
  });
}

// Points from just inside the edge towards a stroke that has left the canvas.
function departureArrow([index, x, y]) {
  const toEdge = EDGE / Math.max(Math.abs(x), Math.abs(y));
  const along = (share) => [x * toEdge * share, y * toEdge * share];
  return arrow(along(0.83), along(0.98), pen(index));
}
