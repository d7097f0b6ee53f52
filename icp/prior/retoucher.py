"""What a prior knows of real photos: a reader, and the patterns in which each attribute shows."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import torch
from torch import Tensor, nn

from . import registration
from .labels import resized
from .materials import PARTS
from .reader import SIDE, Reader

QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)  # of a surface's brightness, at which a palette has its colours

Kind = Literal["palette", "overlay", "growth", "movement"]


@dataclass(frozen=True)
class Pattern:
    """One way to give an attribute (`sign` 1) or to take it away (−1), as the mean of many training pictures.

    | kind | `values`, of which maps lie on the mean picture and are C×128×128 |
    | palette | 7×3: the colours of `surface` at the `QUANTILES` |
    | overlay | the optical density of a thing in red, green and blue, its roughness, and the grey picture without it |
    | growth | where `surface` is to lie |
    | movement | a flow across and down, the change of log brightness after it, and the grey picture before it |

    With `given`, an attribute and a sign, it suits only the pictures that have those.
    """

    kind: Kind
    attribute: int
    sign: int
    values: Tensor
    surface: int = -1
    given: tuple[int, int] | None = None


class Look(NamedTuple):
    """N pictures as the reader sees them: N×K×16×16 parts and N×S×64×64 surfaces in [0, 1], and N×A logits.

    The N×128×128×2 `flow` warps each onto the mean picture.
    """

    parts: Tensor
    surfaces: Tensor
    logits: Tensor
    flow: Tensor


class Retoucher(nn.Module):
    """It works on the CPU, whatever the model's device, since photos are edited there."""

    steady: Tensor  # which parts all pictures have in one place
    inner: Tensor  # which parts lie among those, and so belong to the subject
    mean: Tensor  # the mean picture's landmarks, for all parts
    areas: Tensor  # the median area of each surface, as a share of the square
    trusted: Tensor  # which attributes the reader tells at least as well as the prior's classifier
    middles: Tensor  # the logit that best parts the pictures with each attribute from those without

    def __init__(self, attributes: int, surfaces: int) -> None:
        super().__init__()
        self.reader = Reader(PARTS, surfaces, attributes)
        self.patterns: list[Pattern] = []
        self.register_buffer("steady", torch.zeros(PARTS, dtype=torch.bool))
        self.register_buffer("inner", torch.zeros(PARTS, dtype=torch.bool))
        self.register_buffer("mean", torch.zeros(PARTS + 1, registration.GRID, registration.GRID))
        self.register_buffer("areas", torch.zeros(surfaces))
        self.register_buffer("trusted", torch.ones(attributes, dtype=torch.bool))
        self.register_buffer("middles", torch.zeros(attributes))

    @property
    def landmarks(self) -> Tensor:
        """Those of the mean picture, for its steady parts."""
        return torch.cat([self.mean[:-1][self.steady], self.mean[-1:]])

    def logits(self, pictures: Tensor) -> Tensor:
        """N×3×H×W in [0, 1] -> N×A, above 0 where a picture has the attribute."""
        return self.reader.classify(resized(pictures.float().cpu(), SIDE)) - self.middles

    def look(self, pictures: Tensor) -> Look:
        """Of N×3×128×128 in [0, 1]."""
        reading = self.reader(pictures)
        parts = reading.parts.softmax(1)
        flow = registration.register(registration.landmarks(pictures, parts[:, self.steady]), self.landmarks)
        return Look(parts, reading.surfaces.sigmoid(), reading.attributes - self.middles, flow)

    def stored(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """Its tensors, in float16, and the record that `restored` needs beside them."""
        tensors = self.state_dict() | {f"patterns.{n}": each.values for n, each in enumerate(self.patterns)}
        halves = {name: each.half() if each.is_floating_point() else each for name, each in tensors.items()}
        patterns = [{key: value for key, value in vars(each).items() if key != "values"} for each in self.patterns]
        return halves, {"attributes": len(self.middles), "surfaces": len(self.areas), "patterns": patterns}

    @classmethod
    def restored(cls, tensors: dict[str, Tensor], record: dict[str, Any]) -> Self:
        with torch.random.fork_rng(devices=[]):
            retoucher = cls(record["attributes"], record["surfaces"]).eval().requires_grad_(False)
        retoucher.load_state_dict({name: each for name, each in tensors.items() if not name.startswith("patterns.")})
        for number, fields in enumerate(record["patterns"]):
            given = fields["given"] and tuple(fields["given"])
            values = tensors[f"patterns.{number}"].float()
            retoucher.patterns.append(Pattern(**fields | {"given": given, "values": values}))
        return retoucher
