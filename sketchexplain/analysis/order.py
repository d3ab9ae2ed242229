"""Figure 11 of SketchXAI: how alike the order embeddings are, beside how many strokes sketches have."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.drawing.plots import chart
from sketchexplain.models.protocols import OrderModel
from sketchexplain.sketches.sketchset import SketchSet

PLACES = 16


def analyze_order(sketches: SketchSet, model: OrderModel, folder: Path) -> dict[str, Any]:
    embeddings = model.order_embeddings()
    if embeddings is None:
        raise SketchExplainError(f"{model.info.name} was trained without stroke order")
    rows = embeddings[:PLACES].cpu().numpy()
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    similarity, histogram = unit @ unit.T, np.bincount(sketches.stroke_counts)
    with chart(folder / "order.png", 9.5, 4) as figure:
        left, right = figure.subplots(1, 2)
        edge = len(rows) + 0.5
        figure.colorbar(left.imshow(similarity, cmap="RdBu_r", vmin=-1, vmax=1, extent=(0.5, edge, edge, 0.5)))
        left.set(
            title="cosine similarity of order embeddings", xlabel="place in the order", ylabel="place in the order"
        )
        shown = np.bincount(sketches.stroke_counts.clip(max=PLACES + 1), minlength=PLACES + 2)[1:]
        right.bar([*map(str, range(1, PLACES + 1)), "more"], shown)
        right.set(title=f"strokes in {len(sketches):,} sketches", xlabel="strokes", ylabel="sketches")
        right.tick_params("x", labelsize=7)
        left.locator_params(integer=True)
    result = {
        "model": model.info.name,
        "count": len(sketches),
        "mean_strokes": float(sketches.stroke_counts.mean()),
        "share_up_to_10_strokes": float(histogram[:11].sum() / len(sketches)),
        "stroke_histogram": histogram.tolist(),
        "similarity": similarity.astype(float).round(4).tolist(),
    }
    (folder / "order.json").write_text(json.dumps(result), encoding="utf-8")
    return result
