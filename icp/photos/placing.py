"""Laying a learned pattern on a photo: an overlay darkens its pixels, and a movement or a growth moves them."""

import cv2
import numpy as np
from torch import Tensor

from ..base.filters import blurred, dilated, eroded, grey, local_mean, optical_flow, ramp, scaled, warped
from ..prior import registration
from ..prior.retoucher import Look, Pattern, Retoucher
from . import borders, texture
from .closing import closed
from .scene import UNIT, Retouch, Scene, to_array

SHADED = 0.9  # times a movement's change of shade, at most
OVERHANG = 12  # cells beyond the square that an overlay may reach
OPAQUE = 2.2  # the optical density of a frame


def framed(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern) -> Retouch:
    """A rigid thing gets sharp edges at the photo's own size, and a shadow. Eyes behind glasses stay as they are."""
    side, zoom = len(scene.square), scene.zoom
    flow = registration.inverted(registration.rigid(look.flow))
    lines = scaled(to_array(registration.warp(pattern.values[None], flow)[0])[..., 0], side)
    lines = blurred(lines, 0.55 * zoom)
    near = scaled(ramp(dilated(_subject(retoucher, look), 4), 0.1, 0.4), side).clip(0, 1)
    softness = 0.03 + 0.16 / zoom
    cover = ramp(lines, 0.52 - softness, 0.52 + softness) * near
    shadow = blurred(np.roll(cover, round(1.5 * zoom), 0), 1.2 * zoom)
    gloss = (cover - np.roll(blurred(cover, 0.3 * zoom), max(1, zoom // 2), 0)).clip(0)
    passed = np.exp(-OPAQUE * cover - 0.35 * shadow * (1 - cover) + 0.9 * gloss)
    body = blurred(scene.square, 2 * zoom)
    under = scene.square + cover[..., None] * (body - scene.square)
    return scene.retouch((under + 0.04) * passed[..., None] - 0.04 * (1 - cover[..., None]), passed * (1 - cover))


def overlaid(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern, strength: float) -> Retouch:
    """A rough thing is many fine strands, through which the photo shows. It lies only on the subject's usual hue."""
    zoom, pad, maps = scene.zoom, min(scene.margin, OVERHANG), _placed(pattern.values, look)
    maps = warped(maps, _closer(scene.square, maps[..., 1]))
    subject = ramp(_subject(retoucher, look), 0.25, 0.7)
    density = blurred(maps[..., 0].clip(0), 1.2) * blurred(subject, 1.5)
    density = borders.continued_maps(density[..., None], pad)[..., 0]

    picture = scene.within(pad)
    logs, subject = np.log(scaled(picture, len(density)).clip(0) + 0.06), np.pad(subject, pad)
    colour = np.median(logs[subject >= 0.9 * subject.max()], 0)
    hues, hue = np.diff(logs, axis=2), np.diff(colour)
    usual = local_mean(hues, subject * np.exp(-np.square(hues - hue).sum(2) / 0.02), 8)
    plain = np.exp(-np.square(hues - usual).sum(2) / (0.015 + 0.15 * np.square(hue).sum()))
    side = len(picture)
    amount = strength * scaled(density * blurred(ramp(plain, 0.15, 0.6), 0.6), side).clip(0)

    columns = np.indices((side, side), np.float32)[1] / side
    rough = texture.strands(np.dstack([2 * columns - 1, np.ones_like(columns)]), 1.3 * zoom, 0.12 * zoom, wander=0.7)
    amount = (amount + 0.32 * np.sqrt(amount) * ramp(amount, 0, 0.25) * rough * min(1, 0.3 + zoom / 4)).clip(0)
    # Shade deepens the subject's own hue. A plain darkening would look like soot.
    tint = (colour - colour.mean()) / (np.ptp(colour) + 0.05)
    passed = np.exp(-amount[..., None] * (1 - 0.25 * tint))
    return scene.retouch((picture + 0.02) * passed - 0.02, grey(passed))


def moved(
    scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern, strength: float, gap: Pattern | None = None
) -> Retouch:
    """The photo moves as the mean picture does, and takes its change of shade, such as the folds beside a smile.

    Any `gap` that it has is closed first.
    """
    pad, side, zoom = scene.zoom * scene.margin, len(scene.square), scene.zoom
    first, gain = np.zeros((side, side, 2), np.float32), np.ones((side, side), np.float32)
    if gap:
        odds, place = gap.values.tensor_split([-(UNIT**2)])
        first, gain = closed(scene, odds.numpy(), _placed(place.view(1, UNIT, UNIT), look)[..., 0]) or (first, gain)
    shut = warped(scene.square, first) * gain[..., None]
    maps = _placed(pattern.values, look)
    maps = warped(maps, _closer(shut, maps[..., 3]))
    flow = scaled(maps[..., :2], side) * (strength * zoom)
    shading = scaled(blurred(maps[..., 2], 1), side)
    gain = warped(gain, flow) * np.exp(min(SHADED, strength) * shading)
    gains = gain[..., None].repeat(3, 2)
    if pattern.sign < 0:
        gains *= _smoothing(warped(shut, flow), maps, eroded(ramp(_subject(retoucher, look), 0.5, 0.9), 2))
    flow = borders.continued_flow(flow + warped(first, flow, kind=cv2.INTER_NEAREST), pad)
    gains = 1 + borders.continued_maps(gains - 1, pad)
    return scene.retouch(warped(scene.pixels, flow) * gains, grey(gains), flow)


def _smoothing(square: np.ndarray, maps: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """The gain that takes a photo's own creases away, near where a movement's `maps` take the mean picture's."""
    after = warped(maps[..., 3].copy(), maps[..., :2]) + maps[..., 2]
    stays = dilated(ramp(eroded(dilated(after, 4), 4) - after, 0.07, 0.16), 3)
    zone = ramp(blurred(dilated(maps[..., 2].copy(), 7), 2), 0.01, 0.03) * blurred(subject * (1 - stays), 1.2)
    side, full = len(square), np.log(square.clip(0) + 0.02)
    logs = scaled(full, 2 * UNIT)
    shade = blurred(grey(logs), 0.8)
    depth = blurred(eroded(dilated(shade, 8), 8), 1.5) - shade
    around = local_mean(logs, np.exp(-np.square(depth / 0.06)), 5)
    share = 0.85 * scaled(zone, 2 * UNIT) * ramp(blurred(depth, 1), 0.02, 0.1)
    return np.exp(scaled(share, side)[..., None] * (scaled(around, side) - full).clip(-0.1, 1.2))


def grown(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern, mask: np.ndarray) -> Retouch:
    """More of a surface, in the colours that it has in the photo, with streaks that run as they do in the pattern.

    `mask` is the surface's coarse one.
    """
    side, zoom, maps = len(scene.square), scene.zoom, _placed(pattern.values, look)
    span = slice(scene.margin // 2, (scene.margin + UNIT) // 2)
    own, subject = scaled(mask[span, span], UNIT).clip(0, 1), _subject(retoucher, look)
    head = blurred(eroded(_hull(np.maximum(own, subject) > 0.6), 2), 1.5)
    # It covers all that is bare from where the pattern adds it up to the surface, and runs on into that without a seam.
    new = np.maximum.accumulate(ramp(maps[..., 1], 0.12, 0.35)[::-1], 0)[::-1]
    new = cv2.dilate(new, np.ones((1, 17), np.uint8))
    bare = ramp(blurred(dilated(new * (1 - own) * head, 5), 4), 0.05, 0.8)
    extent = scaled(head * bare * np.maximum(blurred(new, 1), own), side)
    wanted = scaled(maps[..., 0], side)

    angle = np.arctan2(*(scaled(maps[..., each], side) for each in (4, 3))) / 2
    course = np.dstack([np.cos(angle), np.sin(angle)])
    fine, locks = (texture.strands(course, 12 * zoom, width * zoom, wander=0.3) for width in (0.15, 0.7))
    cover = ramp(wanted + 0.07 * locks + 0.05 * fine, 0.5, 0.74) * ramp(
        extent + 0.06 * (fine + locks) * (extent > 0.05), 0.1, 0.9
    )

    inside = eroded(ramp(own, 0.7, 0.9), 1) * dilated(ramp(bare, 0.3, 0.6), 10)
    logs = np.log(scaled(scene.square, UNIT).clip(0) + 0.04)
    inside *= np.exp(-np.square(logs - np.median(logs[inside >= 0.5 * inside.max()][::5], 0)).sum(2) / 1.5)
    colour = scaled(local_mean(logs, inside + 1e-4, 24) - 0.08, side)
    streaks = grey(logs) - blurred(grey(logs), 2.5)
    contrast = float(np.clip(np.sqrt((np.square(streaks) * inside).sum() / (inside.sum() + 1)), 0.12, 0.27))
    shade = 0.8 * scaled(blurred(maps[..., 2], 1.5), side) + contrast * (0.75 * fine + 0.65 * locks)
    drawn = np.exp(colour + shade[..., None]) - 0.04
    shadow = 1 - 0.4 * blurred(cover, 2.2 * zoom) * scaled(1 - own, side).clip(0, 1)
    target = drawn * cover[..., None] + scene.square * (shadow * (1 - cover))[..., None]
    pad = zoom * scene.margin
    change, gain = (borders.continued_maps(each, pad) for each in (target - scene.square, -cover[..., None]))
    return scene.retouch(scene.pixels + change, 1 + gain[..., 0])


def _hull(places: np.ndarray) -> np.ndarray:
    found = np.zeros(places.shape, np.float32)
    if places.any():
        cv2.fillConvexPoly(found, cv2.convexHull(cv2.findNonZero(places.view(np.uint8))), (1,))
    return found


def _subject(retoucher: Retoucher, look: Look) -> np.ndarray:
    """128×128: where the subject's own parts lie."""
    return scaled(to_array(look.parts[0, retoucher.inner].sum(0, keepdim=True))[..., 0], UNIT)


def _placed(values: Tensor, look: Look) -> np.ndarray:
    """C×128×128 maps on the mean picture -> 128×128×C on this one."""
    return to_array(registration.warp(values[None], registration.inverted(look.flow))[0])


def _closer(square: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The smooth flow from a pattern's own log picture to the photo, whose lips and jaw are not quite the mean's."""
    own = np.log(blurred(grey(scaled(square, UNIT)).clip(0), 1) + 0.04)
    target, source = (0.5 + each - blurred(each, 5) for each in (own, reference))
    return blurred(optical_flow(target, source, 40), 4).clip(-6, 6)
