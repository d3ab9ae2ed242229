"""The training loop: epochs, validation, the best model and checkpoints."""

import logging
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from sketchexplain.common import distributed
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.inference.evaluating import evaluate_all
from sketchexplain.inference.predicting import NotANumber, likeliest_classes
from sketchexplain.models.architecture import TrainableModel
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.store import BEST_SO_FAR, save_model
from sketchexplain.training.checkpoint import Progress, restore_checkpoint, save_checkpoint
from sketchexplain.training.memory import ADVICE
from sketchexplain.training.plan import TrainingPlan
from sketchexplain.training.splits import Splits
from sketchexplain.training.step import Stepper

CHECKPOINT_SECONDS = 60
# Early in a run, a batch norm's running statistics lag far behind the weights, and the model predicts badly with them.
_STEPS_OF_STALE_NORMS, _REFRESHING_BATCHES = 200, 4
_log = logging.getLogger("sketchexplain")


def fit(
    model: TrainableModel, teacher: Classifier | None, splits: Splits, plan: TrainingPlan, folder: Path, quiet: bool
) -> Progress:
    """Trains from the folder's checkpoint, if any, and leaves the best epoch's model in its `best-so-far`."""
    loop = _Loop(model, teacher, splits, plan, folder)
    try:
        loop.run(quiet or not distributed.is_main())
    except KeyboardInterrupt:
        loop.save_checkpoint()
        _log.warning(f"Stopped after step {loop.progress.step:,}. To go on, repeat the command with --resume.")
        raise
    except NotANumber:
        raise SketchExplainError(f"training diverged by step {loop.progress.step + 1}; lower --learning-rate") from None
    except torch.OutOfMemoryError:
        raise SketchExplainError(f"training ran out of memory on {model.device}; {ADVICE}") from None
    return loop.progress


class _Loop:
    def __init__(
        self, model: TrainableModel, teacher: Classifier | None, splits: Splits, plan: TrainingPlan, folder: Path
    ) -> None:
        self.model, self.splits, self.plan, self.folder = model, splits, plan, folder
        self.labels = splits.train.labels(splits.classes)
        self.per_epoch = max(1, len(splits.train) // plan.batch_size)
        self.total = min(plan.epochs * self.per_epoch, plan.max_steps or sys.maxsize)
        self.stepper = Stepper(model, plan, self.total, teacher)
        self.progress = restore_checkpoint(folder, self.stepper)
        self.save_due = time.monotonic() + CHECKPOINT_SECONDS

    def run(self, quiet: bool) -> None:
        progress, patience = self.progress, self.plan.patience or math.inf
        pace = 0.2 if sys.stderr.isatty() else 30
        with tqdm(desc="training", total=self.total, initial=progress.step, disable=quiet, mininterval=pace) as bar:
            while len(progress.history) * self.per_epoch < self.total and progress.epochs_without_gain < patience:
                for _ in self._steps_of_epoch():
                    bar.update()
                self._finish_epoch()
                latest = progress.history[-1]
                valid = "" if latest["valid_accuracy"] is None else f", valid {latest['valid_accuracy']:.2%}"
                bar.set_postfix_str(f"epoch {latest['epoch']}, loss {latest['loss']:.3f}{valid}")

    def save_checkpoint(self) -> None:
        began = time.monotonic()
        if distributed.is_main():
            with _uninterrupted():
                save_checkpoint(self.folder, self.stepper, self.progress)
        # A large network is slow to write, so its checkpoints lie further apart.
        self.save_due = began + CHECKPOINT_SECONDS * max(1, (time.monotonic() - began) / 2)

    def _steps_of_epoch(self) -> Iterator[None]:
        progress, train, epoch = self.progress, self.splits.train, len(self.progress.history)
        first, end = epoch * self.per_epoch, min(self.total, (epoch + 1) * self.per_epoch)
        batches = np.array_split(np.random.default_rng([self.plan.seed, epoch]).permutation(len(train)), self.per_epoch)
        self.stepper.begin_epoch()
        while progress.step < end:
            if time.monotonic() > self.save_due:
                self.save_checkpoint()
            members = batches[progress.step - first][distributed.rank() :: distributed.size()]
            with _uninterrupted():
                loss = self.stepper(progress.step, train.pool[train.rows[members]], self.labels[members])
                if not math.isfinite(loss):
                    raise NotANumber
                progress.epoch_loss += loss / (end - first)
                progress.step += 1
            yield

    def _finish_epoch(self) -> None:
        model, progress = self.model, self.progress
        if progress.step < _STEPS_OF_STALE_NORMS:
            self._refresh_batch_norms()
        model.network.eval()
        accuracy, epoch = self._validation_accuracy(), len(progress.history) + 1
        with _uninterrupted():
            progress.history.append(
                {"epoch": epoch, "step": progress.step, "loss": progress.epoch_loss, "valid_accuracy": accuracy}
            )
            progress.epoch_loss = 0.0
            if progress.best["epoch"] == epoch and distributed.is_main():
                model.info.training |= {"best_epoch": epoch, "valid_accuracy": accuracy}
                save_model(model, self.folder / BEST_SO_FAR, overwrite=True)
            self.save_checkpoint()

    def _refresh_batch_norms(self) -> None:
        """Every process takes the same batches, so that all validate the same model."""
        train = self.splits.train
        shuffled = np.random.default_rng(self.plan.seed).permutation(len(train))
        batches = np.array_split(shuffled, self.per_epoch * distributed.size())[:_REFRESHING_BATCHES]
        with _uninterrupted():
            self.stepper.refresh_batch_norms((train.pool[train.rows[each]], self.labels[each]) for each in batches)

    def _validation_accuracy(self) -> float | None:
        """None if there is nothing to validate on. Raises if the last steps have ruined the weights."""
        if not all(weight.isfinite().all() for weight in self.model.network.state_dict().values()):
            raise NotANumber
        if len(self.splits.valid):
            return evaluate_all(self.splits.valid.sketches, self.model).accuracy
        likeliest_classes(self.model, self.splits.train.pool[self.splits.train.rows[:8]])
        return None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back until the block ends, so that a checkpoint never catches half a step."""
    if threading.current_thread() is not threading.main_thread():  # Ctrl-C reaches no other thread
        yield
        return
    pressed = []
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)
