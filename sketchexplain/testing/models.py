"""Checks for architectures and checkpoint formats."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import BUNDLED, PathLike
from sketchexplain.models.batching import all_logits
from sketchexplain.models.loading import DEFAULT_MODEL, load_model
from sketchexplain.models.protocols import Classifier, LayoutModel
from sketchexplain.models.store import CheckpointFormat, save_model
from sketchexplain.readers.reading import examples
from sketchexplain.registry import installed
from sketchexplain.sketches.sketchset import SketchSet
from sketchexplain.testing.rules import awkward_sketches, leaving_unchanged, practice_sketches, require
from sketchexplain.training.train import train


def check_architecture(name: str, **settings: Any) -> None:
    """Checks that an installed architecture trains with each of its losses, saves and loads unchanged, and gives each
    sketch logits of its own. Give `settings` that make it small.
    """
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data.ndjson")
        records = ({"word": sketch.label, "drawing": sketch.to_drawing()} for sketch in practice_sketches(4))
        data.write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
        options = {"quiet": True, "max_steps": 2, "batch_size": 8, **settings}
        model = train(data, name, Path(scratch, "default"), **options)
        for number, loss in enumerate(model.losses[1:]):
            train(data, name, Path(scratch, f"loss-{number}"), loss=loss, **options)
        save_model(model, Path(scratch, "saved"))
        loaded = load_model(Path(scratch, "saved"))
    is_same = np.allclose(all_logits(model, examples()), all_logits(loaded, examples()), atol=1e-5)
    require(is_same, "a saved model must load unchanged")
    _check_classifier(loaded)


def check_checkpoint_format(checkpoint_format: str | CheckpointFormat, sample: PathLike) -> None:
    """Checks that a format recognises the file or folder `sample` and no model of ours, reads it as a working
    classifier, and refuses a damaged file with a `SketchExplainError`.
    """
    if isinstance(checkpoint_format, str):
        checkpoint_format = installed().get("checkpoint_formats", checkpoint_format)
    assert isinstance(checkpoint_format, CheckpointFormat)
    sample = Path(sample)
    require(checkpoint_format.recognises(sample), "the format must recognise its sample")
    for other in (BUNDLED / DEFAULT_MODEL, BUNDLED / "examples.ndjson"):
        require(not checkpoint_format.recognises(other), f"the format must not claim {other.name}")
    _check_classifier(checkpoint_format.read(sample))
    if sample.is_file():
        with tempfile.TemporaryDirectory() as folder:
            damaged = Path(folder, sample.name)
            damaged.write_bytes(sample.read_bytes()[: sample.stat().st_size // 2])
            try:
                if checkpoint_format.recognises(damaged):
                    checkpoint_format.read(damaged)
            except SketchExplainError:
                pass
            except Exception as error:
                raise AssertionError(f"a damaged file must raise SketchExplainError, not {error!r}") from error


def _check_classifier(model: Classifier) -> None:
    sketches = SketchSet.of(awkward_sketches())
    with leaving_unchanged(model):
        together = all_logits(model, sketches)
        alone = np.concatenate([all_logits(model, [sketch]) for sketch in sketches])
    require(np.isfinite(together).all(), "the logits must be finite, for a dot too")
    tolerance = 1e-3 * (1 + np.abs(together).max())
    require(np.allclose(together, alone, atol=tolerance), "a sketch's logits must not depend on its batch")
    if isinstance(model, LayoutModel):
        at_rest = model.layout_function(sketches)(torch.tensor(sketches.locations, device=model.device))
        is_same = np.allclose(at_rest.detach().float().cpu(), together, atol=tolerance)
        require(is_same, "layout_function must give the logits where the strokes were drawn")
