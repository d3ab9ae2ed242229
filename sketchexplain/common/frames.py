"""Results as pandas data frames. pandas is needed only by those who ask for one."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from sketchexplain.common.errors import SketchExplainError


class Summarised(Protocol):
    def summary(self) -> Mapping[str, Any]: ...


def data_frame(rows: Iterable[Mapping[str, Any]]) -> Any:
    try:
        import pandas
    except ModuleNotFoundError:
        raise SketchExplainError("a data frame needs pandas; install it with: pip install pandas") from None
    return pandas.DataFrame(list(rows))


def to_frame(results: Iterable[Summarised]) -> Any:
    """A pandas data frame with a row for each explanation, prediction or score, and its JSON keys as columns."""
    return data_frame(result.summary() for result in results)
