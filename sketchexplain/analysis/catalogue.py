"""The built-in analyses and their options. The work is imported when it runs, so that `--help` needs no torch."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from sketchexplain.analysis.analysis import Analysis, AnalysisResult
from sketchexplain.common.options import option
from sketchexplain.models.protocols import OrderModel, ShapeModel

if TYPE_CHECKING:
    from sketchexplain.analysis.job import AnalysisJob


@dataclass(frozen=True)
class TransferMap(Analysis):
    name = "transfer-map"
    summary = "Transfer each class of DATA to every other."
    resumable = True
    shares_work = True

    per_class: int = option(10, "Sketches for each pair.", minimum=1)
    optimizer: str | None = option(None, "SLI's optimiser, as for `explain`.")
    steps: int | None = option(None, "SLI's steps, as for `explain`.", minimum=1, maximum=10_000)
    restarts: int | None = option(None, "SLI's starts for each transfer, as for `explain`.", minimum=1)

    def run(self, job: AnalysisJob) -> AnalysisResult:
        from sketchexplain.analysis.transfer_map import transfer_map

        sli_options = {name: value for name, value in asdict(self).items() if name != "per_class" and value is not None}
        return transfer_map(job, self.per_class, sli_options)


@dataclass(frozen=True)
class Primitives(Analysis):
    name = "primitives"
    summary = "Cluster stroke shapes, and classify sketches made of the clusters' means."
    needs = (ShapeModel,)

    k: tuple[int, ...] = option((10, 30, 100, 300), "Primitives; may be repeated.", minimum=2)
    strokes: int = option(6000, "About how many strokes to cluster.", minimum=10, maximum=200_000)
    per_class: int = option(100, "Sketches to measure accuracy on.", minimum=1)

    def run(self, job: AnalysisJob) -> AnalysisResult:
        from sketchexplain.analysis.primitives import analyze_primitives

        return analyze_primitives(job, sorted(set(self.k)), self.strokes, self.per_class)


@dataclass(frozen=True)
class Order(Analysis):
    name = "order"
    summary = "Plot the order embeddings' similarity and the stroke counts of DATA."
    needs = (OrderModel,)

    def run(self, job: AnalysisJob) -> AnalysisResult:
        from sketchexplain.analysis.order import analyze_order

        return analyze_order(job)


@dataclass(frozen=True)
class NamedParts(Analysis):
    name = "parts"
    summary = "Say what each named part is worth to its class, beside its share of the ink."

    method: str = option("stroke-shapley", "Any method that scores strokes or segments.")
    per_class: int | None = option(None, "Use a seeded sample of N sketches of each class.", minimum=1)

    def run(self, job: AnalysisJob) -> AnalysisResult:
        from sketchexplain.analysis.named_parts import analyze_parts

        return analyze_parts(job, self.method, self.per_class)


ANALYSES: list[type[Analysis]] = [TransferMap, Primitives, Order, NamedParts]
