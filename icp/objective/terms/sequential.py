"""Independence by turns: the first part settles alone, and the second then holds only what the first cannot predict.

In the paper's game both parts move. The first then hides the factors that it shares with the second, by tangling
them, and the second outwits a predictor that learns too slowly. Here only the second moves, against a predictor that
is solved at every step.
"""

import math

import torch
from torch import Tensor

from ..codes import Batch, Codes
from ..parts import JOINT, Part
from .independence import standardise
from .term import Losses, Scheduled, Term

WAVES = 96  # the predictor's random Fourier features
BANDWIDTH = 1.5
MEMORY = 12  # steps, roughly, over which it averages its moments
RIDGE = 3e-3
HOLD = 0.2  # the weight of the second part's scale and overlap, as a share of γ
JOINING = 100  # steps, over which the joint solver comes to read it in full
NOISE = 0.1  # of the second part's spread. It drowns whatever that part might keep too faintly for the predictor.


class SolvedIndependence(Term):
    """γ times the variance of the standardised second part that the first one predicts.

    The joint solver reads that part from step `start`. Its dimensions are held to a variance of 1, or they would then
    shrink away, and to no correlation, or they would copy one another to average out the noise.
    """

    replaces = ("independence",)
    frequencies: Tensor
    phases: Tensor
    moments: Tensor
    weights: Tensor

    def __init__(self, parts: tuple[Part, ...], gamma: float, start: int) -> None:
        super().__init__()
        first, second = parts
        self.first, self.second, self.gamma = first.name, second.name, gamma
        self.joined = Scheduled(lambda step: min(1, max(0, (step + 1 - start) / JOINING)))
        features = first.width + WAVES + 1
        self.register_buffer("frequencies", torch.randn(first.width, WAVES) * BANDWIDTH / first.width**0.5)
        self.register_buffer("phases", torch.rand(WAVES) * 2 * math.pi)
        self.register_buffer("moments", torch.zeros(features, features + second.width))
        self.register_buffer("weights", torch.zeros(features, second.width), persistent=False)
        self._seen = torch.empty(0)

    def before_step(self, step: int) -> None:
        """The solver runs here, since it does not fit in a CUDA graph."""
        self.joined.move_to(step)
        gram, cross = self.moments.tensor_split([len(self.moments)], 1)
        self.weights.copy_(torch.linalg.solve_ex(gram + RIDGE * torch.eye(len(gram), device=gram.device), cross).result)

    def feed(self, solver: str, part: str, code: Tensor, generator: torch.Generator | None) -> Tensor:
        if part != self.second:
            return code
        if solver != JOINT:
            return code.detach()  # its own solver would ask it for all that the first part holds
        noise = torch.randn(code.shape, device=code.device, generator=generator)
        return (code + NOISE * code.std(0) * noise) * self.joined.value

    def forward(self, codes: Codes, batch: Batch) -> Losses:
        with torch.autocast(batch.images.device.type, enabled=False):
            known = standardise(batch.gather(codes.posteriors[self.first].mean.detach()), 1e-6)
            code = batch.gather(codes[self.second])
            wanted = standardise(code, 1e-6)
            waves = (known @ self.frequencies + self.phases).cos()
            features = torch.cat([known, waves, torch.ones_like(known[:, :1])], 1)
            self._seen = features.T @ torch.cat([features, wanted.detach()], 1) / len(features)
            guess = features @ self.weights
            explained = (2 * guess * wanted - guess.square()).sum(1).mean()
            scale = ((code.var(0) + 1e-6).log().square() / 4 + code.mean(0).square()).sum()
            overlap = (wanted.T @ wanted / len(wanted)).triu(1).square().sum()
        return {
            f"predicted/{self.second}": (explained, self.gamma),
            f"scale/{self.second}": (scale, self.gamma * HOLD),
            f"overlap/{self.second}": (overlap, self.gamma * HOLD),
        }

    def after_step(self) -> None:
        self.moments.lerp_(self._seen, 1 / MEMORY)
