"""An edit's check of its own result, by the reader, which had no part in training the painter or the flow."""

import cv2
import numpy as np
import torch
from torch import Tensor

from ..base.filters import blurred, ramp, scaled
from ..prior import registration
from ..prior.editing import Step
from ..prior.labels import resized
from ..prior.retoucher import Look, Retoucher
from .scene import UNIT

DONE, ENOUGH, BETTER = 1.0, 0.45, 0.15  # of `progress`: to stop at, to accept, and to prefer a later attempt by
PAST = 0.1  # the share of an attribute's gap by which a picture is to pass its middle
MOVED = 2.0  # logits of the prior's classifier, by which a drawn edit has worked
FAR_VARIATION = 1_000  # a retry's variation is one that nobody will ask for
DARK, DARKEST = 0.4, 0.85  # shares of the mean picture's darkest spot
KEPT = (0.15, 0.55)  # the same, between which a place comes to count as a spot
RIM = 16  # cells along the picture's edges, whose spots are mere shadows
LEFT = 0.3  # the share of a spot's detail that must stay
BLANK, REPLACED = 0.045, 0.3  # in log brightness: the detail of a spot that has none, and the change of one that is new
ALIKE = 0.8  # the correlation of a spot's detail, before and after, from which it is still the photo's own
UNCOVERED = 0.15  # in log brightness: darkest spots whose median lightens by more were hidden, and are made up
FITS = 0.3  # 45 faces had at least 0.44, and 6 other things that the cascade took for faces at most 0.16


def progress(retoucher: Retoucher, before: Tensor, after: Tensor, step: Step) -> float:
    """From 1×A logits: 1 once the result is clearly in the wanted state, or has crossed the attribute's whole gap.

    The second allows for what an edit must keep: grey hair on a young face stays less likely than on an old one.
    """
    old, new = (step.sign * float(each[0, step.attribute]) for each in (before, after))
    gap = float(retoucher.gaps[step.attribute])
    return (new - old) / min(gap, max(PAST * gap - old, gap / 4))


def spoils(retoucher: Retoucher, look: Look, before: Tensor, after: Tensor) -> bool:
    """Whether an edit lost one of the subject's dark spots, such as an eye or the mouth. Both are 1×3×128×128.

    Each must keep some detail. The darkest must also stay the photo's own, so eyes behind dark glasses are not made up.
    """
    darkness = _darkness(retoucher)
    count, spots = cv2.connectedComponents((darkness > DARK).view(np.uint8))
    aligned = registration.warp(torch.cat([before, after], 1), look.flow)[0].clamp(0).unflatten(0, (2, 3))
    shades = (aligned.mean(1) + 0.1).log().numpy()
    details = np.stack([blurred(each, 0.5) - blurred(each, 1.5) for each in shades])
    maps = np.abs(np.stack([*details, shades[1] - shades[0]]))
    darkest = np.isin(spots, spots[darkness > DARKEST])
    if darkest.any() and np.median((shades[1] - shades[0])[darkest]) > UNCOVERED:
        return True
    for spot in (spots == number for number in range(1, count)):
        if spot[RIM:-RIM, RIM:-RIM].sum() < spot.sum():
            continue
        old, new, change = maps[:, spot].mean(1)
        likeness = details[:, spot].prod(0).sum() / (np.linalg.norm(details[:, spot], axis=1).prod() + 1e-6)
        made_up = change > (REPLACED if new > BLANK else REPLACED / 2) and likeness < ALIKE
        if new < LEFT * old or (made_up and darkness[spot].max() > DARKEST):
            return True
    return False


def dark_spots(retoucher: Retoucher, look: Look) -> np.ndarray:
    """128×128 in [0, 1]: where a picture has the subject's dark spots, such as its eyes."""
    spots = torch.tensor(ramp(_darkness(retoucher), *KEPT))[None, None]
    return registration.warp(spots, registration.inverted(look.flow), "bilinear")[0, 0].numpy()


def _darkness(retoucher: Retoucher) -> np.ndarray:
    """128×128: the mean picture's dark spots, as shares of the darkest."""
    darkness = scaled((-retoucher.landmarks[-1] * registration.subject(retoucher.landmarks)[0]).numpy(), UNIT)
    return darkness / (darkness.max() + 1e-6)


def shows_subject(retoucher: Retoucher, picture: Tensor) -> bool:
    """Whether a 1×3×128×128 picture has the steady parts where the mean picture does. A teacup has not."""
    look, usual = retoucher.look(picture), retoucher.landmarks[:-1]
    parts = registration.warp(resized(look.parts[:, retoucher.steady], registration.GRID), look.flow[:, ::2, ::2])[0]
    return float((parts * usual).sum() / usual.square().sum()) > FITS
