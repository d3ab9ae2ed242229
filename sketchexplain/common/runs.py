"""Runs that can be resumed: a folder records what its run began with."""

import json
from pathlib import Path
from typing import Any

from sketchexplain.common import distributed
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import atomically

RUN = "run.json"


def claim_run(folder: Path, run: dict[str, Any]) -> None:
    """Records what decides a resumable run's result, and refuses to go on with one in which it differed."""
    path, run = folder / RUN, json.loads(json.dumps(run))
    resuming = distributed.gathered(path.exists())[0]
    if resuming:
        try:
            earlier = json.loads(path.read_bytes())
        except ValueError:
            raise SketchExplainError(f"{path}: damaged; not valid JSON") from None
        if not isinstance(earlier, dict) or not run.keys() <= earlier.keys():
            raise SketchExplainError(
                f"{folder}: cannot resume; its {RUN} is from another command, program or release. Choose another folder"
            )
        for key, value in run.items():
            if earlier[key] != value:
                change = "" if isinstance(value, list) else f" ({earlier[key]}, now {value})"
                raise SketchExplainError(f"{folder}: cannot resume; the run began with other {key}{change}")
    elif distributed.is_main():
        folder.mkdir(parents=True, exist_ok=True)
        with atomically(path) as scratch:
            scratch.write_text(json.dumps(run, indent=1), encoding="utf-8")
    distributed.gathered(None)
