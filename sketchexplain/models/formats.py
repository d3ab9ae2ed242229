"""The built-in checkpoint formats."""

from sketchexplain.models.sketchxainet.authors_checkpoint import (
    CLASS_NAMES,
    PICKLED_WEIGHTS,
    is_authors_config,
    read_authors_model,
)
from sketchexplain.models.store import CONFIG, WEIGHTS, CheckpointFormat, read_config

CHECKPOINT_FORMATS = [
    CheckpointFormat(
        "sketchxai",
        "The SketchXAI authors' checkpoints.",
        recognises=lambda path: (path / CONFIG).is_file() and is_authors_config(read_config(path)),
        read=lambda folder: read_authors_model(folder, read_config(folder)),
        files=(CONFIG, WEIGHTS, PICKLED_WEIGHTS, CLASS_NAMES),
    )
]
