"""The subject's usual colour, such as a face's skin. Other colours are learned beside it, and so carry over."""

from torch import Tensor

MIDDLE = (slice(64, 96, 2), slice(44, 84, 2))


def usual_colours(pictures: Tensor) -> Tensor:
    """N×3×128×128 -> N×3×1×1."""
    return pictures[..., *MIDDLE].flatten(2).quantile(0.6, 2)[..., None, None]
