"""Laying a learned pattern's maps on a photo."""

import numpy as np
from torch import Tensor

from ..base.filters import blurred, grey, optical_flow, scaled
from ..prior import registration
from ..prior.retoucher import Look, Retoucher
from .scene import UNIT, to_array


def subject_of(retoucher: Retoucher, look: Look) -> np.ndarray:
    """128×128: where the subject's own parts lie."""
    return scaled(to_array(look.parts[0, retoucher.inner].sum(0, keepdim=True))[..., 0], UNIT)


def placed(values: Tensor, look: Look) -> np.ndarray:
    """C×128×128 maps on the mean picture -> 128×128×C on this one."""
    return to_array(registration.warp(values[None], registration.inverted(look.flow))[0])


def closer(square: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The smooth flow from a pattern's own log picture to the photo, whose lips and jaw are not quite the mean's."""
    own = np.log(blurred(grey(scaled(square, UNIT)).clip(0), 1) + 0.04)
    target, source = (0.5 + each - blurred(each, 5) for each in (own, reference))
    return blurred(optical_flow(target, source, 40), 4).clip(-6, 6)
