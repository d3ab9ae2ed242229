"""Which sketches a model has seen in training."""

import numpy as np

from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketchset import SketchSet


def seen_by(model: Classifier, sketches: SketchSet, among: np.ndarray) -> np.ndarray:
    marks = np.frombuffer(bytes.fromhex(model.info.training.get("marks", "")), "<u8")
    return among & np.isin(sketches.fingerprints(), marks)
