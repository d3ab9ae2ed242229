// A picture beside what was read from it and the strokes that were traced.

import { canvas, figure, sketchPaths } from "../shared/canvas.js";
import { byId, element, fill, muted } from "../shared/dom.js";
import { counted } from "../shared/words.js";

const PHOTO_SIDE = 480;

// Adds a small copy of the file to a drawing that was read from a picture, if the browser can show that file.
export async function withPhoto(drawing, file) {
  const bitmap = drawing.picture && (await createImageBitmap(file).catch(() => null));
  if (!bitmap) return drawing;
  const scale = PHOTO_SIDE / Math.max(bitmap.width, bitmap.height);
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side * scale));
  const small = element("canvas", { width, height });
  const context = small.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  return { ...drawing, picture: { ...drawing.picture, photo: small.toDataURL("image/webp") } };
}

export function showPicture({ picture, traced }) {
  byId("picture").hidden = !picture;
  if (!picture) return;
  const figures = element(
    "div",
    { class: "reading" },
    picture.photo && figure(element("img", { class: "canvas", src: picture.photo, alt: "" }), "the picture"),
    figure(canvas(sketchPaths({ dots: picture.dots })), "what was read"),
    figure(canvas(sketchPaths({ strokes: picture.tracing })), `traced: ${counted(picture.tracing.length, "stroke")}`),
  );
  const state = traced
    ? "The pad now holds the traced strokes. Undo goes back to the picture."
    : "A model or method that needs strokes gets the traced ones. So does the pad, if you edit the drawing.";
  fill(byId("picture"), figures, muted(state));
}
