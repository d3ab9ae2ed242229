"""A whole training run, from a data folder to a model folder."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common import distributed
from sketchexplain.common.device import best_device, seeded
from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import RUN, PathLike, claim_run
from sketchexplain.common.options import configured
from sketchexplain.drawing.plots import plot_learning_curve
from sketchexplain.inference.evaluation import evaluate, training_marks
from sketchexplain.models.architecture import TrainableModel
from sketchexplain.models.loading import load_model
from sketchexplain.models.store import save_model
from sketchexplain.training.fit import fit
from sketchexplain.training.initial import initial_model
from sketchexplain.training.plan import TrainingPlan
from sketchexplain.training.splits import Splits, folds, read_splits, with_held_out
from sketchexplain.training.step import teacher_of, with_defaults


def train(
    data: PathLike,
    architecture: str,
    out: PathLike,
    *,
    classes: Sequence[str] | None = None,
    resume: bool = False,
    quiet: bool = False,
    on_bad: OnBad = refuse,
    **options: Any,
) -> TrainableModel:
    """Trains a model into the folder `out` and returns it; its figures are in `model.info.training`.

    `options` are the fields of `TrainingPlan` and the architecture's settings.
    """
    planned = {field.name for field in fields(TrainingPlan)}
    plan = configured(TrainingPlan(), {k: v for k, v in options.items() if k in planned}, "train")
    settings = {key: value for key, value in options.items() if key not in planned}
    out = Path(out)
    distributed.connect()
    _check_folder(out, resume)

    def new_model(names: Sequence[str]) -> TrainableModel:
        with seeded(plan.seed):
            model = initial_model(architecture, names, settings, plan)
        if plan.loss not in (None, *model.losses):
            raise SketchExplainError(f"{architecture} trains with --loss {' or '.join(model.losses)} only")
        model.move_to(best_device())
        return model

    splits = read_splits(Path(data), classes, plan.per_class, on_bad)
    model = new_model(splits.classes)
    splits = with_held_out(splits.accepted_by(model, on_bad), "test", plan.seed)
    if not plan.folds:
        splits = with_held_out(splits, "valid", plan.seed)
    plan = with_defaults(plan, model)
    if plan.teacher:
        teacher_of(model, plan)  # refuse a poor teacher before the folder is claimed
    prints = [f"{int(part.sum()):x}" for part in (splits.fingerprints[splits.rows], splits.valid.fingerprints())]
    run = {"architecture": architecture, "classes": splits.classes} | asdict(model.settings) | asdict(plan)
    claim_run(out, run | {"data": prints})
    if plan.folds:
        return _cross_validate(new_model, splits, plan, out, quiet)
    return _run(model, splits, plan, out, quiet)


def _run(model: TrainableModel, splits: Splits, plan: TrainingPlan, out: Path, quiet: bool) -> TrainableModel:
    out.mkdir(exist_ok=True)
    counts = {"train_count": len(splits.rows), "valid_count": len(splits.valid), "test_count": len(splits.test)}
    marks = training_marks(splits.fingerprints[splits.rows], splits.labels)
    model.info.training = asdict(plan) | counts | {"marks": marks}
    progress = fit(model, splits, plan, out, quiet)
    distributed.gathered(None)  # wait for the main process to save the best model
    best = load_model(out)
    best.info.training |= {"test_accuracy": evaluate(splits.test, best).accuracy, "history": progress.history}
    if distributed.is_main():
        save_model(best, out)
        plot_learning_curve(progress.history, out / "learning-curve.png")
    return best


def _cross_validate(
    new_model: Callable[[Sequence[str]], TrainableModel], splits: Splits, plan: TrainingPlan, out: Path, quiet: bool
) -> TrainableModel:
    models = [
        _run(new_model(splits.classes), fold, plan, out / f"fold-{number}", quiet)
        for number, fold in enumerate(folds(splits, plan.folds or 2, plan.seed), 1)
    ]
    best = max(models, key=lambda model: model.info.training["valid_accuracy"])
    accuracies = [model.info.training["test_accuracy"] for model in models]
    best.info.training |= {"fold_test_accuracies": accuracies, "mean_test_accuracy": float(np.mean(accuracies))}
    best.info.name = str(out)
    if distributed.is_main():
        save_model(best, out)
        plot_learning_curve(best.info.training["history"], out / "learning-curve.png")
    return best


def _check_folder(out: Path, resume: bool) -> None:
    if out.exists() and not out.is_dir():
        raise SketchExplainError(f"{out}: this is a file, and a model needs a folder")
    if (out / RUN).exists():
        if not resume:
            raise SketchExplainError(f"{out}: holds a training run; add --resume to go on, or choose another folder")
    elif any(out.glob("[!.]*")):
        raise SketchExplainError(f"{out}: the folder is not empty and holds no run to resume; choose another")
    distributed.gathered(None)  # nobody writes before everybody has looked
