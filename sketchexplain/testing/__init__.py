"""Conformance checks for every kind of plugin: the ones that the built-ins pass.

Each check raises `AssertionError`, naming the broken rule, unless the plugin behaves as users expect.
"""

from sketchexplain.testing.explainers import check_explainer, check_part
from sketchexplain.testing.inputs import check_data_source, check_reader
from sketchexplain.testing.measures import check_analysis, check_audit_check, check_metric
from sketchexplain.testing.models import check_architecture, check_checkpoint_format

__all__ = [
    "check_analysis",
    "check_architecture",
    "check_audit_check",
    "check_checkpoint_format",
    "check_data_source",
    "check_explainer",
    "check_metric",
    "check_part",
    "check_reader",
]
