"""A change of shape, such as a smile: the photo's own pixels move as the mean picture's do."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from ..base.filters import blurred, dilated, eroded, grey, largest, local_mean, ramp, scaled, warped
from ..prior.lenses import find_lens
from ..prior.retoucher import Look, Pattern, Retoucher
from . import borders, light, opening
from .closing import closed, relaxed
from .placing import closer, placed, subject_of
from .scene import UNIT, Retouch, Scene

STRENGTHS = (1.4, 1.8)  # times a movement. More would be a grimace.
OPENED = (1.1, 1.7)  # the same where a gap opens, for a picture that nearly has the attribute and one far from it
SHADED = 0.9  # times its change of shade
SHUT = -4.0  # the logit under which a gap is not even ajar
FLOOR = 0.04  # added to colours before they are multiplied, so that a dark crease keeps its hue


def movements(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern, variation: int) -> Iterator[Retouch]:
    """Ways to make the movement. If a gap goes with it, it opens that or closes it. An odd `variation` opens none."""
    if pattern.sign > 0 and variation % 2 == 0 and (parted := _opened(scene, retoucher, look, pattern)):
        yield parted
    for strength in STRENGTHS[variation // 2 % len(STRENGTHS) :]:
        yield _moved(scene, retoucher, look, pattern, strength)


def _opened(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern) -> Retouch | None:
    """None if no gap goes with the movement, or the photo's own is open."""
    gap, inside = (retoucher.pattern_of(pattern.attribute, kind) for kind in ("gap", "inside"))
    if not (gap and inside) or look.logits[0, gap.companion] > 0:
        return None
    far = -look.logits[0, pattern.attribute] / retoucher.gaps[pattern.attribute]
    shut = _moved(scene, retoucher, look, pattern, float(np.interp(far, (0, 1), OPENED)))
    ajar = float(np.interp(look.logits[0, gap.companion], (SHUT, 0), (0, 1)))
    parted = opening.opened(scene, shut, _place_of(gap, look), inside.values.numpy(), ajar)
    return parted and replace(parted, partly=shut)


def _place_of(gap: Pattern, look: Look) -> np.ndarray:
    return placed(gap.odds_and_place()[1][None], look)[..., 0]


def _moved(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern, strength: float) -> Retouch:
    """The photo also takes the mean picture's change of shade, such as the folds beside a smile.

    A movement that is undone closes its gap first.
    """
    pad, side, zoom = scene.zoom * scene.margin, len(scene.square), scene.zoom
    first, gain = np.zeros((side, side, 2), np.float32), np.ones((side, side), np.float32)
    gap, sides = (retoucher.pattern_of(pattern.attribute, kind) for kind in ("gap", "sides"))
    lens = None
    if gap and pattern.sign < 0 and look.logits[0, gap.companion] > 0:
        lens = find_lens(scene.square, gap.odds_and_place()[0].numpy(), _place_of(gap, look))
    if lens is not None:
        first, gain = closed(scene, lens)
    shut = warped(scene.square, first) * gain[..., None]
    maps = placed(pattern.values, look)
    maps = warped(maps, closer(shut, maps[..., 3]))
    flow = scaled(maps[..., :2], side) * (strength * zoom)
    shading = scaled(blurred(maps[..., 2], 1), side)
    gain = warped(gain, flow) * np.exp(SHADED * shading)
    gains = gain[..., None].repeat(3, 2)
    if pattern.sign < 0:
        gains *= _smoothing(warped(shut, flow), maps, eroded(ramp(subject_of(retoucher, look), 0.5, 0.9), 2))
    flow += warped(first, flow, kind=cv2.INTER_NEAREST)
    if gap and sides and lens is not None:
        result = warped(scene.square, flow) * gains
        gains *= relaxed(result, _place_of(gap, look), light.usual_colour(scene), sides.values.numpy())
    flow = borders.continued_flow(flow, pad)
    gains = 1 + borders.continued_maps(gains - 1, pad)
    return scene.retouch((warped(scene.pixels, flow) + FLOOR) * gains - FLOOR, grey(gains), flow)


def _smoothing(square: np.ndarray, maps: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """The gain that takes a photo's own creases away, near where a movement's `maps` take the mean picture's."""
    after = warped(maps[..., 3].copy(), maps[..., :2]) + maps[..., 2]
    stays = dilated(ramp(eroded(dilated(after, 4), 4) - after, 0.06, 0.14), 4)
    zone = ramp(blurred(dilated(maps[..., 2].copy(), 7), 2), 0.01, 0.03) * blurred(subject * (1 - stays), 1.2)
    side, full = len(square), np.log(square.clip(0) + FLOOR)
    logs = scaled(full, 2 * UNIT)
    shade = blurred(grey(logs), 0.8)
    depth = blurred(eroded(dilated(shade, 8), 8), 1.5) - shade
    around = local_mean(logs, np.exp(-np.square(depth / 0.06)), 5)
    share = 0.75 * scaled(zone, 2 * UNIT) * ramp(blurred(depth, 1), 0.02, 0.1)
    lift = (scaled(around, side) - full).clip(-0.1)
    return np.exp(scaled(share, side)[..., None] * lift * (1.2 / largest(lift).clip(1.2))[..., None])
