"""What a run is told: the settings, their presets, and the merge that makes one config of them."""

from .presets.preset import Preset
from .schema import TrainConfig

__all__ = ["Preset", "TrainConfig"]
