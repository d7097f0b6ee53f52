"""The residual variant's settings. They need no torch."""

from dataclasses import dataclass

from ...base.setting import setting

LEAST_DETAIL = 64  # numbers; a narrower y is no map of a picture


@dataclass(frozen=True, kw_only=True)
class ResidualVariant:
    """y is a map of the detail that z's picture left out."""

    # With all of that gradient, the detail would copy the sketch.
    detail_solo: float = setting(0.02, "The share of its own solver's gradient that reaches the detail.", most=1)
    # Even a small share slowly makes a copy.
    copying_from: float = setting(
        0.56, "The share of the steps after which none reaches it, and the copying term clears any copy.", most=1
    )
    sketch_beta: float = setting(
        0.0,
        "For a method of one part, if above 0: the sketch gets a loss of its own, and its KL this extra weight.",
    )
    even_synergy: bool = setting(False, "Whether `focus` spares the joint picture, whose pixels then all count alike.")
    align: bool = setting(False, "Whether z's axes are turned at the end, so that each moves one part of the picture.")
    detailed_examples: bool = setting(
        False,
        "Keep the detail in the model's examples. Whoever gets the model then gets copies of twelve of the pictures.",
        flag=True,
    )

    def copying_step(self, steps: int) -> int:
        return round(self.copying_from * steps)
