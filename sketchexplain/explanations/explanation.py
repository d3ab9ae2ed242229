"""One method's account of one sketch, with everything that made it."""

from __future__ import annotations

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.drawing.encoding import Picture, data_address, encoded
from sketchexplain.explanations.parts.part import Part, sketch_view
from sketchexplain.sketches.sketch import Sketch

P = TypeVar("P", bound=Part)


@dataclass(frozen=True, eq=False)
class Explanation:
    """`source_class` is the sketch's label if the model knows it, else its prediction."""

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

    def find(self, kind: type[P]) -> P | None:
        return next((part for part in self.parts if isinstance(part, kind)), None)

    def part(self, kind: type[P]) -> P:
        """The part of that kind, such as `explanation.part(Trajectory)`."""
        found = self.find(kind)
        if found is None:
            raise SketchExplainError(f"{self.method} gives no {kind.__name__}")
        return found

    @property
    def title(self) -> str:
        goal = self.target if self.target == self.source_class else f"{self.source_class} → {self.target}"
        return f"{goal} · {self.method} · {Path(self.model).name}"

    def summary(self) -> dict[str, Any]:
        """The object that `explain --json` prints."""
        summary: dict[str, Any] = {"method": self.method, "source": self.sketch.source, "label": self.sketch.label}
        names = ("target", "prediction", "model", "loss", "options", "seed")
        summary |= {name: getattr(self, name) for name in names} | {"notes": list(self.notes)} | self.details
        for part in self.parts:
            summary |= part.summary(self.sketch)
        return summary

    def view(self) -> dict[str, Any]:
        """What the browser's viewer draws."""
        names = ("method", "target", "prediction", "source_class", "model", "loss", "notes")
        return {name: getattr(self, name) for name in names} | {
            "source": self.sketch.source,
            "sketch": sketch_view(self.sketch),
            "parts": [{"kind": part.kind} | part.view(self.sketch) for part in self.parts],
        }

    def pictures(self) -> dict[str, Picture]:
        """Pillow images by name; an animation is a list of them."""
        return {name: picture for part in self.parts for name, picture in part.pictures(self).items()}

    def save(self, stem: PathLike, *, pictures: bool = True) -> list[Path]:
        """Writes `STEM.npz`, which `load_explanation` opens, and `STEM-NAME.png` or `.gif` for each picture."""
        from sketchexplain.explanations.result_file import result_bytes

        stem = str(stem).removesuffix(".npz")
        files = {}
        for name, picture in self.pictures().items() if pictures else ():
            suffix, data = encoded(picture)
            files[Path(f"{stem}-{name}.{suffix}")] = data
        files[Path(f"{stem}.npz")] = result_bytes(self)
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
