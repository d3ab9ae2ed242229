"""What the page may ask. Among `models`, None stands for the one that the command line would choose."""

from typing import Any, Literal

from pydantic import BaseModel, Field

import sketchexplain as sx
from sketchexplain_cli.web.drawings import Drawing

SEED = sx.Option("seed", int, 0, help="Random seed.", minimum=0)


class WithModels(BaseModel):
    models: list[str | None] = Field([None], min_length=1, max_length=2)


class PredictRequest(WithModels):
    drawing: Drawing


class Question(WithModels):
    method: str
    target: str | None = None
    against: str | None = None


class PlanRequest(Question):
    is_picture: bool = False


class ExplainRequest(Question):
    """Values may be the text of the form's fields; the options' own declarations check them."""

    drawing: Drawing
    seed: int | str = 0
    options: dict[str, bool | int | float | str] = {}

    def explainer(self) -> sx.Explainer:
        """The method with its options set."""
        declared = {option.name: option for option in page_options(sx.find_explainer(self.method))}
        for name in self.options:
            if name not in declared:
                raise sx.SketchExplainError(f"{name!r} is not an option of {self.method} on this page")
        values = {name: _from_field(declared[name], value) for name, value in self.options.items()}
        return sx.find_explainer(self.method, values)


class DownloadRequest(ExplainRequest):
    """The request that made the result `id`, and which of that result's files is wanted."""

    id: str
    what: Literal["pictures", "result"]
    restart: int = Field(0, ge=0)


def page_options(explainer: sx.Explainer) -> list[sx.Option]:
    """All but those that name a file: a visitor must not make the server read one."""
    return [option for option in sx.options_of(explainer) if not option.is_path]


def _from_field(option: sx.Option, value: Any) -> Any:
    if option.repeated:
        return [piece.strip() for piece in str(value).split(",")]
    if option.type is bool and value in ("true", "false"):
        return value == "true"
    return value
