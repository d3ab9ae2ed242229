"""Figure 11 of SketchXAI: how alike the order embeddings are, beside how many strokes sketches have."""

import json
from pathlib import Path

import numpy as np

from sketchexplain.analysis.analysis import AnalysisResult
from sketchexplain.analysis.job import AnalysisJob
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.drawing.plots import chart

PLACES = 16


def analyze_order(job: AnalysisJob) -> AnalysisResult:
    """The stroke counts are those of the training data, since they explain what the embeddings could learn."""
    embeddings = job.model.order_embeddings()
    if embeddings is None:
        raise SketchExplainError(f"{job.model.info.name} was trained without stroke order")
    first_places = embeddings[:PLACES].cpu().numpy()
    directions = first_places / np.linalg.norm(first_places, axis=1, keepdims=True)
    similarity = directions @ directions.T
    counts = job.training_sketches().stroke_counts
    record = {
        "model": job.model.info.name,
        "count": len(counts),
        "left_out": job.left_out,
        "mean_strokes": float(counts.mean()),
        "share_up_to_10_strokes": float((counts <= 10).mean()),
        "stroke_histogram": np.bincount(counts).tolist(),
        "similarity": similarity.astype(float).round(4).tolist(),
    }
    _plot(similarity, counts, job.folder / "order.png")
    (job.folder / "order.json").write_text(json.dumps(record), encoding="utf-8")
    row = (f"{len(counts):,}", f"{record['mean_strokes']:.1f}", f"{record['share_up_to_10_strokes']:.1%}")
    return AnalysisResult([record], ("sketches", "mean strokes", "with at most 10"), [row])


def _plot(similarity: np.ndarray, counts: np.ndarray, path: Path) -> None:
    with chart(path, 9.5, 4) as figure:
        left, right = figure.subplots(1, 2)
        edge = len(similarity) + 0.5
        figure.colorbar(left.imshow(similarity, cmap="RdBu_r", vmin=-1, vmax=1, extent=(0.5, edge, edge, 0.5)))
        left.set(
            title="cosine similarity of order embeddings", xlabel="place in the order", ylabel="place in the order"
        )
        left.locator_params(integer=True)
        histogram = np.bincount(counts.clip(max=PLACES + 1), minlength=PLACES + 2)[1:]
        right.bar([*map(str, range(1, PLACES + 1)), "more"], histogram)
        right.set(title=f"strokes in {len(counts):,} sketches", xlabel="strokes", ylabel="sketches")
        right.tick_params("x", labelsize=7)
