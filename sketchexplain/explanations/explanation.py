"""One method's account of one sketch, with everything that made it."""

from __future__ import annotations

import html
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.drawing.encoding import Picture, data_address, encoded
from sketchexplain.drawing.panels import Panel
from sketchexplain.drawing.plots import make_legible
from sketchexplain.explanations.parts.part import Part, sketch_view
from sketchexplain.explanations.parts.trajectory import Trajectory
from sketchexplain.explanations.result_file import naming_damage, result_bytes, result_fields
from sketchexplain.sketches.sketch import Sketch

if TYPE_CHECKING:
    from matplotlib.axes import Axes

P = TypeVar("P", bound=Part)
PLOT_SIZE = 256

_FIELDS_IN_JSON = (
    "target",
    "against",
    "prediction",
    "prediction_confidence",
    "right",
    "model",
    "loss",
    "options",
    "seed",
)
# The JSON keys that every result has, so no method or part may give them. The command line adds `files`.
COMMON_KEYS = ("method", "source", "label", "traced", *_FIELDS_IN_JSON, "notes", "files")


@dataclass(frozen=True, eq=False)
class Explanation:
    """What one method found for one sketch and model. The findings are its `parts`; read `notes` before trusting them.

    `target` is the class explained, and `against` the class that it was set against, if any. `source_class` is the
    sketch's label if the model knows it, else its prediction. `right` says whether the prediction is the label, and is
    None if the model does not know the label. `details` holds the method's own JSON keys.
    """

    method: str
    sketch: Sketch
    target: str
    parts: tuple[Part, ...]
    notes: tuple[str, ...]
    prediction: str
    source_class: str
    source_confidence: float
    model: str
    loss: str | None
    options: dict[str, Any]
    seed: int
    details: dict[str, Any] = field(default_factory=dict)
    against: str | None = None
    has_target: bool = True
    prediction_confidence: float | None = None
    right: bool | None = None

    def find(self, kind: type[P]) -> P | None:
        """The part of that kind, or None."""
        return next((part for part in self.parts if isinstance(part, kind)), None)

    def part(self, kind: type[P]) -> P:
        """The part of that kind, such as `explanation.part(Trajectory)`."""
        found = self.find(kind)
        if found is None:
            raise SketchExplainError(f"{self.method} gives no {kind.__name__}")
        return found

    @property
    def question(self) -> str:
        """What was asked, in a few words: `sun`, `sun → spider` or `sun, not spider`."""
        if not self.has_target:
            return f"read as {self.prediction}"
        if self.against is not None:
            return f"{self.target}, not {self.against}"
        return self.target if self.target == self.source_class else f"{self.source_class} → {self.target}"

    @property
    def caption(self) -> str:
        """The question, or for a search how sure of the target the model is at the end."""
        run = self.find(Trajectory)
        return self.question if run is None else f"{run.confidence[0, -1]:.0%} {self.target}"

    @property
    def title(self) -> str:
        return f"{self.question} · {self.method} · {Path(self.model).name}"

    def summary(self) -> dict[str, Any]:
        """The object that `explain --json` prints."""
        sketch = self.sketch
        summary: dict[str, Any] = {"method": self.method, "source": sketch.source, "label": sketch.label}
        summary["traced"] = sketch.traced
        summary |= {name: getattr(self, name) for name in _FIELDS_IN_JSON} | {"notes": list(self.notes)} | self.details
        for part in self.parts:
            own = part.summary(sketch)
            for key in own.keys() & summary.keys():
                raise SketchExplainError(f"{self.method} gives the JSON key {key!r} twice, once by {part.kind}")
            summary |= own
        return summary

    def view(self) -> dict[str, Any]:
        """What the browser's viewer draws."""
        names = ("method", "source_class", "has_target", "question", "notes", *_FIELDS_IN_JSON)
        return {name: getattr(self, name) for name in names} | {
            "source": self.sketch.source,
            "label": self.sketch.label,
            "traced": self.sketch.traced,
            "confidence": self.prediction_confidence,
            "sketch": sketch_view(self.sketch),
            "parts": [{"kind": part.kind} | part.view(self.sketch) for part in self.parts],
        }

    def panel(self, size: int = PLOT_SIZE) -> Panel:
        """The main finding in one square picture."""
        return self.parts[0].panel(self.sketch, size)

    def plot(self, axes: Axes | None = None) -> Axes:
        """Draws the main finding on a matplotlib axis, by default pyplot's current one, with strokes as vectors."""
        if axes is None:
            from matplotlib import pyplot

            axes = pyplot.gca()
        self.panel().draw_on(axes)
        axes.set(title=self.method, xlabel=self.caption)
        make_legible(axes)
        return axes

    def pictures(self) -> dict[str, Picture]:
        """Pillow images by name; an animation is a list of them."""
        return {name: picture for part in self.parts for name, picture in part.pictures(self).items()}

    def save(self, stem: PathLike, *, pictures: bool = True) -> list[Path]:
        """Writes `STEM.npz`, which `load_explanation` opens, and `STEM-NAME.png` or `.gif` for each picture."""
        stem = str(stem).removesuffix(".npz")
        files = {}
        for name, picture in self.pictures().items() if pictures else ():
            suffix, data = encoded(picture)
            files[Path(f"{stem}-{name}.{suffix}")] = data
        files[Path(f"{stem}.npz")] = result_bytes({each.name: getattr(self, each.name) for each in fields(self)})
        for path in files:
            if path.exists():
                raise SketchExplainError(f"{path}: exists already, and results are never overwritten")
        Path(stem).parent.mkdir(parents=True, exist_ok=True)
        for path, data in files.items():
            path.write_bytes(data)
        return list(files)

    def _repr_html_(self) -> str:
        images = (f'<img alt="{html.escape(self.title)}" src="{data_address(p)}">' for p in self.pictures().values())
        return f"<div>{''.join(images)}</div>"


def load_explanation(path: PathLike) -> Explanation:
    """Opens a result file written by `explain` or `Explanation.save`."""
    with naming_damage(path):
        return Explanation(**result_fields(path))
