"""A card's files: the very ones that `sketchexplain explain` saves."""

import hashlib
import io
import json
import tempfile
import zipfile
from collections import deque
from pathlib import Path
from typing import Any

import sketchexplain as sx
from sketchexplain_cli.web.questions import DownloadRequest, ExplainRequest
from sketchexplain_cli.web.studio import Studio
from sketchexplain_cli.web.wording import without_flags

_RESULTS_KEPT = 24


class Results:
    """Keeps the latest explanations. An older one, or one from before a restart, is made again from its request."""

    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._kept: deque[tuple[str, sx.Explanation]] = deque(maxlen=_RESULTS_KEPT)

    def explain(self, request: ExplainRequest) -> list[dict[str, Any]]:
        """What the cards show. Each `id` is a digest of that, so a result that is made again has the same id."""
        entries = []
        for explanation in self._studio.explain(request):
            view = explanation.view() | {"notes": [without_flags(note) for note in explanation.notes]}
            digest = hashlib.sha256(json.dumps(view).encode()).hexdigest()
            self._kept.append((digest, explanation))
            entries.append(view | {"id": digest})
        return entries

    def file(self, request: DownloadRequest) -> tuple[str, bytes]:
        """A file's name and bytes. Several pictures come as one ZIP archive."""
        explanation = self._found(request)
        stem = f"{sx.safe_name(explanation.target)}-{sx.safe_name(explanation.method)}"
        if request.restart:
            explanation = sx.with_restart(explanation, request.restart)
            stem += f"-restart-{request.restart + 1}"
        with tempfile.TemporaryDirectory() as folder:
            saved = explanation.save(Path(folder, stem), pictures=request.what == "pictures")
            wanted = saved if request.what == "result" else [path for path in saved if path.suffix != ".npz"]
            if len(wanted) == 1:
                return wanted[0].name, wanted[0].read_bytes()
            return f"{stem}-pictures.zip", _zipped(wanted)

    def _found(self, request: DownloadRequest) -> sx.Explanation:
        if request.id not in dict(self._kept):
            self.explain(request)
        explanation = dict(self._kept).get(request.id)
        if explanation is None:
            raise sx.SketchExplainError(
                "the server no longer has this result, and the model now gives another; press Explain again"
            )
        return explanation


def _zipped(paths: list[Path]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in paths:
            archive.write(path, path.name)
    return buffer.getvalue()
