"""What is known about a model's dimensions. `analysis.latents` measures it, and the model's files keep it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from ..objective.parts import Part

# What is saved as tensors: these fields of the dimensions, with the directions' vectors and the examples.
COLUMNS = ("mean", "std", "low", "high", "effect", "visible", "strength")
ARRAYS = (*COLUMNS, "directions", "examples")


@dataclass(frozen=True)
class Dimension:
    """Column `index` of the codes, which people know as `label`, such as z3.

    `low` to `high` holds 99.8% of the data. `effect` is the mean change of a pixel from −3 to +3 `std`. `name` is
    the factor or attribute that it tells most about, if any, and `strength` the share of that one's entropy it tells.
    `sign` is −1 if more of its name lies towards `low`. Sliders and traversals then run the other way.
    """

    index: int
    part: str
    label: str
    mean: float
    std: float
    low: float
    high: float
    effect: float
    visible: bool
    name: str | None
    strength: float
    sign: int = 1

    @property
    def ends(self) -> tuple[float, float]:
        """`low` and `high`, from left to right."""
        return (self.low, self.high) if self.sign > 0 else (self.high, self.low)

    @property
    def title(self) -> str:
        return f"{self.label} {self.name}" if self.name else self.label


@dataclass(frozen=True)
class Direction:
    """From labels: adding `vector` to a code is the average step from without to with `name`, or, if it is `taught`,
    the step that the decoder learned in training for adding it.

    `strength` is the held-out area under the ROC curve of a linear probe for it, and `effect` the mean change of a
    pixel from −1 to +1 times the vector.
    """

    name: str
    vector: list[float]
    strength: float
    effect: float
    taught: bool = False


@dataclass(frozen=True)
class Latents:
    dimensions: list[Dimension] = field(default_factory=list)
    directions: list[Direction] = field(default_factory=list)
    examples: list[list[float]] = field(default_factory=list)

    def stored(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """Its words, for config.json, and its arrays. Those are float64, so that they come back as they were."""
        arrays: dict[str, Any] = {name: [getattr(each, name) for each in self.dimensions] for name in COLUMNS}
        arrays |= {"directions": [each.vector for each in self.directions], "examples": self.examples}
        words = {
            "names": {str(each.index): each.name for each in self.dimensions if each.name},
            "reversed": [each.index for each in self.dimensions if each.sign < 0],
            "directions": [{k: v for k, v in asdict(each).items() if k != "vector"} for each in self.directions],
        }
        kinds = {name: torch.bool if name == "visible" else torch.float64 for name in arrays}
        return words, {name: torch.tensor(values, dtype=kinds[name]) for name, values in arrays.items()}

    @classmethod
    def from_stored(cls, words: Mapping[str, Any], tensors: Mapping[str, Tensor], parts: Sequence[Part]) -> "Latents":
        labels = [(part.name, f"{part.name}{number}") for part in parts for number in range(part.width)]
        names = dict(words["names"])
        rows = zip(labels, *(tensors[name].tolist() for name in COLUMNS), strict=True)
        dimensions = [
            Dimension(index, part, label, name=names.get(str(index)), **dict(zip(COLUMNS, row, strict=True)))
            for index, ((part, label), *row) in enumerate(rows)
        ]
        for index in words.get("reversed", ()):
            dimensions[index] = replace(dimensions[index], sign=-1)
        pairs = zip(words["directions"], tensors["directions"].tolist(), strict=True)
        return cls(
            dimensions, [Direction(**each, vector=vector) for each, vector in pairs], tensors["examples"].tolist()
        )
