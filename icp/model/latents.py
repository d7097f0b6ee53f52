"""What is known about a model's dimensions. `naming` measures it, and the model's config keeps it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Dimension:
    """Column `index` of the codes, which people know as `label`, such as z3.

    `low` to `high` holds 99.8% of the data. `effect` is the mean change of a pixel from −3 to +3 `std`. `name` is
    the factor or attribute that it tells most about, if any, and `strength` the share of that one's entropy it tells.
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

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Latents":
        dimensions = [Dimension(**dimension) for dimension in fields["dimensions"]]
        return cls(dimensions, [Direction(**direction) for direction in fields["directions"]], fields["examples"])
