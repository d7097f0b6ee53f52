"""What a preset is: a whole config, with what differs for each method and with the size of the pictures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from ...objective.parts import Correlation, Discriminator
from ..schema import TrainConfig
from ..settings import Optimiser

LEAST_DETAIL = 64  # numbers; a narrower y is no map of a picture
WEIGHTS = ("alpha", "beta", "gamma", "kl_weight")


class MethodSettings(TypedDict, total=False):
    """Equal β is not a fair comparison, so each method may have its own."""

    alpha: float
    beta: float
    gamma: float
    kl_weight: float
    solver_weight: float
    z_width: int
    y_width: int
    correlation: Correlation
    discriminator: Discriminator
    information: float
    squeeze: tuple[float, ...]
    optimiser: Optimiser


@dataclass(frozen=True)
class Preset:
    """`methods` are trained unless the user names others. `resize` makes other settings follow `--image-size`."""

    config: TrainConfig
    by_method: Mapping[str, MethodSettings] = field(default_factory=dict)
    methods: tuple[str, ...] = ("icp", "beta-vae")
    resize: "Callable[[Preset, int], Preset] | None" = None

    @property
    def variant(self) -> str:
        """The variant that it was tuned for."""
        return self.config.variant

    def for_method(self, method: str) -> TrainConfig:
        return replace(self.config, **self.by_method.get(method, {}))

    def at_size(self, size: int | None) -> "Preset":
        if self.resize and size:
            return self.resize(self, size)
        return self

    def is_like(self, other: "Preset") -> bool:
        """Whether it trains the same methods with the same settings."""
        return replace(self, resize=other.resize) == other


def weights_follow_area(preset: Preset, size: int) -> Preset:
    """The pixel loss is a sum, so what is weighed against it keeps in step with the picture's area."""
    area = (size / preset.config.image_size) ** 2

    def scaled(values: Mapping[str, Any]) -> Any:
        return {name: value * area if name in WEIGHTS else value for name, value in values.items()}

    by_method = {method: scaled(own) for method, own in preset.by_method.items()}
    return replace(preset, config=TrainConfig(**scaled(vars(preset.config))), by_method=by_method)


def detail_follows_area(preset: Preset, size: int) -> Preset:
    """A detail map grows with the picture, and the smallest pictures have nothing for a perceptual loss to see."""
    width = max(min(preset.config.y_width, size**2), size**2 // 16, LEAST_DETAIL)
    perceptual = preset.config.perceptual if size >= 32 else 0.0
    return replace(preset, config=replace(preset.config, y_width=width, perceptual=perceptual))
