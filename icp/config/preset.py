"""What a preset is, and how it becomes the settings of one run."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..networks.settings import Widths
from ..objective.parts import Correlation, Discriminator
from ..variants.registry import VARIANTS
from .groups import SETTINGS, Optimiser, Tuning
from .settings import Settings

KL_SHARE = 0.25  # of a β below `kl_weight`, this much weighs the KL, and the rest total correlation


@dataclass(frozen=True, kw_only=True)
class Weights:
    """One method's own weights. Equal β is not a fair comparison, so each method has its own."""

    alpha: float | None = None
    beta: float | None = None
    gamma: float | None = None
    kl_weight: float | None = None
    solver_weight: float | None = None
    z_width: int | None = None
    correlation: Correlation | None = None
    discriminator: Discriminator | None = None
    information: float | None = None
    squeeze: tuple[float, ...] | None = None
    optimiser: Optimiser | None = None

    def scaled(self, by: float) -> "Weights":
        weights = {name: getattr(self, name) for name in ("alpha", "beta", "gamma", "kl_weight")}
        return replace(self, **{name: weight and weight * by for name, weight in weights.items()})


@dataclass(frozen=True, kw_only=True)
class Preset(Tuning, Widths):
    """The defaults of a run."""

    variant: str = "standard"  # the one that it was tuned for
    full_weight_after: float | None = None  # `full_weight_from`, as a share of the steps
    methods: tuple[str, ...] = ("icp", "beta-vae")  # trained unless the user names others
    weights: Mapping[str, Weights] = field(default_factory=dict)
    resize: "Callable[[Preset, int], Preset] | None" = None  # how its other settings follow --image-size

    def at_size(self, size: int | None) -> "Preset":
        return self.resize(self, size) if self.resize and size else self

    def for_method(self, method: str) -> "Preset":
        own = asdict(self.weights.get(method, Weights()))
        return replace(self, **{name: value for name, value in own.items() if value is not None})

    def settings(self, **run: Any) -> Settings:
        """`run` has the fields that `Settings` adds to the groups, except for those that a variant derives."""
        values = {name: getattr(self, name) for name in SETTINGS} | run
        if self.full_weight_after:
            values["full_weight_from"] = round(self.full_weight_after * self.steps)
        for variant in VARIANTS.values():
            values |= variant.derived(values, self.y_width)
        settings = Settings(**values)
        return replace(settings, kl_weight=KL_SHARE * self.beta) if settings.rewards_correlation else settings
