"""Laying a learned pattern on a photo: an overlay darkens its pixels, and a movement or a growth moves them."""

import cv2
import numpy as np
from torch import Tensor

from ..base.filters import blurred, dilated, eroded, grey, local_mean, optical_flow, ramp, scaled, warped
from ..prior import registration
from ..prior.retoucher import Look, Pattern, Retoucher
from . import borders
from .masks import Matte
from .scene import UNIT, Retouch, Scene, to_array

THIN = 3  # cells: the radius of the widest line that is sharpened
CRISP = 0.4  # the share of an overlay that is such lines, from which it is a rigid thing
GRAIN = 18.0  # how much a rough overlay's density varies, for each unit of its roughness


def overlaid(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern, strength: float) -> Retouch:
    """The photo shows through an overlay, so that eyes stay behind new glasses, and skin under a new beard."""
    side, maps = len(scene.square), _placed(pattern.values, look)
    shade = grey(maps[..., :3])
    lines = shade - dilated(eroded(shade, THIN), THIN)
    on_subject = scaled(to_array(look.parts[0, retoucher.inner].sum(0, keepdim=True)), UNIT)

    if np.square(lines).sum() > CRISP * np.square(shade).sum():
        shade = scaled(shade * ramp(dilated(on_subject, 2), 0.1, 0.4), side).clip(0)
        # Each line gets its ridge's density up to a sharp edge, where enlarging had left a slope.
        ridge = blurred(dilated(shade, 2 * scene.zoom), scene.zoom)
        softness = 0.1 + 0.2 / scene.zoom
        amount = ridge * ramp(shade / (ridge + 0.05), 0.5 - softness, 0.5 + softness)
    else:
        maps = warped(maps, _closer(scene, maps[..., 4]))
        shade = blurred(grey(maps[..., :3]), 1) * ramp(on_subject, 0.3, 0.7)
        noise = blurred(np.random.default_rng(0).standard_normal((side, side), np.float32), 0.2 * scene.zoom + 0.1)
        roughness = min(0.7, GRAIN * float((maps[..., 3] * shade).sum() / (shade.sum() + 1e-6)))
        amount = (scaled(shade, side) * (1 + roughness * noise / noise.std())).clip(0)

    hue = maps[..., :3].sum((0, 1)) / (grey(maps[..., :3]).sum() + 1e-6)
    passed = np.exp(-strength * amount[..., None] * hue)
    return scene.retouch((scene.square + 0.04) * passed - 0.04, grey(passed))


def moved(scene: Scene, look: Look, pattern: Pattern, strength: float) -> Retouch:
    """The photo moves as the mean picture does, and takes its change of shade, such as the folds beside a smile."""
    maps = _placed(pattern.values, look)
    maps = warped(maps, _closer(scene, maps[..., 3]))
    pad, side = scene.zoom * scene.margin, len(scene.square)
    flow = borders.continued_flow(scaled(maps[..., :2], side) * (strength * scene.zoom), pad)
    shading = scaled(blurred(maps[..., 2], 1), side)[..., None].repeat(2, 2)
    gain = np.exp(min(1.0, strength) * borders.continued_flow(shading, pad)[..., 0])
    return scene.retouch(warped(scene.pixels, flow) * gain[..., None], gain, flow)


def grown(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern, matte: Matte) -> Retouch | None:
    """The surface's own pixels are drawn out over the subject, to where the pattern has it. None if it has too few."""
    on_subject = scaled(to_array(look.parts[0, retoucher.inner].sum(0, keepdim=True)), UNIT)
    side, zoom, margin = len(scene.square), scene.zoom, scene.margin
    solid = scaled(matte.alpha, UNIT + 2 * margin) > 0.85
    wanted = np.pad(_placed(pattern.values, look)[..., 0] * ramp(dilated(on_subject, 3), 0.2, 0.6), margin)
    source = _sources(solid, wanted > 0.4)
    if source is None:
        return None
    flow = scaled(source, len(scene.pixels)) * zoom
    drawn = warped(matte.colour, flow)

    # The edge follows the surface's own streaks, and casts a shadow.
    streaks = np.log(blurred(grey(drawn), 0.4 * zoom).clip(0) + 0.05)
    streaks -= blurred(streaks, 2 * zoom)
    wanted = scaled(wanted, len(drawn))
    streaks /= np.sqrt(local_mean(np.square(streaks), wanted.clip(0, 1), 4 * zoom)) + 0.01
    cover = ramp(wanted - 0.1 * streaks.clip(-2, 2), 0.4, 0.62)
    shadow = 1 - 0.3 * blurred(cover, 2 * zoom) * (1 - matte.alpha)
    cover *= ramp(np.hypot(flow[..., 0], flow[..., 1]), 0, zoom)
    target = drawn * cover[..., None] + scene.pixels * (shadow * (1 - cover))[..., None]
    return scene.retouch(target, 1 - cover)


def _sources(solid: np.ndarray, wanted: np.ndarray) -> np.ndarray | None:
    """H×W×2: the flow that stretches what is `solid` over what is `wanted`, along the way that it has to grow."""
    new = wanted & ~solid
    if not new.any() or not solid.any():
        return None
    distance = cv2.distanceTransform((~solid).view(np.uint8), cv2.DIST_L2, 3)
    down, across = (float((each * distance)[new].sum()) for each in np.gradient(distance))
    # Turned so that it grows downwards, each column's last run of solid cells is stretched to the column's end.
    turns = (0 if down > 0 else 2) if abs(down) >= abs(across) else (3 if across > 0 else 1)
    solid, new = np.rot90(solid, turns), np.rot90(new, turns)
    rows = np.arange(len(solid), dtype=np.float32)[:, None]
    end = np.where(new, rows, -1).max(0)
    first_new = np.where(new & (np.cumsum(solid, 0) > 0), rows, len(solid)).min(0)
    start = np.where(solid, rows, len(solid)).min(0)
    usable = ((end > first_new) & (first_new - start >= 3)).astype(np.float32)
    if usable.sum() < 0.6 * (end >= 0).sum():
        return None
    start, edge, end = (
        local_mean(each[None].astype(np.float32), usable[None], 2.5)[0] for each in (start, first_new, end)
    )
    start, edge = start + 0.25 * (edge - start), edge - 0.2 * (edge - start)
    back = (rows - start).clip(0) * ((edge - start) / (end + 3 - start) - 1)
    back = np.rot90(back.astype(np.float32), -turns)
    return back[..., None] * np.float32([(0, 1), (-1, 0), (0, -1), (1, 0)][turns])


def _placed(values: Tensor, look: Look) -> np.ndarray:
    """C×128×128 maps on the mean picture -> 128×128×C on this one."""
    return to_array(registration.warp(values[None], registration.inverted(look.flow))[0])


def _closer(scene: Scene, reference: np.ndarray) -> np.ndarray:
    """The smooth flow from a pattern's own log picture to the photo, whose lips and jaw are not quite the mean's."""
    own = np.log(blurred(grey(scaled(scene.square, UNIT)), 1) + 0.04)
    target, source = (0.5 + each - blurred(each, 5) for each in (own, reference))
    return blurred(optical_flow(target, source, 40), 4).clip(-6, 6)
