"""What moving the strokes should raise. An objective takes logits [runs, classes] and targets [runs] to [runs]."""

from collections.abc import Callable

import torch
from torch import Tensor

Objective = Callable[[Tensor, Tensor], Tensor]

_TEMPERATURES = (1.0, 4.0)


def log_confidence(logits: Tensor, targets: Tensor) -> Tensor:
    """The target's log-probability, which is minus the cross-entropy. It stops rising once the model is sure."""
    return logits.log_softmax(1).gather(1, targets[:, None])[:, 0]


def lead_over_rivals(logits: Tensor, targets: Tensor) -> Tensor:
    """The target's logit less a soft maximum of the others: z_target - T log mean exp(z_other / T).

    A model is sure long before the picture is right, and this goes on rising. T is the deviation of the other logits,
    kept between 1 and 4. So a model with large logits is asked to beat its many rivals, and not only the nearest.
    """
    places = torch.arange(logits.shape[1] - 1, device=logits.device)
    rivals = logits.gather(1, places + (places >= targets[:, None]))
    temperature = (
        rivals.detach().std(1, correction=0).nan_to_num(torch.inf).clamp(*_TEMPERATURES)
    )  # a logit may be -inf
    log_count = logits.new_tensor(len(places)).log()
    soft_maximum = temperature * ((rivals / temperature[:, None]).logsumexp(1) - log_count)
    return logits.gather(1, targets[:, None])[:, 0] - soft_maximum
