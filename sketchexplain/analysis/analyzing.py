"""Running an analysis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sketchexplain.analysis.analysis import Analysis, AnalysisResult
from sketchexplain.analysis.job import AnalysisJob
from sketchexplain.analysis.progress import OnStep
from sketchexplain.common import distributed
from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.options import configured
from sketchexplain.models.loading import as_model, default_model
from sketchexplain.models.protocols import Classifier, missing_protocols
from sketchexplain.registry import installed
from sketchexplain.sketches.sketch import Sketch


def analyze(
    data: PathLike | Sequence[Sketch],
    analysis: str | Analysis | type[Analysis],
    model: Classifier | PathLike | None = None,
    *,
    out: PathLike | None = None,
    classes: Sequence[str] | None = None,
    seed: int = 0,
    include_seen: bool = False,
    resume: bool = False,
    on_bad: OnBad = refuse,
    on_step: OnStep = lambda doing, done, total: None,
    **options: Any,
) -> AnalysisResult:
    """Runs one analysis of a model on labelled sketches, as `sketchexplain analyze` does. `options` are its own.

    Pictures and tables go to `out`, or to a numbered folder in `sketchexplain-results`.
    `on_step(doing, done, total)` follows the progress.

        result = sx.analyze(sx.examples(), "transfer-map", classes=["sun", "car"], steps=5)
        print(result.records[0]["targets"], result.folder)
    """
    found = installed().get("analyses", analysis) if isinstance(analysis, str) else analysis
    chosen = configured(found() if isinstance(found, type) else found, options, found.name)
    if seed < 0:
        raise SketchExplainError(f"the seed must be at least 0, not {seed}")
    if resume and not (chosen.resumable and out):
        cause = "needs the --out of the run" if chosen.resumable else f"is not possible for {chosen.name}"
        raise SketchExplainError(f"--resume {cause}")
    classifier = default_model(needs=chosen.needs) if model is None else as_model(model)
    if objection := missing_protocols(classifier, chosen.needs):
        raise SketchExplainError(f"this analysis does not suit {classifier.info.name}: {objection}")
    if not (chosen.shares_work or distributed.is_main()):
        return AnalysisResult([])
    job = AnalysisJob(
        model=classifier,
        data=data,
        classes=classes,
        seed=seed,
        include_seen=include_seen,
        out=out,
        resume=resume,
        shared=chosen.shares_work,
        on_bad=on_bad,
        on_step=on_step,
    )
    result = chosen.run(job)
    return replace(result, folder=job.made_folder)
