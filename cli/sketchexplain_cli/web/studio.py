"""What the page can do: predict, explain and read files, on the models chosen when the server started."""

import secrets
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

import sketchexplain as sx
from sketchexplain.common.errors import unknown_name
from sketchexplain.common.files import safe_name
from sketchexplain.common.options import Option, options_of
from sketchexplain.drawing.encoding import encoded
from sketchexplain.explanations.parts.part import sketch_view
from sketchexplain.explanations.result_file import result_bytes
from sketchexplain.models.loading import DEFAULT_MODEL, bundled_models
from sketchexplain.registry import installed

MAX_STROKES, MAX_POINTS = 400, 20_000
MAX_SECONDS = 30
_RESULTS_KEPT, _SKETCHES_FROM_A_FILE = 24, 12


class SketchRequest(BaseModel):
    """`strokes` and `dots` are x, y, x, y..., as in `sketch_view`."""

    model: str = DEFAULT_MODEL
    strokes: list[list[float]] = Field([], max_length=MAX_STROKES)
    dots: list[float] = Field([], max_length=2 * MAX_POINTS)

    def sketch(self) -> sx.Sketch:
        if sum(map(len, self.strokes)) > 2 * MAX_POINTS:
            raise sx.SketchExplainError(f"the drawing is past the page's limit of {MAX_POINTS:,} points")
        if not self.dots:
            return sx.Sketch.from_drawing([[flat[::2], flat[1::2]] for flat in self.strokes], source="drawing")
        if len(self.dots) % 2 or not (np.abs(self.dots) <= 1000).all():
            raise sx.SketchExplainError("an image's pixels must be pairs that lie on the canvas")
        points = np.reshape(self.dots, (-1, 2)) / 1000
        return sx.Sketch(points, np.ones(len(points), bool), source="image", from_image=True)


class ExplainRequest(SketchRequest):
    method: str
    target: str | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    options: dict[str, bool | int | float | str] = {}


class Studio:
    def __init__(self, extra_models: Sequence[str]) -> None:
        self.models = {name: sx.load_model(name) for name in dict.fromkeys([*extra_models, *bundled_models()])}
        self.results: dict[str, sx.Explanation] = {}
        # Explainers put hooks on a model, so only one request uses the models at a time.
        self.lock = threading.Lock()
        sx.explain(sx.examples()[:1], "sli", self.models[DEFAULT_MODEL], steps=1)  # the first use is the slowest

    def setup(self) -> dict[str, Any]:
        return {
            "models": [
                {
                    "name": name,
                    "classes": model.classes,
                    "methods": sx.methods_for(model),
                    "reads_images": model.info.reads_images,
                }
                for name, model in self.models.items()
            ],
            "methods": [
                {
                    "name": method.name,
                    "summary": method.summary,
                    "needs_strokes": method.needs_strokes,
                    "default_model": method.default_model,
                    "options": [
                        vars(option) | {"type": option.type.__name__} for option in _page_options(method).values()
                    ],
                }
                for method in installed().all("explainers")
            ],
            "examples": [_offer(sketch) for sketch in sx.examples()],
        }

    def predict(self, request: SketchRequest) -> dict[str, Any]:
        sketch = request.sketch()
        with self._using(request.model) as model:
            return {"top": sx.predict(sketch, model)[0].top}

    def explain(self, request: ExplainRequest) -> dict[str, Any]:
        sketch, method = request.sketch(), installed().get("explainers", request.method)
        for name in request.options.keys() - _page_options(method).keys():
            raise sx.SketchExplainError(f"{name!r} is not an option of {request.method} on this page")
        options: dict[str, Any] = request.options
        with self._using(request.model) as model:
            (explanation,) = sx.explain(sketch, method(**options), model, target=request.target, seed=request.seed)
            self.results[key := secrets.token_hex(8)] = explanation
            if len(self.results) > _RESULTS_KEPT:
                del self.results[next(iter(self.results))]
        return explanation.view() | {"id": key}

    def download(self, key: str, what: str) -> tuple[str, bytes]:
        """A file's name and bytes; `what` is `result`, `picture` or `animation`."""
        if key not in self.results:
            raise sx.SketchExplainError("that result is no longer kept; run it again")
        explanation = self.results[key]
        if what == "result":
            suffix, data = "npz", result_bytes(explanation)
        else:
            pictures = explanation.pictures()
            suffix, data = encoded(pictures.get(what) or next(iter(pictures.values())))
        return f"{safe_name(explanation.target)}-{safe_name(explanation.method)}.{suffix}", data

    def read(self, name: str, data: bytes) -> list[dict[str, Any]]:
        """The first few sketches in an uploaded file."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, ".".join(map(safe_name, name.split(".")[-3:])))
            path.write_bytes(data)
            try:
                return [_offer(sketch) for sketch in sx.read(path, _SKETCHES_FROM_A_FILE)]
            except sx.SketchExplainError as error:
                raise sx.SketchExplainError(str(error).replace(str(path), name)) from None

    @contextmanager
    def _using(self, name: str) -> Iterator[Any]:
        if name not in self.models:
            raise unknown_name("model", name, self.models)
        if not self.lock.acquire(timeout=MAX_SECONDS):
            raise sx.SketchExplainError("the server is busy; try again in a moment")
        deadline = time.monotonic() + MAX_SECONDS

        def check_time(*_: Any) -> None:
            if time.monotonic() > deadline:
                raise sx.SketchExplainError(f"stopped at the page's limit of {MAX_SECONDS} s; use the command line")

        try:
            network = getattr(self.models[name], "network", None)
            with sx.watching([] if network is None else [network, *network.children()], check_time):
                yield self.models[name]
        finally:
            self.lock.release()


def _page_options(method: type[sx.Explainer]) -> Mapping[str, Option]:
    return {option.name: option for option in options_of(method) if not option.is_path}


def _offer(sketch: sx.Sketch) -> dict[str, Any]:
    return sketch_view(sketch) | {"label": sketch.label}
