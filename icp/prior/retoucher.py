"""What a prior knows of real photos: a reader, the patterns in which each attribute shows, and a painter."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import torch
from torch import Tensor, nn

from . import registration
from .labels import resized
from .materials import PARTS
from .painter import Painter
from .reader import SIDE, Reader

QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)  # of a surface's brightness, at which a palette has its colours
CLEAR = 1.0  # the logit from which a picture is surely in a state
WHOLE = 0.25  # or this share of the attribute's gap

Kind = Literal["palette", "frame", "overlay", "growth", "movement", "gap", "inside", "sides"]


@dataclass(frozen=True)
class Pattern:
    """One way to give an attribute (`sign` 1) or to take it away (−1), as the mean of many training pictures.

    | kind | `values`, of which maps lie on the mean picture and are C×128×128 |
    | palette | 8×3: the colours of `surface` at the `QUANTILES`, and the subject's usual one in the same light |
    | frame | the darkness of a rigid thing's lines |
    | overlay | the optical density of a rough thing, and the grey picture without it |
    | growth | where `surface` lies, how much of that is new, its log shade, and two maps of its streaks' direction |
    | movement | a flow across and down, the change of log brightness after it, and the grey picture before it |
    | gap | in one row, the log odds of each colour's bin, and then the map of where the gap lies |
    | inside | what shows in the gap, stretched to a square, and a last row of the subject's usual colour |
    | sides | what lies around the gap once it is shut, likewise stretched, as a log of the usual colour |
    """

    kind: Kind
    attribute: int
    sign: int
    values: Tensor
    surface: int = -1
    companion: int = -1  # the attribute that says whether a picture has the gap

    def odds_and_place(self) -> tuple[Tensor, Tensor]:
        """Those of a gap. The place is 128×128."""
        odds, place = self.values.tensor_split([-(SIDE**2)])
        return odds, place.view(SIDE, SIDE)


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
    gaps: Tensor  # between the median logits of those two

    def __init__(self, attributes: int, surfaces: int, painted: int = 0) -> None:
        super().__init__()
        self.reader = Reader(PARTS, surfaces, attributes)
        self.painter = Painter(painted) if painted else None
        self.patterns: list[Pattern] = []
        self.register_buffer("steady", torch.zeros(PARTS, dtype=torch.bool))
        self.register_buffer("inner", torch.zeros(PARTS, dtype=torch.bool))
        self.register_buffer("mean", torch.zeros(PARTS + 1, registration.GRID, registration.GRID))
        self.register_buffer("areas", torch.zeros(surfaces))
        self.register_buffer("trusted", torch.ones(attributes, dtype=torch.bool))
        self.register_buffer("middles", torch.zeros(attributes))
        self.register_buffer("gaps", torch.ones(attributes))

    def painted(self) -> list[int]:
        """The attributes of the painter's subjects."""
        return self.painter.attributes.tolist() if self.painter else []

    def knows(self, attribute: int) -> bool:
        """Whether it can both give the attribute and take it away."""
        own = [each for each in self.patterns if each.attribute == attribute]
        both_ways = len({each.sign for each in own}) == 2 or any(each.kind == "palette" for each in own)
        return both_ways or attribute in self.painted()

    def surface_of(self, attribute: int) -> int | None:
        """The surface that the attribute is a colour of, or more of."""
        return next((each.surface for each in self.patterns if each.attribute == attribute and each.surface >= 0), None)

    def patterns_for(self, attribute: int, sign: int) -> list[Pattern]:
        """The best first.

        A colour is taken away by giving the surface another: the best of each other attribute, the most usual first.
        """
        own = [each for each in self.patterns if each.attribute == attribute]
        if sign < 0 and any(each.kind == "palette" for each in own):
            palettes = [each for each in self.patterns if each.kind == "palette" and each.surface == own[0].surface]
            usual = torch.stack([each.values for each in palettes]).median(0).values
            others = {each.attribute: each for each in reversed(palettes) if each.attribute != attribute}
            return sorted(others.values(), key=lambda each: float((each.values - usual).norm()))
        return [each for each in own if each.sign == sign and each.kind not in ("gap", "inside", "sides")]

    def pattern_of(self, attribute: int, kind: Kind) -> Pattern | None:
        return next((each for each in self.patterns if (each.attribute, each.kind) == (attribute, kind)), None)

    @property
    def landmarks(self) -> Tensor:
        """Those of the mean picture, for its steady parts."""
        return torch.cat([self.mean[:-1][self.steady], self.mean[-1:]])

    def logits(self, pictures: Tensor) -> Tensor:
        """N×3×H×W in [0, 1] -> N×A, above 0 where a picture has the attribute."""
        return self.reader.classify(resized(pictures.float().cpu(), SIDE)) - self.middles

    def states(self, pictures: Tensor) -> Tensor:
        """N×A, from −1 to 1. What comes in degrees, as stubble grows to a beard, takes more to count as whole."""
        logits, whole = self.logits(pictures), torch.full_like(self.gaps, CLEAR)
        gradual = [each.attribute for each in self.patterns if each.kind in ("palette", "overlay", "movement")]
        whole[gradual] = (WHOLE * self.gaps[gradual]).clamp(min=CLEAR)
        return (logits / whole.where(logits > 0, CLEAR)).clamp(-1, 1)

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
        sizes = {"attributes": len(self.middles), "surfaces": len(self.areas), "painted": len(self.painted())}
        return halves, sizes | {"patterns": patterns}

    @classmethod
    def restored(cls, tensors: dict[str, Tensor], record: dict[str, Any]) -> Self:
        with torch.random.fork_rng(devices=[]):
            retoucher = cls(record["attributes"], record["surfaces"], record["painted"]).eval().requires_grad_(False)
        retoucher.load_state_dict({name: each for name, each in tensors.items() if not name.startswith("patterns.")})
        for number, fields in enumerate(record["patterns"]):
            values = tensors[f"patterns.{number}"].float()
            retoucher.patterns.append(Pattern(**fields, values=values))
        return retoucher
