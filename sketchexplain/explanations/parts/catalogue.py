"""The kinds of part that come with the core."""

from sketchexplain.explanations.parts.attention import Attention
from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.part import Part
from sketchexplain.explanations.parts.segment_scores import SegmentScores
from sketchexplain.explanations.parts.stroke_scores import StrokeScores
from sketchexplain.explanations.parts.trajectory import Trajectory

PARTS: list[type[Part]] = [Trajectory, StrokeScores, SegmentScores, Heatmap, Attention]
