"""The audit's page: one HTML file with its pictures inside, and no script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from sketchexplain.analysis.audit.finding import AuditFinding, Exhibit
from sketchexplain.drawing.colours import stroke_colour

_TEMPLATE = Path(__file__).with_name("page.html")
_UNITS = 120  # of the SVG, for one unit of the canvas


def audit_page(topics: Sequence[Sequence[AuditFinding]], audit: Mapping[str, Any]) -> str:
    """`audit` holds the fields of an `Audit`. The template escapes all text."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(_TEMPLATE.read_text("utf-8"))
    return template.render(
        audit,
        flagged=[topic for topic in topics if topic[0].flagged],
        unflagged=[topic for topic in topics if not topic[0].flagged],
        paths=_paths,
    )


@dataclass(frozen=True)
class _Path:
    """An SVG path: its data, its class in the page's style, and a colour of its own if it has one."""

    data: str
    style: str = "ink"
    colour: str | None = None


def _paths(exhibit: Exhibit) -> list[_Path]:
    sketch = exhibit.sketch
    if sketch.from_image:
        return [_Path("".join(map(_path_data, sketch.points[:, None])))]
    paths = []
    for number, stroke in enumerate(sketch.strokes):
        if exhibit.shows_pen:
            colour = "#{:02x}{:02x}{:02x}".format(*stroke_colour(number))
            paths += [_Path(_path_data(stroke), "ink", colour), _Path(_path_data(stroke[:1]), "start", colour)]
        else:
            paths.append(_Path(_path_data(stroke), "red" if number in exhibit.highlighted else "ink"))
    return sorted(paths, key=lambda path: path.style != "ink")  # so that plain ink hides nothing


def _path_data(points: np.ndarray) -> str:
    """The last step, of no length, makes a single point show as a dot."""
    return "M" + " ".join(map(str, np.rint(_UNITS * points).astype(int).ravel().tolist())) + "h0"
