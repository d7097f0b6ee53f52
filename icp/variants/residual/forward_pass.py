"""The residual forward pass. The encoder, the joint solver and z's solver all need the sketch, so it is drawn once."""

from torch import Tensor, nn

from ...objective.codes import Codes, Posterior, split
from ...objective.games import scale_gradient
from ...objective.objective import Objective
from ...objective.parts import JOINT
from ...objective.terms.term import Scheduled
from ..variant import ForwardPass, Inputs
from .first_stage import SKETCH
from .networks import ResidualEncoder


class ResidualPass(ForwardPass):
    """`solo` of the gradient of the detail's own solver reaches the detail, and none from step `until`.

    With `shows_sketch`, a code of one part has its sketch among the outputs too.
    """

    def __init__(self, solo: float, until: int, shows_sketch: bool) -> None:
        super().__init__()
        self.solo = Scheduled(lambda step: solo * (step < until))
        self.shows_sketch = shows_sketch

    def before_step(self, step: int) -> None:
        self.solo.move_to(step)

    def forward(self, encoder: nn.Module, objective: Objective, inputs: Inputs) -> tuple[Tensor, dict[str, Tensor]]:
        return objective(self.codes(encoder, objective, inputs), inputs.images, generator=inputs.generator)

    def codes(self, encoder: nn.Module, objective: Objective, inputs: Inputs) -> Codes:
        assert isinstance(encoder, ResidualEncoder)
        parts, generator = objective.parts, inputs.generator
        features, code, sketch, picture = encoder.stages(inputs.seen, lambda *q: Posterior(*q).sample(generator))
        samples = dict(zip([part.name for part in parts], code.split([part.width for part in parts], 1), strict=True))
        outputs = {JOINT: picture} | ({SKETCH: sketch} if self.shows_sketch else {})
        if objective.competition:
            detail = scale_gradient(samples[parts[1].name], self.solo.value)
            outputs |= {parts[0].name: sketch, parts[1].name: objective.solvers[2](detail)}
        second = {} if inputs.second_view is None else split(encoder(inputs.second_view), parts)
        return Codes(samples, split(features, parts), outputs, second)
