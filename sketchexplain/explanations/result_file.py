"""Result files: a NumPy `.npz` of plain arrays with a JSON manifest. Loading one never runs code from it."""

import io
import json
import zipfile
import zlib
from dataclasses import fields
from typing import Any

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.explanations.parts.attention import Attention
from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.part import Part
from sketchexplain.explanations.parts.stroke_scores import StrokeScores
from sketchexplain.explanations.parts.trajectory import Trajectory
from sketchexplain.sketches.sketch import Sketch

FORMAT_VERSION = 1
KINDS: dict[str, type[Part]] = {kind.kind: kind for kind in (Trajectory, StrokeScores, Heatmap, Attention)}


def result_bytes(explanation: Explanation) -> bytes:
    arrays: dict[str, Any] = {}

    def described(value: Any, prefix: str) -> dict[str, Any]:
        """The plain fields; arrays are set aside under `prefix`."""
        values = {field.name: getattr(value, field.name) for field in fields(value)}
        arrays.update({f"{prefix}.{k}": v for k, v in values.items() if isinstance(v, np.ndarray)})
        return {name: value for name, value in values.items() if not isinstance(value, np.ndarray)}

    manifest = {"format_version": FORMAT_VERSION} | described(explanation, "")
    manifest["sketch"] = described(explanation.sketch, "sketch")
    manifest["parts"] = [{"kind": p.kind} | described(p, f"part{i}") for i, p in enumerate(explanation.parts)]
    buffer = io.BytesIO()
    np.savez(buffer, **arrays, manifest=np.array(json.dumps(manifest).encode()))
    return buffer.getvalue()


def load_explanation(path: PathLike) -> Explanation:
    """Opens a result file written by `explain` or `Explanation.save`."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            manifest = json.loads(archive["manifest"].item())
            if (version := manifest.pop("format_version")) > FORMAT_VERSION:
                raise SketchExplainError(f"{path}: format version {version} needs a newer sketchexplain")

            def arrays(prefix: str) -> dict[str, Any]:
                return {key.partition(".")[2]: archive[key] for key in archive if key.startswith(f"{prefix}.")}

            parts = [KINDS[p.pop("kind")](**p, **arrays(f"part{i}")) for i, p in enumerate(manifest["parts"])]
            sketch = Sketch(**manifest["sketch"], **arrays("sketch"))
            return Explanation(
                **manifest | {"sketch": sketch, "parts": tuple(parts), "notes": tuple(manifest["notes"])}
            )
    except SketchExplainError:
        raise
    except FileNotFoundError:
        raise SketchExplainError(f"{path}: no such file") from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise SketchExplainError(f"{path}: damaged, or not a sketchexplain result file") from None
