"""One optimisation step, a pure function of the weights, the data and the step's number."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from sketchexplain.common import distributed
from sketchexplain.common.device import has_fast_bfloat16, seeded
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.options import configured
from sketchexplain.models.architecture import Loss, Pupil, TrainableModel, find_architecture
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketchset import SketchSet
from sketchexplain.training.augment import distorted, redrawn
from sketchexplain.training.optimizers import optimizers_for
from sketchexplain.training.plan import TrainingPlan

_WARMUP_SHARE = 0.04
_BATCH_NORMS = nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d


def with_defaults(plan: TrainingPlan, model: TrainableModel) -> TrainingPlan:
    """The plan with the model's own loss and optimiser where it names none."""
    if plan.loss not in (None, *model.losses):
        raise SketchExplainError(f"{model.architecture} trains with --loss {' or '.join(model.losses)} only")
    optimizer = plan.optimizer or find_architecture(model.architecture).optimizer
    return configured(plan, {"loss": plan.loss or model.losses[0], "optimizer": optimizer}, "train")


def loss_of(model: TrainableModel, plan: TrainingPlan, teacher: Classifier | None) -> Loss:
    """The function that the plan minimises."""
    name = plan.loss or model.losses[0]
    if teacher is None:
        return lambda batch, labels, rng: model.training_loss(batch, labels, name, rng)
    if not isinstance(model, Pupil):
        raise SketchExplainError(f"--teacher needs a SketchXAINet or another pupil, and {model.architecture} is none")
    if name != model.losses[0]:
        raise SketchExplainError(f"--teacher needs --loss {model.losses[0]}")
    return model.loss_with_teacher(teacher)


class _Objective(nn.Module):
    """The loss as a module's `forward`, which is what DDP watches."""

    def __init__(self, network: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.network, self.loss = network, loss

    def forward(self, batch: SketchSet, labels: Tensor, rng: np.random.Generator) -> Tensor:
        return self.loss(batch, labels, rng)


class Stepper:
    def __init__(
        self, model: TrainableModel, plan: TrainingPlan, total_steps: int, teacher: Classifier | None = None
    ) -> None:
        plan = with_defaults(plan, model)
        self.model, self.plan, self.total_steps = model, plan, total_steps
        architecture = find_architecture(model.architecture)
        self.peak_rate = architecture.learning_rate if plan.learning_rate is None else plan.learning_rate
        self.weights = [weight for weight in model.network.parameters() if weight.requires_grad]
        self.optimizers = optimizers_for(model.network, str(plan.optimizer), architecture.weight_decay)
        self.mixed = plan.precision == "auto" and has_fast_bfloat16(model.device)
        self.loss = loss_of(model, plan, teacher)
        self.objective: nn.Module = _Objective(model.network, self.loss)
        if distributed.size() > 1:
            self.objective = nn.parallel.DistributedDataParallel(self.objective, find_unused_parameters=True)

    def begin_epoch(self) -> None:
        self.model.network.train()
        for module in self.model.network.modules():
            own = list(module.parameters(recurse=False))
            is_frozen = own and not any(weight.requires_grad for weight in own)
            # A frozen batch norm keeps its statistics too. But cuDNN passes no gradient through an LSTM in that mode.
            if is_frozen and not isinstance(module, nn.RNNBase):
                module.training = False

    def __call__(self, step: int, batch: SketchSet, labels: np.ndarray) -> float:
        rng = np.random.default_rng([self.plan.seed, step, distributed.rank()])
        batch = self._augmented(batch, rng)
        warmup = min(1, (step + 1) / (_WARMUP_SHARE * self.total_steps))
        for group in (group for optimizer in self.optimizers for group in optimizer.param_groups):
            group["lr"] = self.peak_rate * warmup * (1 + math.cos(math.pi * step / self.total_steps)) / 2
        device = self.model.device
        with seeded(int(rng.integers(2**63)), device), torch.autocast(device.type, torch.bfloat16, self.mixed):
            loss = self.objective(batch, self.model.tensor(labels), rng)
        loss.backward()
        nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=device.type != "mps")
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    def refresh_batch_norms(self, batches: Iterable[tuple[SketchSet, np.ndarray]]) -> None:
        """Sets the statistics of each batch norm that is in training to its mean over these sketches and labels."""
        norms = [layer for layer in self.model.network.modules() if isinstance(layer, _BATCH_NORMS) and layer.training]
        if not norms:
            return
        momenta, rng = [norm.momentum for norm in norms], np.random.default_rng(self.plan.seed)
        for norm in norms:
            norm.reset_running_stats()
            norm.momentum = None  # torch then takes the plain mean
        with seeded(self.plan.seed, self.model.device):
            for batch, labels in batches:
                self.loss(self._augmented(batch, rng), self.model.tensor(labels), rng)
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.momentum = momentum

    def _augmented(self, batch: SketchSet, rng: np.random.Generator) -> SketchSet:
        if self.plan.augment or self.plan.rotations > 1:
            batch = distorted(batch, rng, self.plan.rotations, float(self.plan.augment))
        if self.plan.augment and self.model.reads_strokes:
            batch = redrawn(batch, rng, self.model.info.max_strokes, self.model.info.max_points)
        return batch
