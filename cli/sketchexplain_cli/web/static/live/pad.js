// The drawing area: mouse, pen or touch, with strokes that can be dragged or switched off.

import { EDGE, pathData, sketchPaths } from "../shared/canvas.js";
import { fill } from "../shared/dom.js";
import { editable, withStrokes } from "./drawing.js";
import { clamped, movedWithin, nearestStroke } from "./geometry.js";

export class Pad {
  constructor(svg, history) {
    // A gesture is { pointer, move(point), end() }. Other pointers, such as a resting palm, are ignored meanwhile.
    Object.assign(this, { svg, history, tool: "draw", gesture: null });
    svg.onpointerdown = (event) => this.begin(event);
    svg.onpointermove = (event) => this.gestureOf(event)?.move(this.place(event));
    svg.onpointerup = svg.onpointercancel = (event) => this.end(event);
  }

  show(drawing) {
    const paths = sketchPaths({ strokes: drawing.strokes.map(({ points }) => points), dots: drawing.dots });
    drawing.strokes.forEach(({ off }, index) => paths[index].classList.toggle("off", Boolean(off)));
    fill(this.svg, paths);
  }

  begin(event) {
    if (this.gesture || event.button !== 0) return;
    const drawing = editable(this.history.current);
    const point = this.place(event);
    const index = nearestStroke(
      drawing.strokes.map(({ points }) => points),
      point,
    );
    if (this.tool === "draw") this.hold(event, this.newStroke(drawing, point));
    else if (this.tool === "move" && index >= 0) this.hold(event, this.drag(drawing, index, point));
    else if (index >= 0) this.switchStroke(drawing, index);
  }

  hold(event, gesture) {
    this.gesture = { pointer: event.pointerId, ...gesture };
    this.svg.setPointerCapture(event.pointerId);
  }

  end(event) {
    const gesture = this.gestureOf(event);
    if (!gesture) return;
    this.gesture = null;
    gesture.end();
  }

  gestureOf(event) {
    return this.gesture?.pointer === event.pointerId ? this.gesture : null;
  }

  place(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y].map((value) => Math.round(clamped(value, -EDGE, EDGE)));
  }

  // The stroke joins the drawing when the pen lifts.
  newStroke(drawing, start) {
    const points = [...start];
    const longer = withStrokes(drawing, [...drawing.strokes, { points }]);
    this.show(longer);
    const growing = this.svg.lastChild;
    const move = ([x, y]) => {
      if (x !== points.at(-2) || y !== points.at(-1)) points.push(x, y);
      growing.setAttribute("d", pathData(points));
    };
    const end = () => {
      this.history.beginStep();
      this.history.set(longer);
    };
    return { move, end };
  }

  // The drawing changes with each move, so that the predictions follow the stroke.
  drag(drawing, index, [startX, startY]) {
    const stroke = drawing.strokes[index];
    let hasMoved = false;
    const move = ([x, y]) => {
      if (!hasMoved) this.history.beginStep();
      hasMoved = true;
      const moved = { ...stroke, points: movedWithin(stroke.points, x - startX, y - startY) };
      this.history.set(withStrokes(drawing, drawing.strokes.with(index, moved)));
    };
    return { move, end: () => {} };
  }

  switchStroke(drawing, index) {
    const stroke = drawing.strokes[index];
    this.history.beginStep();
    this.history.set(withStrokes(drawing, drawing.strokes.with(index, { ...stroke, off: !stroke.off })));
  }
}
