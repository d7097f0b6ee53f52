"""The preset for learning without labels. Data sets differ only in their pictures and in the length of a run."""

from typing import Literal

from ..schema import TrainConfig
from .preset import Preset


def embedding(
    *,
    image_size: int = 32,
    channels: Literal[1, 3] = 3,
    crop: float = 1.0,
    mirror: bool = True,
    steps: int = 5_000,
    batch_size: int = 128,
) -> Preset:
    # fmt: off
    return Preset(
        TrainConfig(
            task="embed", pretext="simclr",
            image_size=image_size, channels=channels, crop=crop, mirror=mirror, view_scale=0.75,
            backbone="lean-wide", z_width=128, y_width=128,
            alpha=0.1, beta=0.002, gamma=0.1,
            steps=steps, batch_size=batch_size, optimiser="muon", lr=1e-2, weight_decay=0.1, schedule="linear",
        ),
        by_method={"baseline": {"z_width": 256}, "vib": {"z_width": 256}},
        methods=("icp", "baseline"),
    )
    # fmt: on
