"""A whole training run, from a data folder to a model folder."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common import distributed
from sketchexplain.common.device import best_device, seeded
from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.options import configured
from sketchexplain.common.runs import RUN, claim_run
from sketchexplain.drawing.plots import plot_learning_curve
from sketchexplain.inference.answer_tally import AnswerTally
from sketchexplain.inference.evaluating import evaluate_all
from sketchexplain.models.architecture import TrainableModel, find_architecture
from sketchexplain.models.loading import load_checkpoint, load_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.seen import Seen, record_of, weights_digest
from sketchexplain.models.store import BEST_SO_FAR, CONFIG, WEIGHTS, read_weights, save_model, set_weights
from sketchexplain.training.fit import fit
from sketchexplain.training.initial import initial_model
from sketchexplain.training.memory import check_memory
from sketchexplain.training.plan import TrainingPlan
from sketchexplain.training.reading import read_splits
from sketchexplain.training.splits import Splits, accepted_by, divided
from sketchexplain.training.step import loss_of, with_defaults

_TRIAL_BATCH = 8
_FEWEST_IN_A_PROCESS = 2  # batch norm needs two
_log = logging.getLogger("sketchexplain")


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

    `options` are the fields of `TrainingPlan` and the architecture's settings. `classes` keeps only those classes, and
    `resume` goes on with the run in `out`.

        model = sx.train("doodles", "cnn-small", "my-model", epochs=3)
    """
    planned = {field.name for field in fields(TrainingPlan)}
    plan = configured(TrainingPlan(), {key: value for key, value in options.items() if key in planned}, "train")
    settings = {key: value for key, value in options.items() if key not in planned}
    configured(find_architecture(architecture).settings, settings, architecture)  # refuse a typo before reading data
    out = Path(out)
    distributed.connect()
    _check_folder(out, resume)
    teacher = load_model(plan.teacher) if plan.teacher else None
    given = read_splits(data, classes, plan.per_class, on_bad)

    recipe = _Recipe(architecture, given.classes, settings, plan, teacher, quiet)
    model = recipe.new_model()
    runs = accepted_by(model, divided(given, model.seen, plan.seed, plan.folds), on_bad)
    recipe.check_step(model, runs[0])
    claim_run(out, recipe.description(model) | runs[0].digests())
    if not (out / CONFIG).exists():
        if plan.folds:
            _cross_validate(recipe, runs, out)
        else:
            recipe.run(model, runs[0], out)
    trained = load_checkpoint(out, str(out))
    checked_on = next(split for split in (runs[0].test, runs[0].valid, runs[0].train) if len(split))
    AnswerTally(trained).try_on(checked_on.pool, checked_on.rows).log_warning()
    return trained


@dataclass(frozen=True)
class _Recipe:
    """All that the folds of a run have in common."""

    architecture: str
    classes: Sequence[str]
    settings: Mapping[str, Any]
    plan: TrainingPlan
    teacher: Classifier | None
    quiet: bool

    def new_model(self) -> TrainableModel:
        with seeded(self.plan.seed):
            model = initial_model(self.architecture, self.classes, self.settings, self.plan)
        model.move_to(best_device(model.network))
        if self.teacher:
            digest = weights_digest(self.teacher)
            model.seen |= record_of(self.teacher) | Seen(teachers=(digest,) if digest else ())
        return model

    def check_step(self, model: TrainableModel, splits: Splits) -> None:
        """Refuses, before anything is written, a loss, a teacher or a batch that cannot work."""
        loss = loss_of(model, with_defaults(self.plan, model), self.teacher)
        batch_size, processes = min(self.plan.batch_size, len(splits.train)), distributed.size()
        if batch_size < _FEWEST_IN_A_PROCESS * processes:
            raise SketchExplainError(
                f"a batch of {batch_size} sketches is too small for {processes} processes, which need "
                f"{_FEWEST_IN_A_PROCESS} each; raise --batch-size, or start fewer"
            )
        rng = np.random.default_rng(0)
        trial = splits.train.where(rng.choice(len(splits.train), min(batch_size, _TRIAL_BATCH), replace=False))
        labels = model.tensor(trial.labels(self.classes))
        with seeded(0, model.device):
            check_memory(model, lambda: loss(trial.sketches, labels, rng), batch_size / processes / len(trial))

    def description(self, model: TrainableModel) -> dict[str, Any]:
        """What decides the result, besides the data."""
        sources = [weights_digest(model) if self.plan.init else None, *model.seen.teachers]
        named = {"architecture": self.architecture, "classes": self.classes}
        plan = with_defaults(self.plan, model)
        return named | asdict(model.settings) | asdict(plan) | {"weights in --init or --teacher": sources}

    def run(self, model: TrainableModel, splits: Splits, out: Path) -> None:
        """Trains one model. `out` becomes a model folder only at the very end."""
        out.mkdir(exist_ok=True)
        plan = with_defaults(self.plan, model)
        counts = {"train_count": len(splits.train), "valid_count": len(splits.valid), "test_count": len(splits.test)}
        model.info.training = asdict(plan) | counts | {"left_out": splits.left_out}
        model.seen |= splits.record
        if not len(splits.valid):
            _log.warning("No sketch is left to validate on that was not learnt before, so the last epoch is kept.")
        progress = fit(model, self.teacher, splits, plan, out, self.quiet)
        distributed.gathered(None)  # wait for the main process to save the best model

        best = out / BEST_SO_FAR / WEIGHTS
        set_weights(model, read_weights(best), best)
        model.network.eval()
        model.info.training |= {
            "best_epoch": progress.best["epoch"],
            "valid_accuracy": progress.best["valid_accuracy"],
            "test_accuracy": evaluate_all(splits.test.sketches, model).accuracy if len(splits.test) else None,
            "history": progress.history,
        }
        _finish(model, out)


def _cross_validate(recipe: _Recipe, runs: Sequence[Splits], out: Path) -> None:
    models = []
    for number, splits in enumerate(runs, 1):
        folder = out / f"fold-{number}"
        if not (folder / CONFIG).exists():
            recipe.run(recipe.new_model(), splits, folder)
        models.append(load_checkpoint(folder, str(folder)))
    best = max(models, key=lambda model: model.info.training["valid_accuracy"] or 0)
    if len(runs[0].test):
        accuracies = [model.info.training["test_accuracy"] for model in models]
        best.info.training |= {"fold_test_accuracies": accuracies, "mean_test_accuracy": float(np.mean(accuracies))}
    _finish(best, out)


def _finish(model: TrainableModel, out: Path) -> None:
    distributed.gathered(None)  # nobody writes before everybody has read
    if distributed.is_main():
        plot_learning_curve(model.info.training["history"], out / "learning-curve.png")
        # The folder has no configuration yet, so any weights in it are from this run, killed while it saved them.
        save_model(model, out, overwrite=not (out / CONFIG).exists())
        shutil.rmtree(out / BEST_SO_FAR, ignore_errors=True)
    distributed.gathered(None)


def _check_folder(out: Path, resume: bool) -> None:
    if out.exists() and not out.is_dir():
        raise SketchExplainError(f"{out}: this is a file, and a model needs a folder")
    if (out / RUN).exists():
        if not resume:
            raise SketchExplainError(f"{out}: holds a training run; add --resume to go on, or choose another folder")
    elif any(out.glob("[!.]*")):
        raise SketchExplainError(f"{out}: the folder is not empty and holds no run to resume; choose another")
    distributed.gathered(None)  # nobody writes before everybody has looked
