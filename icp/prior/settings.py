"""The prior's settings. They need no torch."""

from dataclasses import dataclass

from ..base.setting import setting

FEWEST_STEPS, MOST_STEPS = 25, 20_000  # unless others are asked for. A shorter run has no codes worth learning.


@dataclass(frozen=True, kw_only=True)
class PriorSettings:
    """The last stage of a run on labelled pictures, which learns its edits and samples."""

    prior_steps: int | None = setting(
        None,
        "Steps of that stage, or 0 for none. The default is as many as --steps, up to 20,000, and none below 25.",
        flag=True,
        task="reconstruct",
    )

    def prior_length(self, steps: int) -> int:
        if self.prior_steps is not None:
            return self.prior_steps
        return min(steps, MOST_STEPS) if steps >= FEWEST_STEPS else 0
