"""Finding a method by its name, and matching methods with models."""

from collections.abc import Mapping
from typing import Any

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.options import configured
from sketchexplain.methods.explainer import Explainer
from sketchexplain.models.protocols import Classifier
from sketchexplain.registry import installed

Method = str | Explainer | type[Explainer]


def find_explainer(method: Method, options: Mapping[str, Any] | None = None) -> Explainer:
    """The method of that name, class or instance, with `options` set and every option checked."""
    found = installed().get("explainers", method) if isinstance(method, str) else method
    return configured(found() if isinstance(found, type) else found, options or {}, found.name)


def methods_for(model: Classifier) -> list[str]:
    """The names of the installed methods that can explain this model."""
    return [method.name for method in installed().all("explainers") if not method().objection(model)]


def unsupported(explainer: Explainer, model: Classifier) -> str | None:
    """Why the method cannot explain the model, and which methods can; or None if it can."""
    objection = explainer.objection(model)
    return objection and f"{objection}. Methods that suit this model: {', '.join(methods_for(model))}"


def check_support(explainer: Explainer, model: Classifier) -> None:
    if objection := unsupported(explainer, model):
        raise SketchExplainError(f"{explainer.name} cannot explain {model.info.name}: {objection}")
