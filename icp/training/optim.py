"""The optimisers: AdamW, SGD and Muon, each with a learning rate that a CUDA graph can change."""

import torch
from torch import Tensor, nn

from ..config.settings import Optimisation
from .machine import Machine

PRETRAINED_RATE = 0.1  # a pretrained trunk learns at this share of the rate
MOMENTUM = 0.9
NARROWEST = 16  # matrices with a shorter side, and vectors, are left to AdamW
SIZE = 0.2  # the root mean square of an update, about AdamW's, so that one rate serves both


def make_optimiser(learner: nn.Module, settings: Optimisation, machine: Machine) -> torch.optim.Optimizer:
    """Each group's `lr` is a tensor, to be filled with the step's rate times the group's `share`."""
    shares: dict[float, list[Tensor]] = {}
    for name, parameter in learner.named_parameters():
        share = PRETRAINED_RATE if name.startswith("encoder.trunk.") else 1.0
        shares.setdefault(share, []).append(parameter)
    groups: list[dict[str, object]] = [
        {"params": parameters, "share": share, "lr": torch.tensor(float(settings.lr), device=machine.device)}
        for share, parameters in shares.items()
    ]
    if settings.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, weight_decay=settings.weight_decay, fused=True)
    if settings.optimiser == "muon":
        return Muon(groups, settings.weight_decay, machine.bf16, machine.graphs)
    return torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True, capturable=machine.graphs)


def orthogonalise(matrix: Tensor) -> Tensor:
    """The same singular vectors, with all but the smallest singular values near 1, by Newton–Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Muon(torch.optim.AdamW):
    """Momentum made orthogonal, so that every direction of a layer learns at one pace (Jordan et al., 2024).

    Torch's own takes neither convolutions nor a tensor as its rate. A step uses up the gradients of the matrices.
    """

    def __init__(self, groups: list[dict[str, object]], weight_decay: float, bf16: bool, capturable: bool) -> None:
        super().__init__(groups, weight_decay=weight_decay, fused=True, capturable=capturable)
        self.precision = torch.bfloat16 if bf16 else torch.float32
        self._step_supports_amp_scaling = False  # so that a loss scaler unscales the matrices' gradients too

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1 and min(len(weight), weight[0].numel()) >= NARROWEST:
                    direction = self._direction(weight, weight.grad)
                    weight.addcmul_(direction.add_(weight, alpha=group["weight_decay"]), group["lr"], value=-1)
                    weight.grad = None  # which makes AdamW pass it over
        super().step()

    def _direction(self, weight: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
        rows = ahead.movedim(1, -1)  # channels-last kernels flatten without a copy
        matrix = orthogonalise(rows.flatten(1).to(self.precision))
        return matrix.reshape(rows.shape).movedim(-1, 1).float().mul_(SIZE * max(matrix.shape) ** 0.5)
