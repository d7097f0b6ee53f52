"""The residual variant's forward pass. The encoder and two solvers all need the sketch, so it is drawn only once."""

import torch
from torch import Tensor

from ..networks.residual import ResidualEncoder
from .codes import Codes, Posterior, split
from .objective import Objective
from .parts import JOINT
from .terms.first_stage import SKETCH


def residual_codes(
    encoder: ResidualEncoder,
    objective: Objective,
    images: Tensor,
    second_view: Tensor | None,
    generator: torch.Generator | None,
) -> Codes:
    """What the objective would make of the encoder's features, for N×C×H×W images."""

    def sample(mean: Tensor, log_variance: Tensor | None) -> Tensor:
        return Posterior(mean, log_variance).sample(generator)

    parts = objective.parts
    features, code, sketch, picture = encoder.stages(images, sample)
    columns = code.split([part.width for part in parts], 1)
    samples = {part.name: column for part, column in zip(parts, columns, strict=True)}
    outputs = {JOINT: picture}
    if objective.competition:
        first, second = (part.name for part in parts)
        outputs[first] = sketch
        outputs[second] = objective.solvers[2](objective.fed(second, second, samples[second], generator))
    elif SKETCH in objective.terms:
        outputs[SKETCH] = sketch
    again = {} if second_view is None else split(encoder(second_view), parts)
    return Codes(samples, split(features, parts), outputs, again)
