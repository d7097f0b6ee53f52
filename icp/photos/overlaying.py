"""Things that lie on the subject and darken its pixels: a rigid one, such as glasses, or a rough one, as a beard is."""

import numpy as np

from ..base.filters import blurred, dilated, eroded, grey, local_mean, ramp, scaled, warped
from ..prior import registration
from ..prior.retoucher import Look, Pattern, Retoucher
from . import borders, texture
from .light import in_focus
from .placing import closer, placed, subject_of
from .scene import Retouch, Scene, to_array

OVERHANG = 12  # cells beyond the square that an overlay may reach
OPAQUE = 2.2  # the optical density of a frame
EDGE = 0.56  # the darkness of a pattern's line at a frame's edge
GLOSS = 0.3  # of its highlights, over the subject's brightness


def framed(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern) -> Retouch:
    """A rigid thing gets sharp edges at the photo's own size, and a shadow. Eyes behind glasses stay as they are."""
    side, zoom = len(scene.square), scene.zoom
    flow = registration.inverted(registration.rigid(look.flow))
    lines = scaled(to_array(registration.warp(pattern.values[None], flow)[0])[..., 0], side)
    lines = blurred(lines, 0.55 * zoom)
    near = scaled(ramp(dilated(subject_of(retoucher, look), 4), 0.1, 0.4), side).clip(0, 1)
    softness = 0.03 + 0.16 / zoom
    cover = in_focus(scene, ramp(lines, EDGE - softness, EDGE + softness) * near)
    shadow = blurred(np.roll(cover, round(2.5 * zoom), 0), 1.4 * zoom)
    passed = np.exp(-OPAQUE * cover - 0.5 * shadow * (1 - cover))
    body = blurred(scene.square, 2 * zoom)
    under = scene.square + cover[..., None] * (body - scene.square)
    target = (under + 0.04) * passed[..., None] - 0.04 * (1 - cover[..., None])
    return scene.retouch(target + _gloss(cover, grey(body), zoom)[..., None], passed * (1 - cover))


def _gloss(cover: np.ndarray, shade: np.ndarray, zoom: int) -> np.ndarray:
    """The light that a rounded rim throws back: where it faces upwards, and most where the subject is brightest."""
    upwards = zoom * np.gradient(blurred(cover, 0.6 * zoom), axis=0)
    lit = blurred(shade, 3 * zoom)
    return GLOSS * ramp(upwards, 0.1, 0.5) * cover**2 * lit**2 / (lit.max() + 1e-6)


def overlaid(scene: Scene, retoucher: Retoucher, look: Look, pattern: Pattern, strength: float) -> Retouch:
    """A rough thing is many fine strands, through which the photo shows. It lies only on the subject's usual hue."""
    zoom, pad, maps = scene.zoom, min(scene.margin, OVERHANG), placed(pattern.values, look)
    maps = warped(maps, closer(scene.square, maps[..., 1]))
    subject = ramp(subject_of(retoucher, look), 0.25, 0.7)
    density = blurred(maps[..., 0].clip(0), 1.2)
    density = (0.75 * density + 0.3 * blurred(density, 5) * ramp(density, 0.02, 0.15)) * blurred(subject, 1.5)
    density = borders.continued_maps(density[..., None], pad)[..., 0]

    picture = scene.within(pad)
    logs, subject = np.log(scaled(picture, len(density)).clip(0) + 0.06), np.pad(subject, pad)
    colour = np.median(logs[subject >= 0.9 * subject.max()], 0)
    hues, hue = np.diff(logs, axis=2), np.diff(colour)
    leeway = 0.003 + 0.15 * np.square(hue).sum()
    usual = local_mean(hues, subject * np.exp(-np.square(hues - hue).sum(2) / leeway), 8)
    plain = np.exp(-np.square(hues - usual).sum(2) / (1.3 * leeway))
    # At the subject's rim, what is much darker lies behind it.
    plain *= 1 - (1 - eroded(subject, 4)) * ramp(colour.mean() - logs.mean(2), 0.45, 0.75)
    side = len(picture)
    plain = ramp(plain, 0.15, 0.6)
    plain = blurred(dilated(eroded(plain, 2), 2), 0.6)  # specks of the same hue are not the subject
    amount = strength * scaled(density * plain, side).clip(0)

    columns = np.indices((side, side), np.float32)[1] / side
    course = np.dstack([2 * columns - 1, np.ones_like(columns)])
    rough = texture.strands(course, 1.3 * zoom, 0.07 * zoom, wander=0.9)
    rough = in_focus(scene, rough) * min(1, 0.3 + zoom / 4)
    amount = (amount + 0.28 * np.sqrt(amount) * ramp(amount, 0, 0.25) * rough).clip(0)
    # Shade deepens the subject's own hue. A plain darkening would look like soot.
    tint = (colour - colour.mean()) / (np.ptp(colour) + 0.05)
    passed = np.exp(-amount[..., None] * (1 - 0.25 * tint))
    return scene.retouch((picture + 0.02) * passed - 0.02, grey(passed))
