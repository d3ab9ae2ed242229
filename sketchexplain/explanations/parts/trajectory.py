"""Layouts over the steps of an optimisation."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from PIL.Image import Image

from sketchexplain.drawing.colours import FRAME, stroke_colour
from sketchexplain.drawing.encoding import Picture
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.explanations.parts.part import Part, PartContext, rounded, sketch_view, thousandths
from sketchexplain.sketches.canvas import departures, ink_kept
from sketchexplain.sketches.sketch import Sketch

CONFIDENT = 0.5
_FILMSTRIP_FRAMES, _ANIMATION_FRAMES, _VIEWER_FRAMES = 7, 20, 48
_MOST_RESTARTS_SHOWN = 32
_SMALLEST_ARROW = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory(Part):
    """One or more runs; the first is the one shown.

    `locations` is [runs, steps + 1, strokes, 2]. `confidence` and `source_confidence`, [runs, steps + 1],
    are the probabilities of the target and of the sketch's own class. If shapes change too, `shape_choices`
    [runs, steps + 1, strokes] picks among `shapes` [count, points, 2], with -1 for a stroke as drawn.
    """

    kind = "trajectory"
    locations: np.ndarray
    confidence: np.ndarray
    source_confidence: np.ndarray | None = None
    arrows: bool = False
    shapes: np.ndarray | None = None
    shape_choices: np.ndarray | None = field(default=None, metadata={"dtype": np.int32})

    @property
    def steps(self) -> int:
        return self.confidence.shape[1] - 1

    def fits(self, sketch: Sketch) -> bool:
        return self.confidence.ndim == 2 and self.locations.shape == (*self.confidence.shape, sketch.stroke_count, 2)

    def verdict(self) -> list[Any]:
        """For an explainer's finding: the JSON keys and the notes of the first run."""
        return [self.verdict_keys(), *self.verdict_notes()]

    def verdict_keys(self, run: int = 0) -> dict[str, bool]:
        """Whether the target ends above 50%, and whether it starts there."""
        first, last = self.confidence[run, [0, -1]]
        return {"reached": bool(last > CONFIDENT), "already_confident": bool(first >= CONFIDENT)}

    def verdict_notes(self, run: int = 0) -> list[str]:
        """A note if the run misses its target, or if reaching it shows nothing."""
        first, last = self.confidence[run, [0, -1]]
        if last <= CONFIDENT:
            return [f"The target was not reached: its confidence ends at {last:.0%}."]
        if first >= CONFIDENT:
            return [f"The start was already confident ({first:.0%}), so go by the picture and not by the confidence."]
        return []

    def with_first(self, run: int) -> Trajectory:
        """The same runs, with `run` first and the others in their order."""
        order = [run, *(other for other in range(len(self.locations)) if other != run)]
        return replace(
            self,
            locations=self.locations[order],
            confidence=self.confidence[order],
            source_confidence=None if self.source_confidence is None else self.source_confidence[order],
            shape_choices=None if self.shape_choices is None else self.shape_choices[order],
        )

    def sketch_at(self, sketch: Sketch, step: int = -1, run: int = 0) -> Sketch:
        """The explained `sketch` as it stands at one step of one run; by default, the result that is shown."""
        if self.shapes is not None and self.shape_choices is not None:
            pairs = zip(sketch.strokes, self.shape_choices[run, step], strict=True)
            strokes = [drawn if choice < 0 else self.shapes[choice] for drawn, choice in pairs]
            # Shapes are padded to one length by repeating their last point.
            strokes = [stroke[: np.flatnonzero((stroke != stroke[-1]).any(1)).max(initial=0) + 2] for stroke in strokes]
            pen_up = np.concatenate([np.arange(len(stroke)) == len(stroke) - 1 for stroke in strokes])
            sketch = replace(sketch, points=np.concatenate(strokes), pen_up=pen_up)
        return sketch.moved_to(self.locations[run, step])

    def summary(self, sketch: Sketch) -> dict[str, Any]:
        final = self.sketch_at(sketch)
        summary = {
            "confidence": rounded(self.confidence[0]),
            "start": self.sketch_at(sketch, 0).to_drawing(),
            "final": final.to_drawing(),
            "off_canvas": list(departures(final)),
            "ink_kept": round(ink_kept(final), 4),
            "restart_confidence": rounded(self.confidence[:, -1]),
        }
        if self.source_confidence is not None:
            summary["source_confidence"] = rounded(self.source_confidence[0])
        return summary

    def view(self, sketch: Sketch) -> dict[str, Any]:
        steps, count = self.spread(_VIEWER_FRAMES), min(len(self.locations), _MOST_RESTARTS_SHOWN)
        runs = slice(count)
        view = {
            "steps": steps,
            "locations": thousandths(self.locations[runs, steps].reshape(-1, len(steps), 2 * sketch.stroke_count)),
            "confidence": thousandths(self.confidence[runs, steps]),
            "off_canvas": [[self._departures_view(sketch, step, run) for step in steps] for run in range(count)],
            "verdicts": [self.verdict_notes(run) for run in range(count)],
            "arrows": self.arrows,
        }
        if self.source_confidence is not None:
            view["source_confidence"] = thousandths(self.source_confidence[runs, steps])
        if self.shapes is not None:
            view["frames"] = [sketch_view(self.sketch_at(sketch, step))["strokes"] for step in steps]
        return view

    def panel(self, sketch: Sketch, size: int, step: int = -1, run: int = 0) -> Panel:
        """One step of one run, with a mark for each stroke that is off the canvas."""
        moved = self.sketch_at(sketch, step, run)
        return Panel(size).sketch(moved).mark_departures(moved)

    def pictures(self, explanation: PartContext) -> dict[str, Picture]:
        own = f"{explanation.source_confidence:.1%} {explanation.source_class}"
        original = Panel().sketch(explanation.sketch).finish("original", own)
        if self.arrows:
            strip = [original, self._moves(explanation), self._frame(explanation, self.steps, heading="moved")]
        else:
            strip = [original, *(self._frame(explanation, step) for step in self.spread(_FILMSTRIP_FRAMES))]
        pictures: dict[str, Picture] = {
            "filmstrip": sheet(strip, title=explanation.title, footer=" ".join(explanation.notes)),
            "animation": [self._frame(explanation, step, size=224) for step in self.spread(_ANIMATION_FRAMES)],
        }
        if len(self.locations) > 1:
            runs = range(min(len(self.locations), _MOST_RESTARTS_SHOWN))
            ends = [self._frame(explanation, self.steps, run, heading=f"restart {run + 1}") for run in runs]
            pictures["restarts"] = sheet(ends, 8, explanation.title)
        return pictures

    def _departures_view(self, sketch: Sketch, step: int, run: int) -> list[list[int]]:
        """`[stroke, x, y]` for each stroke that is off the canvas, with its farthest point in thousandths."""
        gone = departures(self.sketch_at(sketch, step, run))
        return [[stroke, *thousandths(point)] for stroke, point in gone.items()]

    def spread(self, count: int) -> list[int]:
        """At most `count` steps from first to last, closer together early on, when strokes move most."""
        if self.steps < count:
            return list(range(self.steps + 1))
        extra = (self.steps - count + 1) * np.linspace(0, 1, count) ** 3
        return (np.arange(count) + extra.round().astype(int)).tolist()

    def _frame(self, explanation: PartContext, step: int, run: int = 0, size: int = 160, heading: str = "") -> Image:
        captions = [f"{self.confidence[run, step]:.1%} {explanation.target}"]
        if self.source_confidence is not None and explanation.source_class != explanation.target:
            captions.append(f"{self.source_confidence[run, step]:.1%} {explanation.source_class}")
        return self.panel(explanation.sketch, size, step, run).finish(heading or f"step {step}", *captions)

    def _moves(self, explanation: PartContext) -> Image:
        before, after = self.sketch_at(explanation.sketch, 0), self.sketch_at(explanation.sketch)
        panel = Panel().sketch(before, FRAME).sketch(after)
        moves = self.locations[0, -1] - self.locations[0, 0]
        for index, (stroke, move) in enumerate(zip(before.strokes, moves, strict=True)):
            if np.hypot(*move) > _SMALLEST_ARROW:
                anchor = stroke[len(stroke) // 2]
                panel.arrow(anchor, anchor + move, stroke_colour(index))
        return panel.finish("movement", f"{np.hypot(*moves.T).sum():.2f} in all")
