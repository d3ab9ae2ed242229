"""The answers to the page's questions. Every default and every refusal is the core's, as on the command line."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import sketchexplain as sx
from sketchexplain_cli.web.assets import stroke_colours
from sketchexplain_cli.web.drawings import offered
from sketchexplain_cli.web.questions import SEED, ExplainRequest, PlanRequest, PredictRequest, page_options
from sketchexplain_cli.web.shelf import Shelf
from sketchexplain_cli.web.wording import without_flags

_FAVOURITE_METHOD = "sli"


class Studio:
    """Predicts and explains, on the bundled models and on `extra_models`. The page opens with the first of those."""

    def __init__(self, extra_models: Sequence[str]) -> None:
        self.shelf = Shelf(extra_models)
        self.methods = {name: sx.find_explainer(name) for name in sorted(sx.installed().entries("explainers"))}
        self.first_model = extra_models[0] if extra_models else None
        objections = self._objections([self.first_model], is_picture=False)
        self.first_method = next(name for name in [_FAVOURITE_METHOD, *self.methods] if not objections.get(name))
        sx.explain(sx.examples()[:1], _FAVOURITE_METHOD, self.shelf.model(None, False), steps=1)  # the first is slowest

    def setup(self) -> dict[str, Any]:
        """What the page needs to build its form."""
        return {
            "models": list(self.shelf.models),
            "methods": [_described(method) for method in self.methods.values()],
            "seed": _field(SEED),
            "first_model": self.first_model,
            "first_method": self.first_method,
            "examples": [offered(sketch) for sketch in sx.examples()],
            "stroke_colours": stroke_colours(),
        }

    def plan(self, request: PlanRequest) -> dict[str, Any]:
        """Which models would run, which methods and classes they allow, and why this choice cannot run, if not."""
        explainer = sx.find_explainer(request.method)
        models = self._models(request.models, request.is_picture, explainer)
        pairs = _pairs(explainer, models)
        problem = None
        try:
            list(sx.explain_together([], pairs, target=request.target, against=request.against))
        except sx.SketchExplainError as error:
            problem = without_flags(error)
        return {
            "automatic_model": self.shelf.model(None, request.is_picture).info.name,
            "models": [model.info.name for _, model in pairs],
            "left_out": {model.info.name: why for model in models if (why := explainer.objection(model))},
            "objections": self._objections(request.models, request.is_picture),
            "classes": list(dict.fromkeys(name for _, model in pairs for name in model.classes)),
            "can_contrast": explainer.is_attribution and explainer.has_target,
            "problem": problem,
        }

    def _models(self, names: Sequence[str | None], is_picture: bool, method: sx.Explainer) -> list[sx.Classifier]:
        """Each model once: the automatic one may be the other that is named."""
        models = (self.shelf.model(name, is_picture, method) for name in names)
        return list({id(model): model for model in models}.values())

    def _objections(self, model_names: Sequence[str | None], is_picture: bool) -> dict[str, str | None]:
        """For each method that suits none of the models, why not; None for the others."""
        objections = {}
        for name, method in self.methods.items():
            reasons = [method.objection(self.shelf.model(each, is_picture, method)) for each in model_names]
            objections[name] = reasons[0] if all(reasons) else None
        return objections

    def predict(self, request: PredictRequest) -> list[dict[str, Any]]:
        """For each model its likeliest classes, or why it refuses the drawing."""
        sketch = request.drawing.sketch()
        models = [self.shelf.model(name, sketch.from_image) for name in request.models]
        with self.shelf.turn():
            return [_prediction(sketch, model) for model in models]

    def explain(self, request: ExplainRequest) -> list[sx.Explanation]:
        """One explanation for each model that the method suits."""
        sketch, explainer, seed = request.drawing.sketch(), request.explainer(), SEED.checked(request.seed)
        pairs = _pairs(explainer, self._models(request.models, sketch.from_image, explainer))
        with self.shelf.turn():
            (group,) = sx.explain_together([sketch], pairs, target=request.target, against=request.against, seed=seed)
        return group


def _pairs(explainer: sx.Explainer, models: list[sx.Classifier]) -> list[tuple[sx.Explainer, sx.Classifier]]:
    """The method with each model that it suits. If it suits none, all stay, so that the core says why."""
    suited = [model for model in models if not explainer.objection(model)]
    return [(explainer, model) for model in suited or models]


def _prediction(sketch: sx.Sketch, model: sx.Classifier) -> dict[str, Any]:
    try:
        return {"model": model.info.name, "top": sx.predict(sketch, model)[0].top}
    except sx.SketchExplainError as error:
        return {"model": model.info.name, "error": without_flags(error)}


def _described(method: sx.Explainer) -> dict[str, Any]:
    options = [_field(option) for option in page_options(method)]
    return {"name": method.name, "summary": method.summary, "has_target": method.has_target, "options": options}


def _field(option: sx.Option) -> dict[str, Any]:
    return asdict(option) | {"type": option.type.__name__}
