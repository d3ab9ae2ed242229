// The drawing on the pad, with undo and redo.
//
// A drawing is never changed, only replaced. Its fields are those of `Drawing` in drawings.py, and `picture`:
// for one that came from a picture, { photo, dots, tracing }, which only the page uses.

import { recall, remember } from "./memory.js";

const STEPS_KEPT = 200;

export const BLANK = { strokes: [], dots: [], label: null, source: "drawing", traced: false, as_read: false };

export const strokesOn = (drawing) => drawing.strokes.filter(({ off }) => !off).map(({ points }) => points);

export const isBlank = (drawing) => !strokesOn(drawing).length && !drawing.dots.length;

export const forServer = ({ picture, ...drawing }) => drawing;

// An edited drawing is no longer the record that it came from.
export const withStrokes = (drawing, strokes) => ({ ...drawing, strokes, as_read: false, source: BLANK.source });

// A picture's dots cannot be edited, so its traced strokes take their place.
export function editable(drawing) {
  if (!drawing.dots.length) return drawing;
  return { ...drawing, dots: [], strokes: drawing.picture.tracing.map((points) => ({ points })), traced: true };
}

export class History {
  // `onChange(isNew)` is told of every change; `isNew` is false for the small changes of an edit.
  constructor(onChange) {
    Object.assign(this, { onChange, past: [], future: [], current: recall("drawing") ?? BLANK });
  }

  // Replaces the drawing, as one step that can be undone.
  load(drawing) {
    this.beginStep();
    this.set(drawing, true);
  }

  beginStep() {
    this.past = [...this.past, this.current].slice(-STEPS_KEPT);
    this.future = [];
  }

  set(drawing, isNew = false) {
    this.current = drawing;
    remember("drawing", drawing);
    this.onChange(isNew);
  }

  undo() {
    this.travel(this.past, this.future);
  }

  redo() {
    this.travel(this.future, this.past);
  }

  travel(from, to) {
    if (!from.length) return;
    to.push(this.current);
    this.set(from.pop(), true);
  }
}
