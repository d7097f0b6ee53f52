"""The sequential variant's settings. They need no torch."""

from dataclasses import dataclass

from ...base.setting import setting


@dataclass(frozen=True, kw_only=True)
class SequentialVariant:
    """y joins late, to hold what z cannot predict."""

    parting: float = setting(0.0, "The share of the steps after which y joins. 0 plays the paper's game.", most=1)
