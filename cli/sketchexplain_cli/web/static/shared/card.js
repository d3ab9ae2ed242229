// One explanation as a card. An `entry` is what Python's `Explanation.view` returns.

import { attentionFigure } from "./attention.js";
import { canvas, sketchPaths } from "./canvas.js";
import { element, fill, muted, note } from "./dom.js";
import { layoutPaths } from "./layout.js";
import { Player } from "./player.js";
import { stillCanvas, stillFigures } from "./stills.js";
import { percent, settingsText } from "./words.js";

const MOST_COLUMNS = 3;

const trajectoryOf = (entry) => entry.parts.find((part) => part.kind === "trajectory");

export function card(entry, { footer, autoplay = false, onRestart = () => {} } = {}) {
  const notes = element("div", { class: "notes" }, entry.notes.map(note));
  const label = entry.label ? muted(`Label: ${entry.label}`) : null;
  const trajectory = trajectoryOf(entry);
  const player = trajectory && new Player(trajectory, entry, restartChosen);
  const stills = entry.parts.flatMap((part) =>
    part.kind === "attention" ? attentionFigure(part, entry.sketch) : stillFigures(part, entry.sketch),
  );

  function restartChosen(run) {
    const general = entry.notes.filter((text) => !trajectory.verdicts[0].includes(text));
    fill(notes, [...trajectory.verdicts[run], ...general].map(note));
    onRestart(run);
  }

  const figures = [...(player?.figures() ?? []), ...stills];
  if (autoplay && !matchMedia("(prefers-reduced-motion: reduce)").matches) player?.play();
  const article = element(
    "article",
    { class: "card result" },
    element("div", {}, element("h3", {}, heading(entry)), muted(verdict(entry)), label),
    notes,
    element("div", { class: "figures" }, figures),
    player?.controls(),
    element("footer", {}, element("p", { class: "muted settings" }, settings(entry)), footer),
  );
  article.style.setProperty("--columns", Math.min(figures.length, MOST_COLUMNS) || 1);
  return article;
}

// Cards of one sketch next to each other, with a warning if they answer different questions.
export function sideBySide(entries, cardOf) {
  const aimed = entries.filter((entry) => entry.has_target);
  const byClass = Map.groupBy(aimed, explained);
  const namesModels = new Set(aimed.map((entry) => entry.model)).size > 1;
  const nameOf = ({ method, model }) => (namesModels ? `${method} on ${model}` : method);
  const classes = [...byClass].map(([name, some]) => `${name} (${some.map(nameOf).join(", ")})`);
  return [
    classes.length > 1 && note(`These explain different classes: ${classes.join("; ")}.`),
    element("div", { class: "compare" }, entries.map(cardOf)),
  ];
}

// The finding in one small picture.
export function thumbnail(entry) {
  const trajectory = trajectoryOf(entry);
  if (trajectory) return canvas(layoutPaths(trajectory, entry.sketch, 0, trajectory.steps.length - 1));
  const [still] = entry.parts.flatMap((part) => part.figures ?? []);
  return still ? stillCanvas(still, entry.sketch) : canvas(sketchPaths(entry.sketch, "plain"));
}

function explained({ target, against }) {
  return against ? `${target}, not ${against}` : target;
}

const heading = ({ method, has_target, question }) => (has_target ? `${method} · ${question}` : method);

const verdict = ({ model, prediction, confidence }) => `${model} predicts ${prediction} (${percent(confidence)})`;

const settings = ({ options, seed }) => settingsText({ ...options, seed });
