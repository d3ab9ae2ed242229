// The drawing area: mouse, pen or touch, with strokes that can be dragged or switched off.
"use strict";

class Pad {
  static REACH = 130; // how near to a stroke a pointer must be to take it

  constructor(svg, onChange) {
    Object.assign(this, { svg, onChange, tool: "draw", strokes: [], dots: [], history: [], gesture: null });
    svg.addEventListener("pointerdown", (event) => this.begin(event));
    svg.addEventListener("pointermove", (event) => this.follow(event));
    for (const ending of ["pointerup", "pointercancel"]) svg.addEventListener(ending, (event) => this.end(event));
  }

  // What the model sees: the strokes that are on, or an image's pixels.
  get sketch() {
    return { strokes: this.strokes.filter((stroke) => !stroke.off).map((stroke) => stroke.points), dots: this.dots };
  }

  get isBlank() {
    return !this.sketch.strokes.length && !this.dots.length;
  }

  load(sketch) {
    this.remember();
    this.strokes = sketch.strokes.map((points) => ({ points: [...points], off: false }));
    this.dots = sketch.dots ?? [];
    this.changed();
  }

  undo() {
    if (!this.history.length || this.gesture) return;
    Object.assign(this, this.history.pop());
    this.changed();
  }

  toSvg() {
    const paths = this.sketch.strokes.map((points) => `<path d="${Viewer.pathData(points)}"/>`).join("\n");
    const pen = 'fill="none" stroke="black" stroke-width="20" stroke-linecap="round" stroke-linejoin="round"';
    return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-1000 -1000 2000 2000" ${pen}>\n${paths}\n</svg>\n`;
  }

  remember() {
    this.history = [...this.history.slice(-99), structuredClone({ strokes: this.strokes, dots: this.dots })];
  }

  place(event) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [point.x, point.y].map((value) => Math.round(Math.max(-1000, Math.min(1000, value))));
  }

  nearest([x, y]) {
    const distances = this.strokes.map(({ points }) => {
      let least = Infinity;
      for (let at = 0; at < points.length; at += 2) {
        const [ax, ay, bx = ax, by = ay] = points.slice(at, at + 4);
        const along = Math.max(0, Math.min(1, ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2 || 1)));
        least = Math.min(least, Math.hypot(ax + along * (bx - ax) - x, ay + along * (by - ay) - y));
      }
      return least;
    });
    const least = Math.min(...distances);
    return least < Pad.REACH ? this.strokes[distances.indexOf(least)] : null;
  }

  begin(event) {
    if (this.gesture || event.button) return;
    const at = this.place(event);
    const stroke = this.tool === "draw" ? { points: [...at], off: false } : this.nearest(at);
    if (!stroke) return;
    this.remember();
    if (this.tool === "switch") {
      stroke.off = !stroke.off;
      return this.changed();
    }
    if (this.tool === "draw") Object.assign(this, { strokes: [...this.strokes, stroke], dots: [] });
    this.gesture = { pointer: event.pointerId, stroke, at };
    this.svg.setPointerCapture(event.pointerId);
    this.draw();
  }

  follow(event) {
    if (this.gesture?.pointer !== event.pointerId) return;
    const { stroke, at: from } = this.gesture;
    const at = (this.gesture.at = this.place(event));
    if (this.tool === "draw") {
      stroke.points.push(...at);
      this.draw();
    } else {
      stroke.points = stroke.points.map((value, index) => value + at[index % 2] - from[index % 2]);
      this.changed();
    }
  }

  end(event) {
    if (this.gesture?.pointer !== event.pointerId) return;
    this.gesture = null;
    this.changed();
  }

  draw() {
    const all = { strokes: this.strokes.map((stroke) => stroke.points), dots: this.dots };
    const paths = Viewer.paths(all);
    this.strokes.forEach((stroke, index) => paths[index].classList.toggle("off", stroke.off));
    this.svg.replaceChildren(...paths);
    this.svg.classList.toggle("empty", !paths.length);
  }

  changed() {
    this.draw();
    this.onChange();
  }
}
