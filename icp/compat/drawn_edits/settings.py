"""The setting of the drawn edits. It needs no torch."""

from dataclasses import dataclass

from ...base.setting import setting


@dataclass(frozen=True, kw_only=True)
class DrawnEditSettings:
    """Release 2's face sliders."""

    teaching: float = setting(0.0, "Weight of the drawn edits, which the sharp networks learn from CelebA's labels.")
