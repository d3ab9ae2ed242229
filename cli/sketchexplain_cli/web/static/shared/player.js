// Plays a trajectory: the moving strokes, the confidence at each step, and the restarts to choose from.

import { canvas, figure, path, sketchPaths } from "./canvas.js";
import { element, fill, muted } from "./dom.js";
import { layoutPaths } from "./layout.js";
import { percent } from "./words.js";

const FRAME_MILLISECONDS = 70;
const CERTAIN = 1000; // confidences arrive in thousandths

export class Player {
  // `onRestart(run)` is told when another restart is chosen.
  constructor(part, entry, onRestart) {
    Object.assign(this, { part, entry, onRestart, run: 0, timer: null, lastFrame: part.steps.length - 1 });
    this.showsSource = Boolean(part.source_confidence) && entry.source_class !== entry.target;
    this.stage = canvas();
    this.caption = element("span", { class: "step" });
    this.curves = element("g");
    this.cursor = element("line", { y1: -40, y2: 1040, class: "cursor" });
    this.button = element("button", { type: "button", onclick: () => (this.timer ? this.pause() : this.play()) });
    this.scrubber = element("input", { type: "range", min: 0, max: this.lastFrame, "aria-label": "Step" });
    this.scrubber.oninput = () => {
      this.pause();
      this.show(this.frame);
    };
    this.restarts = part.locations.map((_, run) => this.restartButton(run));
    this.pause();
    this.markRun();
    this.show(this.lastFrame);
  }

  get frame() {
    return this.scrubber.valueAsNumber;
  }

  figures() {
    return [figure(canvas(sketchPaths(this.entry.sketch)), "as drawn"), figure(this.stage, this.caption)];
  }

  controls() {
    const legend = element(
      "p",
      { class: "legend" },
      element("span", { class: "target" }, `confidence in ${this.entry.target}`),
    );
    if (this.showsSource) legend.append(element("span", { class: "source" }, this.entry.source_class));
    const box = { class: "chart", viewBox: `0 -40 ${this.lastFrame} 1080`, preserveAspectRatio: "none" };
    const chart = element("svg", box, this.curves, this.cursor);
    const player = element("div", { class: "player" }, legend, this.button, chart, this.scrubber);
    if (this.restarts.length < 2) return [player];
    const restarts = element("div", { class: "restarts", role: "group", "aria-label": "Restarts" }, this.restarts);
    return [player, element("div", {}, muted("Restarts, best first. Choose one to play it."), restarts)];
  }

  play() {
    if (this.frame === this.lastFrame) this.show(0);
    this.button.textContent = "Pause";
    const advance = () => (this.frame < this.lastFrame ? this.show(this.frame + 1) : this.pause());
    this.timer = setInterval(advance, FRAME_MILLISECONDS);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    this.button.textContent = "Play";
  }

  show(frame) {
    this.scrubber.value = frame;
    this.cursor.setAttribute("transform", `translate(${frame})`);
    this.caption.textContent = `step ${this.part.steps[frame]} · ${this.confidence(this.run, frame)}`;
    fill(this.stage, layoutPaths(this.part, this.entry.sketch, this.run, frame));
  }

  confidence(run, frame) {
    return percent(this.part.confidence[run][frame] / CERTAIN);
  }

  restartButton(run) {
    const ending = canvas(layoutPaths(this.part, this.entry.sketch, run, this.lastFrame));
    const confidence = this.confidence(run, this.lastFrame);
    const name = `Restart ${run + 1}, ${confidence}`;
    return element(
      "button",
      { type: "button", "aria-label": name, onclick: () => this.choose(run) },
      ending,
      confidence,
    );
  }

  choose(run) {
    this.run = run;
    this.markRun();
    this.show(this.frame);
    this.onRestart(run);
  }

  markRun() {
    const { confidence, source_confidence } = this.part;
    const curve = (values, style) =>
      path(
        values.flatMap((value, frame) => [frame, CERTAIN - value]),
        { class: style },
      );
    fill(
      this.curves,
      confidence.map((values) => curve(values, "faint")),
      this.showsSource && curve(source_confidence[this.run], "source"),
      curve(confidence[this.run], "target"),
    );
    this.restarts.forEach((button, run) => button.setAttribute("aria-pressed", run === this.run));
  }
}
