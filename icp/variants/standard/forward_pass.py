"""The paper's forward pass: the encoder gives all parts at once, and the objective runs the solvers."""

import torch
from torch import Tensor, nn

from ...objective.objective import Objective
from ..variant import ForwardPass, Inputs


class StandardPass(ForwardPass):
    def forward(self, encoder: nn.Module, objective: Objective, inputs: Inputs) -> tuple[Tensor, dict[str, Tensor]]:
        if inputs.second_view is None:
            features, second = encoder(inputs.seen), None
        else:
            features, second = encoder(torch.cat([inputs.seen, inputs.second_view])).chunk(2)
        return objective(features, inputs.images, inputs.labels, second_view=second, generator=inputs.generator)
