"""The training loop: epochs, validation, the best model and checkpoints."""

import math
import sys
import time
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sketchexplain.common import distributed
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.inference.evaluation import evaluate
from sketchexplain.models.architecture import TrainableModel
from sketchexplain.models.store import save_model
from sketchexplain.training.checkpoint import Progress, restore_checkpoint, save_checkpoint
from sketchexplain.training.plan import TrainingPlan
from sketchexplain.training.splits import Splits
from sketchexplain.training.step import Stepper

CHECKPOINT_SECONDS = 60


def fit(model: TrainableModel, splits: Splits, plan: TrainingPlan, folder: Path, quiet: bool) -> Progress:
    """Trains from the folder's checkpoint, if any, and leaves the best epoch's model there."""
    count = len(splits.rows)
    per_epoch = max(1, count // plan.batch_size)
    total = min(plan.epochs * per_epoch, plan.max_steps or sys.maxsize)
    labels = splits.labels
    stepper = Stepper(model, plan, total)
    progress = restore_checkpoint(folder, stepper)
    save_due = time.monotonic() + CHECKPOINT_SECONDS
    quiet = quiet or not distributed.is_main()
    pace = 0.2 if sys.stderr.isatty() else 30
    with tqdm(desc="training", total=total, initial=progress.step, disable=quiet, mininterval=pace) as bar:
        while progress.step < total and progress.epochs_without_gain < (plan.patience or math.inf):
            epoch = progress.step // per_epoch
            first, end = epoch * per_epoch, min(total, (epoch + 1) * per_epoch)
            batches = np.array_split(np.random.default_rng([plan.seed, epoch]).permutation(count), per_epoch)
            stepper.begin_epoch()
            while progress.step < end:
                if (now := time.monotonic()) > save_due and distributed.is_main():
                    save_checkpoint(folder, stepper, progress)
                    # A large network is slow to write, so its checkpoints lie further apart.
                    save_due = now + CHECKPOINT_SECONDS * max(1, (time.monotonic() - now) / 2)
                members = batches[progress.step - first][distributed.rank() :: distributed.size()]
                loss = stepper(progress.step, splits.pool[splits.rows[members]], labels[members])
                if not math.isfinite(loss):
                    raise SketchExplainError(f"training diverged at step {progress.step}; lower --learning-rate")
                progress.epoch_loss += loss / (end - first)
                progress.step += 1
                bar.update()
            _finish_epoch(stepper, splits, progress, folder)
            latest = progress.history[-1]
            bar.set_postfix_str(f"epoch {epoch + 1}, loss {latest['loss']:.3f}, valid {latest['valid_accuracy']:.2%}")
    return progress


def _finish_epoch(stepper: Stepper, splits: Splits, progress: Progress, folder: Path) -> None:
    model = stepper.model
    model.network.eval()
    accuracy = evaluate(splits.valid, model).accuracy
    epoch = len(progress.history) + 1
    progress.history.append(
        {"epoch": epoch, "step": progress.step, "loss": progress.epoch_loss, "valid_accuracy": accuracy}
    )
    progress.epoch_loss = 0.0
    if distributed.is_main():
        if progress.best["epoch"] == epoch:
            model.info.training |= {"best_epoch": epoch, "valid_accuracy": accuracy}
            save_model(model, folder)
        save_checkpoint(folder, stepper, progress)
